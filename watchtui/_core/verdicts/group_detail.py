"""A group's standing in words: how many have held, and who didn't and why."""

from watchtui._core.text.printable import cut, one_line
from watchtui._core.verdicts.messages import headline
from watchtui._core.watch import State, Tally, Watch

_MOST_CAUSES = 8
_MOST_NAMES = 40
_LONGEST_CAUSE = 400


def group_progress(group: Watch, tally: Tally) -> str:
    if group.kind == "steps":
        return f"step {tally.step + 1} of {tally.total}: {group.members[tally.step].name}"
    return f"{tally.held} of {tally.total - tally.skipped} held" + (
        f", {tally.not_held} did not" * bool(tally.not_held)
    )


def group_detail(group: Watch, needed: int, *, out_of_time: bool) -> str:
    """For a group at the moment that it ends, before its remaining members are ended."""
    counted = [member for member in group.members if not member.skipped]
    held = sum(member.state is State.DONE for member in counted)
    is_steps = group.kind == "steps"
    parts = [f"{held} of {len(counted)}{' steps' * is_steps} held" + f", {needed} needed" * (needed != len(counted))]
    parts += _causes([member for member in counted if not member.active and member.state is not State.DONE])
    if left := [member for member in counted if member.active]:
        fate = ("no time was left for" if out_of_time else "not run:") if is_steps else "not waited for:"
        parts.append(f"{fate} {_names(left)}")
    if skipped := _skipped(group):
        parts.append(f"skipped: {_names(skipped)}")
    return "; ".join(parts)


def cause_of(member: Watch) -> str:
    """Why an ended member didn't hold."""
    if member.state is State.CANCELLED and not member.tally:
        return headline(member)
    detail = cut(one_line(member.detail or ""), _LONGEST_CAUSE)
    return f"{headline(member)} ({detail})" if member.tally else f"{headline(member)}: {detail}"


def _skipped(group: Watch) -> list[Watch]:
    """With those of the groups inside it that held, whose own details are not quoted."""
    inner = (each for member in group.members if member.state is State.DONE for each in _skipped(member))
    return [*(member for member in group.members if member.skipped), *inner]


def _causes(members: list[Watch]) -> list[str]:
    """Members with the same cause are named together."""
    by_cause: dict[str, list[Watch]] = {}
    for member in members:
        by_cause.setdefault(cause_of(member), []).append(member)
    causes = list(by_cause.items())
    parts = [f"{_names(alike)}: {cause}" for cause, alike in causes[:_MOST_CAUSES]]
    if rest := [member for _, alike in causes[_MOST_CAUSES:] for member in alike]:
        parts.append(f"for other causes: {_names(rest)}")
    return parts


def _names(members: list[Watch]) -> str:
    names = ", ".join(cut(member.name, 60) for member in members[:_MOST_NAMES])
    return names + (f" and {len(members) - _MOST_NAMES:,} more" if len(members) > _MOST_NAMES else "")
