"""What a queued watch would do, in order, for `--dry-run`."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from watchtui._core.definitions.options import FAILURE_KEYS, SUCCESS_KEYS
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.kinds import KINDS
from watchtui._core.kinds.command import as_shell_text
from watchtui._core.membership import Role
from watchtui._core.reports.history import describe_action, local_time
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.plurals import counted
from watchtui._core.text.printable import one_line
from watchtui._core.text.values import spell
from watchtui._core.verdicts.groups.policy import needed
from watchtui._core.verdicts.groups.telling import with_secrets_masked
from watchtui._core.verdicts.groups.undo_record import guards_to_raise, not_undone, partner
from watchtui._core.verdicts.groups.values import with_known_values
from watchtui._core.verdicts.groups.wording import PATH_SEPARATOR
from watchtui._core.watch import Watch, copy_with

Definitions = Mapping[int | None, StoredDefinition]

_VERBS = {"exec": "run", "serve": "start", "approve": "ask", "sleep": "wait"}


def plan_lines(watch: Watch, definitions: Definitions) -> list[str]:
    """`watch` is given with all its members. Typed secrets are masked."""
    watch = with_known_values(watch)
    if watch.rollback_of is not None:
        lines = [
            f"{watch.name} would, in this order:",
            *_indented(_unwinding(watch, definitions, (), as_it_ended=True)),
        ]
    else:
        lines = list(_lines(watch, definitions, ""))
        if unwinding := list(_indented(_unwinding(watch, definitions, (), as_it_ended=False))):
            manual = watch.policy is not None and watch.policy.manual_rollback
            undo = "only by `watchtui rollback`" if manual else "only if it doesn't hold"
            lines += ["", f"Then, for the steps that began (each undo {undo}):", *unwinding]
    return [one_line(line) for line in lines]


def _lines(watch: Watch, definitions: Definitions, number: str, outer: Watch | None = None) -> Iterator[str]:
    if not watch.active:
        yield f"{number}{watch.name}: {'is skipped' if watch.skipped else 'has held, and stays so'}"
        return
    if watch.policy and watch.policy.wraps and not (watch.due_at or watch.after):
        for step in watch.steps:
            yield from _lines(
                copy_with(step, name=watch.name) if watch.role.unwinds else step, definitions, number, outer
            )
    else:
        what = _policy(watch) if watch.is_group else _work(watch, definitions)
        first, *more = what.split("\n")  # a script keeps its lines
        yield number + (first if watch.name == watch.target else f"{watch.name}: {first}") + _times(watch, outer)
        yield from _indented([f"| {line}" for line in more], len(number) or 2)
        yield from _indented(_members(watch, definitions), len(number) or 2)
    keys = {**definitions[watch.id].add_context.preset, **definitions[watch.id].keys}
    endings = [f"{key}: {describe_action(keys[key])}" for key in ("on_done", "on_fail") if keys.get(key)]
    yield from _indented(
        [*endings, *([f"notify: {spell(keys['notify'])}"] if keys.get("notify") else [])], len(number) or 2
    )


def _members(group: Watch, definitions: Definitions) -> Iterator[str]:
    if not (group.policy and group.policy.waves):
        for number, step in enumerate(group.steps, 1):
            yield from _lines(step, definitions, f"{number}. " if group.kind == "steps" else "- ", group)
        return
    number = 0
    for _, in_wave in groupby(group.steps, lambda step: step.wave):
        if (members := list(in_wave))[0].role is Role.BETWEEN:
            yield from _lines(members[0], definitions, "then ", group)
            continue
        number += 1
        yield f"wave {number}: {counted(len(members), 'member')}"
        yield from _indented(line for member in members for line in _lines(member, definitions, "- ", group))


def _policy(group: Watch) -> str:
    policy = group.policy
    assert policy is not None
    if policy.in_order or policy.wraps:
        return group.target
    enough = needed(policy, group.counts._replace(skipped=0))
    parts = [
        group.target + (f" in {counted(len(policy.waves), 'wave')}" if policy.waves else ""),
        policy.parallel and f"{policy.parallel} at a time",
        f"{policy.max_failures} may fail" if policy.max_failures else enough < policy.total and f"{enough} must hold",
    ]
    return ", ".join(filter(None, parts))  # type: ignore[arg-type]


def _work(watch: Watch, definitions: Definitions) -> str:
    keys = with_secrets_masked(definitions[watch.id].keys)
    target, what = keys.get(watch.kind), watch.target
    if watch.is_job:  # whole, as it would be run
        run, host = (target["run"], target.get("ssh")) if isinstance(target, Mapping) else (target, None)
        what = (f"on {host}: " if host else "") + as_shell_text(
            tuple(map(spell, run)) if isinstance(run, list | tuple) else spell(run).strip()
        )
    conditions = [f"{key}: {spell(keys[key])}" for key in (*SUCCESS_KEYS, "stable_for", *FAILURE_KEYS) if key in keys]
    noun = "" if watch.kind in _VERBS else f" {KINDS[watch.kind].noun}:"
    words = f"{_VERBS.get(watch.kind, 'watch')}{noun} {what.removeprefix('sleep ')}"
    values = [f"{{{token}}} is {value}" for token, value in watch.values.items()]
    return words if watch.role is Role.SERVER else "; ".join([words, *conditions, *values])


def _times(watch: Watch, outer: Watch | None) -> str:
    has_own_bound = not (watch.sleep or watch.role is Role.SERVER or (outer and outer.timeout == watch.timeout))
    parts = [
        watch.after and f"after watch {watch.after}",
        watch.due_at and f"at {local_time(watch.due_at)}",
        watch.timeout and has_own_bound and f"within {spell_duration(watch.timeout)}",
    ]
    return f"  ({words})" if (words := ", ".join(part for part in parts if isinstance(part, str))) else ""


def _unwinding(group: Watch, definitions: Definitions, path: tuple[str, ...], *, as_it_ended: bool) -> Iterator[str]:
    """With `as_it_ended`, for the steps that ran and their guards. Otherwise for every step."""
    raised = list(guards_to_raise(group)) if as_it_ended else []
    for guard in raised:
        yield from _lines(guard, definitions, _prefix(path))
    for step in reversed(group.steps):
        if as_it_ended and not (step.ran or step.ran_before):
            continue
        if step.is_group and (not as_it_ended or any(not_undone(step))):
            inner = path if group.policy and group.policy.wraps else (*path, step.name)
            yield from _unwinding(step, definitions, inner, as_it_ended=as_it_ended)
        is_raised = any(guard is partner(group, step, step.links.again) for guard in raised)
        for link in (step.links.undo, step.links.cleanup_again if is_raised else step.links.cleanup):
            if (part := partner(group, step, link)) and part.active:
                yield from _lines(part, definitions, _prefix(path))
                yield from _unwinding(part, definitions, (*path, part.name), as_it_ended=False)


def _prefix(path: tuple[str, ...]) -> str:
    return "- " + "".join(name + PATH_SEPARATOR for name in path)


def _indented(lines: Iterator[str] | list[str], width: int = 2) -> Iterator[str]:
    return (" " * min(width, 5) + line for line in lines)
