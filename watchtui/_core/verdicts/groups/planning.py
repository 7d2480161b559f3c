"""Working out when each step's baseline is taken, and which earlier step it follows in a log.

A step must not miss what the steps before it did. So `changed()`, `from: end` and `file.fresh` refer to the moment just
before the nearest earlier job starts or, with no job, before the previous step begins.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from watchtui._core.definitions.model import Definition
from watchtui._core.kinds import KINDS
from watchtui._core.kinds.log import LogSpec
from watchtui._core.kinds.process import ProcessSpec
from watchtui._core.membership import Role
from watchtui._core.verdicts.groups.unit_of_work import id_of
from watchtui._core.watch import Watch, copy_with

_UNPOLLED = ("approve", "sleep")


class _Jobs(NamedTuple):
    """The jobs before a step, the latest first. Jobs that run side by side are stood for by their group."""

    latest: Watch
    earlier: "_Jobs | None"


class _Before(NamedTuple):
    """What comes before a step."""

    # The watch around it that may begin long after the adding: a member of a paced group, or one with `at`.
    begins_with: Watch | None = None
    previous: Watch | None = None
    jobs: _Jobs | None = None
    first_job: Watch | None = None
    # For each log, the last step on it, and the jobs before that.
    logs: Mapping[Hashable, tuple[Watch, _Jobs | None]] = {}


def plan_baselines(
    top: Watch, definitions: Mapping[int | None, Definition], log_identity: Callable[[LogSpec], Hashable]
) -> Watch:
    """Link each watch whose baseline is not to be taken when it is added to the step before which it is."""
    # These begin as they are added, so "just before they begin" is the adding, unless they run a job.
    at_once = set() if top.after else {each.id for each in _first(top) if not any(_jobs_in(each))}
    logs = {
        watch_id: log_identity(definition.target)
        for watch_id, definition in definitions.items()
        if isinstance(definition.target, LogSpec) and not definition.add_context.template
    }

    def planned(watch: Watch, before: _Before) -> Watch:
        if watch.due_at is not None:
            before = before._replace(begins_with=watch, previous=None)
        if not watch.policy:
            return _planned_leaf(watch, definitions[watch.id], before, logs.get(watch.id), at_once)
        members = []
        for member in watch.members:
            if member.position >= watch.policy.size:
                members.append(planned(member, _Before(begins_with=member)))
            elif watch.policy.parallel or watch.policy.waves:
                members.append(planned(member, before._replace(begins_with=member, previous=None)))
            else:
                members.append(planned(member, before))
                if watch.policy.in_order or member.role is Role.SERVER:
                    before = _after(member, before, logs)
        return replace(watch, members=tuple(members))

    return planned(top, _Before())


def _after(step: Watch, before: _Before, logs: Mapping[int | None, Hashable]) -> _Before:
    if step.kind not in _UNPOLLED:
        before = before._replace(previous=step)
    if step.policy and step.policy.in_order:
        for inner in step.steps:
            before = _after(inner, before, logs)._replace(previous=step)
        return before
    if any(_jobs_in(step)):
        before = before._replace(jobs=_Jobs(step, before.jobs), first_job=before.first_job or step)
    watched = {logs[each.id]: (each, before.jobs) for each in step.walk_steps() if each.id in logs}
    return before._replace(logs={**before.logs, **watched}) if watched else before


def _planned_leaf(
    watch: Watch, definition: Definition, before: _Before, log: Hashable, at_once: set[int | None]
) -> Watch:
    target, job = definition.target, before.jobs and before.jobs.latest
    if not (definition.looks_back or KINDS[watch.kind].baseline):
        return watch
    if isinstance(target, LogSpec):
        last_step, jobs_then = before.logs.get(log, (None, None))
        if last_step and (target.begin == "start" or jobs_then is before.jobs):
            watch = copy_with(watch, links=watch.links._replace(follows_log=id_of(last_step) - id_of(watch)))
        if target.begin is None:
            job = _earliest_since(before.jobs, jobs_then) if last_step else before.first_job
    from_end = isinstance(target, LogSpec) and target.begin == "end"
    compares = from_end or definition.needs_baseline or "file.fresh" in definition.names or watch.kind == "stream"
    step = job or (before.previous if compares else None) or before.begins_with
    if _depends_on_values(definition) or (isinstance(target, ProcessSpec) and target.pid is None):
        step = None if watch.id in at_once else watch  # it is looked up when its step begins
    elif isinstance(target, ProcessSpec) or not (compares or watch.kind in ("file", "log")):
        step = before.begins_with if definition.looks_back else None
    elif step and step.id in at_once and watch.kind != "stream":  # a stream is started by whoever polls
        step = None
    if step is None:
        return watch
    links = watch.links._replace(baseline_before_step=id_of(step) - id_of(watch))
    return copy_with(watch, links=links, baseline_due=step.id)


def _depends_on_values(definition: Definition) -> bool:
    """What it watches is known only when it begins."""
    template = definition.add_context.template or {}
    return "{step_value_" in str([template.get(definition.kind), template.get("args")])


def _earliest_since(jobs: _Jobs | None, then: _Jobs | None) -> Watch | None:
    earliest = None
    while jobs is not None and jobs is not then:
        earliest, jobs = jobs
    return earliest


def _first(watch: Watch) -> Iterator[Watch]:
    """The watch, and those below it that begin when it does."""
    if watch.due_at is None:
        yield watch
        if watch.policy and not (watch.policy.parallel or watch.policy.waves):
            for member in watch.steps[:1] if watch.policy.in_order else watch.steps:
                yield from _first(member) if not member.wave else ()


def _jobs_in(watch: Watch) -> Iterator[Watch]:
    return (each for each in watch.walk_steps() if each.is_job)


def as_continued(definition: Definition, watch: Watch) -> Definition:
    """A step that goes on after an earlier step's line reads from there, whatever its own `from` says."""
    if watch.memory.skip_lines and isinstance(definition.target, LogSpec):
        return replace(definition, target=definition.target._replace(begin="start"))
    return definition
