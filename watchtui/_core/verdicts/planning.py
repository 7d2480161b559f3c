"""Making a new group's watches, and working out when each step's baseline is taken.

A step must not miss what the steps before it did. So `changed()`, `from: end` and `file.fresh` refer to the moment just
before the nearest earlier job starts or, with no job, before the previous step begins.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from watchtui._core.definitions.group import GroupSpec
from watchtui._core.definitions.model import Definition
from watchtui._core.kinds.log import LogSpec
from watchtui._core.kinds.process import ProcessSpec
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.plurals import counted
from watchtui._core.verdicts.groups import log_name
from watchtui._core.watch import Tally, Watch


def new_group(definition: Definition, members: Sequence[Watch], now: float, mask: Mask) -> Watch:
    """It is queued; `groups.start` begins it."""
    assert isinstance(definition.target, GroupSpec)
    return Watch(
        name=mask.start(definition.name, 200),
        target=counted(len(members), "step" if definition.kind == "steps" else "member"),
        kind=definition.kind,
        created_at=now,
        deadline=None,
        timeout=definition.timeout,
        max_polls=None,
        every=definition.every,
        origin=definition.origin and mask.text(definition.origin),
        tally=Tally(len(members), *definition.target),
        members=tuple(members),
        queued=True,
    )


def plan_baselines(top: Watch, definitions: Mapping[int | None, Definition]) -> Watch:
    """Set `baseline_by` on the watches whose baseline is not to be taken when they are added."""
    # These begin as they are added, so "just before they begin" is the adding, unless they run a job.
    at_once = set() if top.after else {each.id for each in _first(top) if _last_job(each) is None}

    def planned(watch: Watch, previous: Watch | None, job: Watch | None, logs: Mapping[str, Watch | None]) -> Watch:
        """`logs` has each log that an earlier step watches, with the nearest job before that step."""
        if not watch.members:
            return _planned_leaf(watch, definitions[watch.id], previous, job, logs, at_once)
        members, logs = [], dict(logs)
        for member in watch.members:
            members.append(planned(member, previous, job, logs))
            if watch.kind == "steps":
                previous, job = member, _last_job(member) or job
                logs |= {log_name(each): job for each in member.walk() if each.kind == "log"}
        return replace(watch, members=tuple(members))

    return planned(top, None, None, {})


def _planned_leaf(
    watch: Watch,
    definition: Definition,
    previous: Watch | None,
    job: Watch | None,
    logs: Mapping[str, Watch | None],
    at_once: set[int | None],
) -> Watch:
    target = definition.target
    from_end = isinstance(target, LogSpec) and target.begin == "end"
    if watch.kind == "log" and log_name(watch) in logs and not (from_end and logs[log_name(watch)] is not job):
        watch = replace(watch, memory=replace(watch.memory, follows_log=True))
    if isinstance(target, ProcessSpec) and target.pid is None and watch.id not in at_once:
        return replace(watch, baseline_by=watch.id)  # a name or a pidfile is looked up when its step begins
    looks_back = from_end or definition.needs_baseline or "file.fresh" in definition.names or watch.kind == "stream"
    before = job or previous
    # A stream is started by whoever polls, so its moment can't be the adding.
    if looks_back and before and (before.id not in at_once or watch.kind == "stream"):
        return replace(watch, baseline_by=before.id)
    return watch


def _first(watch: Watch) -> list[Watch]:
    """The watch, and those below it that begin when it does."""
    members = watch.members[:1] if watch.kind == "steps" else watch.members
    return [watch, *(each for member in members for each in _first(member))]


def _last_job(watch: Watch) -> Watch | None:
    """The last job in a step. Jobs that run side by side are stood for by their group."""
    if watch.kind == "steps":
        return next(filter(None, map(_last_job, reversed(watch.members))), None)
    return watch if any(each.is_job for each in watch.walk()) else None


def as_continued(definition: Definition, watch: Watch) -> Definition:
    """A step that goes on after an earlier step's line reads from there, whatever its own `from` says."""
    if watch.memory.skip_lines and isinstance(definition.target, LogSpec):
        return replace(definition, target=definition.target._replace(begin="start"))
    return definition
