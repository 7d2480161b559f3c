"""A group's standing in words. A bad verdict leads with its cause and the path to it; the rest are counts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from watchtui._core.membership import NoUndo, Role, Rollback
from watchtui._core.phases import GIVEN_UP, Phase
from watchtui._core.text.printable import cut, one_line
from watchtui._core.verdicts.groups.policy import needed
from watchtui._core.verdicts.groups.undo_record import not_cleaned_up, not_undone
from watchtui._core.verdicts.groups.unit_of_work import is_counted
from watchtui._core.verdicts.messages import headline
from watchtui._core.watch import Reason, State, Watch

PATH_SEPARATOR = " › "
_MOST_CAUSES = 8
_MOST_NAMES = 40
_LONGEST_CAUSE = 400


class Located(NamedTuple):
    """A watch somewhere below a group, with the names that lead to it."""

    path: tuple[str, ...]
    watch: Watch

    @property
    def name(self) -> str:
        return PATH_SEPARATOR.join(self.path) or self.watch.name


class Aftermath(NamedTuple):
    """What a verdict's message must say before its cause, and after it."""

    first: str = ""
    last: tuple[str, ...] = ()

    def around(self, text: str) -> str:
        return self.first + "; ".join([text, *self.last])


def below(group: Watch, path: tuple[str, ...] = ()) -> Iterator[Located]:
    """Every watch below a group, each group before its members."""
    for member in group.members:
        yield (found := Located(_path_to(member, group, path), member))
        yield from below(member, found.path)


def causes(group: Watch, path: tuple[str, ...] = ()) -> Iterator[Located]:
    """The innermost members that went badly, or that somebody cancelled."""
    only_cleanup = group.no_undo is NoUndo.CLEANUP
    for member in group.members if only_cleanup else group.steps:
        if member.went_badly or (member.no_undo is NoUndo.CANCELLED and not (member.active or member.skipped)):
            inner = _path_to(member, group, path)
            yield from (member.no_undo is not NoUndo.CANCELLED and list(causes(member, inner))) or [
                Located(inner, member)
            ]


def failed_unwinding(group: Watch, role: Role) -> list[Located]:
    """The `undo` or the `cleanup` steps of this run that didn't hold, at any depth."""

    def failed(watch: Watch) -> bool:
        ordered = watch.no_undo is NoUndo.CANCELLED or (watch.skipped and role is Role.UNDO)
        return (watch.went_badly and not any(member.went_badly for member in watch.members)) or ordered

    return [each for each in below(group) if each.watch.role is role and not each.watch.kept and failed(each.watch)]


def was_not_reached(member: Watch) -> bool:
    return member.phase is Phase.UNREACHED and member.reason is Reason.NOT_RUN and not member.skipped


def cause_of(member: Watch, reason: Reason | None = None, *, hints: bool = True) -> str:
    """Why an ended member didn't hold. How it ended is left out if the reader has been told that `reason`."""
    words = member.detail or ""
    if not hints:  # a group's detail quotes those of its members
        words = headline(member) if member.is_group else member.explanation.cause or words
    detail = cut(one_line(words), _LONGEST_CAUSE)
    if member.state is State.CANCELLED:
        return "skipped" if member.skipped else "cancelled"
    if member.is_group and not hints:
        return detail
    return (
        detail if member.reason in (reason, Reason.FAIL_CONDITION, Reason.REJECTED) else f"{headline(member)}: {detail}"
    )


def progress(group: Watch, current: Watch | None) -> str:
    """`current` is the step that it is on, if it has one."""
    policy, counts = group.policy, group.counts
    assert policy is not None
    if current and group.phase in (Phase.UNWINDING, Phase.UNDOING):
        return f"{'rolling back' if current.role is Role.UNDO else 'cleaning up'}: {current.name}"
    if current:
        return current.name if policy.wraps else f"step {current.position + 1} of {policy.total}: {current.name}"
    return f"{counts.held} of {policy.total - counts.skipped} held" + f", {counts.not_held} did not" * bool(
        counts.not_held
    )


def detail(group: Watch) -> str:
    """For a group that has its verdict, given with all its members."""
    policy, counts = group.policy, group.counts
    assert policy is not None
    found = _in_words(list(causes(group)), group.reason, hints=group.state is not State.DONE)
    if policy.wraps:
        return "; ".join(found) or next(each.detail or "" for each in group.steps if is_counted(each, group))
    counted, enough = policy.total - counts.skipped, needed(policy, counts)
    numbers = [f"{counts.held} of {counted}{' steps' * policy.in_order} held"]
    numbers += [f"{enough} needed"] if enough != counted else []
    rest = [each for each in group.steps if is_counted(each, group) and not (each.skipped or each.no_undo)]
    if cancelled := sum(each.state is State.CANCELLED for each in rest):
        numbers.append(f"{cancelled} not waited for")
    if unreached := list(filter(was_not_reached, group.steps)):
        count = sum(is_counted(each, group) for each in unreached)
        numbers += [f"{count} not reached"] if count else []
        found = found or [f"{unreached[0].name}: {unreached[0].detail}"]
    parts = [", ".join(numbers), *found] if group.state is State.DONE else [*found, ", ".join(numbers)]
    skipped = [each for each in below(group) if each.watch.skipped and not each.watch.role.unwinds]
    names = [each.watch.name for each in skipped]
    listed = _names(names) if len(set(names)) == len(names) else _merged([each.path for each in skipped])
    return "; ".join([*parts, *([f"skipped: {listed}"] if skipped else [])])


