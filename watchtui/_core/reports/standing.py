"""Where a watch or a group stands, in the words that lists, receipts, reports and `wait` share."""

from collections.abc import Iterator

from watchtui._core.watch import Phase, Reason, State, Watch


def state_word(watch: Watch) -> str:
    """Its state, or the more exact word if there is one."""
    if watch.skipped:
        return "skipped"
    if watch.reason is Reason.NOT_RUN:
        return "not run"
    return watch.phase if watch.phase in (Phase.QUEUED, Phase.PAUSED) and watch.phase else watch.state


def latest(watch: Watch) -> str:
    """The cause of its verdict, or else what it sees now."""
    if watch.active and watch.kind == "steps" and watch.tally and watch.members and not watch.queued:
        step = watch.members[watch.tally.step]
        return watch.sees + (f" ({now})" if (now := latest(step)) else "")
    return watch.detail or watch.error or watch.progress or watch.sees


def latest_with_names(watch: Watch) -> str:
    """For a row that stands alone: it also names the first member that is in a fleet's way."""
    group = watch
    while group.kind == "steps" and group.tally and group.members:
        group = group.members[group.tally.step]
    out = [*filter(went_badly, group.members), *(each for each in group.members if each.active and each.polls)]
    if not (watch.active and out):
        return latest(watch)
    others = f" (and {len(out) - 1} more)" if len(out) > 1 else ""
    return f"{latest(watch)}; {out[0].name}{others}: {latest(out[0])}"


def went_badly(watch: Watch) -> bool:
    return watch.state not in (State.ACTIVE, State.DONE, State.CANCELLED) and not watch.skipped


def below(group: Watch, prefix: str = "") -> Iterator[tuple[str, Watch]]:
    """Every watch below a group, each with its name after those of the groups in between: `fleet / web07`."""
    for member in group.members:
        yield prefix + member.name, member
        yield from below(member, f"{prefix}{member.name} / ")