def rollback_detail(group: Watch) -> str:
    """For a run of `watchtui rollback`."""
    undone = [each for each in below(group) if _has_undone(each.watch) and not each.watch.kept]
    skipped = [each.name for each in below(group) if each.watch.role is Role.UNDO and each.watch.skipped]
    words = f"ran {_names([each.name for each in undone])}" if undone else "nothing was undone"
    return words + f"; skipped: {_names(skipped)}" * bool(skipped)


def aftermath(watch: Watch, *, stored: bool) -> Aftermath:
    """What was undone, and what is left. A group is given with all its members."""
    first, last = "", []
    if watch.policy and watch.policy.unwinds:
        paths = {each.watch.id: each.name for each in below(watch)}
        left = _names([paths[step.id] for step in not_undone(watch)])
        if watch.rollback is Rollback.FAILED:
            failures = _in_words(failed_unwinding(watch, Role.UNDO), None, hints=False) or [
                "a job that was given up still runs"
            ]
            first = f"ROLLBACK FAILED: {'; '.join(failures)}; not undone: {left}. "
        elif watch.rollback is Rollback.DONE and watch.rollback_of is None:
            last.append("rolled back")
        elif left and watch.state is not State.DONE and watch.parent is None:
            last.append(f"not undone: {left}" + f" (`watchtui rollback {watch.id}` does that)" * stored)
        elif watch.parent is None and (tolerated := _names([paths[step.id] for step in _left_by_tolerated(watch)])):
            last.append(f"not undone: {tolerated}" + f" (`watchtui rollback {watch.id}` undoes all members)" * stored)
        if watch.no_undo is not NoUndo.CLEANUP or watch.rollback_of is not None:
            last += _in_words(failed_unwinding(watch, Role.CLEANUP), None, hints=watch.state is not State.DONE)
        if unclean := _names([paths[step.id] for step in not_cleaned_up(watch)]):
            last.append(f"not cleaned up: {unclean}")
    return Aftermath(first, (*last, *_jobs_left(watch, stored=stored)))


def _left_by_tolerated(group: Watch) -> Iterator[Watch]:
    """In a group that held, the steps of members that didn't and have not undone themselves."""
    for member in (member for member in group.steps if not member.skipped):
        yield from _left_by_tolerated(member) if member.state is State.DONE else not_undone(member)


def _jobs_left(watch: Watch, *, stored: bool) -> Iterator[str]:
    jobs = [each for each in (Located((), watch), *below(watch)) if each.watch.is_job and each.watch.phase in GIVEN_UP]
    running = [each.name for each in jobs if each.watch.phase is Phase.OUTLIVED]
    if running and stored:
        whose = f" of {_names(running)}" if watch.is_group else ""
        yield f"the job{whose} is left running, and `watchtui cancel --kill {watch.id}` ends it"
    elif jobs and watch.is_job and watch.kind != "serve":
        yield "the job is ended"


def _has_undone(watch: Watch) -> bool:
    return watch.role is Role.UNDO and watch.state is State.DONE and not (watch.spare or watch.members)


def _path_to(member: Watch, group: Watch, path: tuple[str, ...]) -> tuple[str, ...]:
    is_wrapped = group.policy is not None and group.policy.wraps and is_counted(member, group)
    return path if is_wrapped else (*path, cut(member.name, 60))


def _in_words(found: Sequence[Located], reason: Reason | None, *, hints: bool = True) -> list[str]:
    """Members with the same cause are named together."""
    by_cause: dict[str, list[tuple[str, ...]]] = {}
    for path, watch in found:
        by_cause.setdefault(cause_of(watch, reason, hints=hints), []).append(path)
    listed = list(by_cause.items())
    parts = [": ".join(filter(None, [_merged(paths), cause])) for cause, paths in listed[:_MOST_CAUSES]]
    if rest := [path for _, paths in listed[_MOST_CAUSES:] for path in paths]:
        parts.append(f"for other causes: {_merged(rest)}")
    return parts


def _merged(paths: Sequence[tuple[str, ...]]) -> str:
    """Paths that differ in one name are written as one: `fleet › web05, web06 › deploy`."""
    if len(set(map(len, paths))) == 1:
        columns = [list(dict.fromkeys(column)) for column in zip(*paths, strict=True)]
        if sum(len(column) > 1 for column in columns) <= 1:
            return PATH_SEPARATOR.join(map(_names, columns))
    return _names([PATH_SEPARATOR.join(path) for path in paths])


def _names(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMES]) + (f" and {len(names) - _MOST_NAMES:,} more" * (len(names) > _MOST_NAMES))
