"""Random watches and runbooks: as the witness knows them, and as a user would write them."""

import itertools
import random
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from types import MappingProxyType
from typing import NamedTuple

from tests.simulation.virtual_time import START

CHANNELS = ("ops", "chat")
STABLE_FOR = 1.5
# As given, and also a file's default.
EVERY = 1
AT = START + 3
AT_AS_TYPED = datetime.fromtimestamp(AT, UTC).isoformat()
JOBS = ("job", "server")
# Each of these stands right after a job, and must see what that job did and nothing older.
FOLLOWERS = ("changed", "log", "stream")
_CAPTURE = {"capture": {"token": r"token (\S+)"}}
# In `waves`, None stands for a step between two of them.
_POLICIES = (
    *({}, {"fail_fast": True}, {"need": 1}, {"need": "60%", "fail_fast": True}, {"max_failures": 1}),
    *({"parallel": 1}, {"parallel": 2}, {"parallel": "50%", "max_failures": 1}, {"parallel": 2, "fail_fast": True}),
    *({"waves": [1, 2]}, {"waves": [1, None, "50%"]}, {"waves": [1, None], "max_failures": 1}),
    {"waves": [1, 3], "parallel": 2, "max_failures": 1},
)


class Plan(NamedTuple):
    """A watch, a job or a group."""

    # "check", "approve", "sleep", one of JOBS or FOLLOWERS, "steps", "all", "each", or "served": a server and a check.
    form: str
    # Its target, which no other has.
    name: str
    keys: Mapping = MappingProxyType({})
    # For `each`, the one that is written.
    members: tuple = ()
    undo: "Plan | None" = None
    cleanup: "Plan | None" = None
    # The step that stands between its waves.
    between: "Plan | None" = None
    # The members' names, for `each`.
    hosts: tuple = ()
    # The earlier step whose value it is given.
    uses: "Plan | None" = None
    # It has messages and actions, as every outermost watch does.
    tells: bool = False
    # It is given no `every`, so it gets extra polls.
    unpaced: bool = False


def check(name, **keys):
    return Plan("check", name, keys)


def job(name, undo=None, cleanup=None, uses=None, **keys):
    return Plan("job", name, keys, undo=undo and job(undo), cleanup=cleanup and job(cleanup), uses=uses)


def group(form, name, *members, **keys):
    return Plan(form, name, keys, members)


def outermost(plan, timeout=30):
    return plan._replace(tells=True, keys={"timeout": timeout, **plan.keys})


def random_plan(seed, name):
    return _Author(random.Random(seed)).top(name)


class _Author:
    """Writes one definition. `known` are the earlier steps that have a value."""

    def __init__(self, chance):
        self._pick, self._chance = chance.choice, chance

    def _one_in(self, number):
        return not self._chance.randrange(number)

    def top(self, name):
        form = self._pick(["leaf", "leaf", "steps", "steps", "steps", "steps", "all", "all", "each", "each"])
        plan = self._any(form, name, (), depth=1)
        plan = self._with_unwinding(plan, ()) if form != "each" and self._one_in(4) else plan
        if plan.form == "steps" and self._one_in(10):
            plan = plan._replace(keys={**plan.keys, "rollback": "manual"})
        return outermost(plan, 4 if form == "leaf" else self._pick([2, 4, 8, 8]))

    def _any(self, form, name, known, depth):
        if form == "leaf":
            return self._leaf(name, known)
        plan = (self._steps if form == "steps" else self._fleet)(form, name, known, depth)
        return plan._replace(keys={**plan.keys, "timeout": self._pick([1.5, 3])}) if self._one_in(6) else plan

    def _member(self, name, known, depth):
        nested = depth < 3 and self._one_in(3 * depth * depth)
        plan = self._any(self._pick(["steps", "all", "each"]) if nested else "leaf", name, known, depth + 1)
        if self._one_in(40):
            plan = plan._replace(keys={**plan.keys, "at": AT_AS_TYPED})
        plan = plan if plan.form == "each" else self._with_unwinding(plan, known)
        return plan._replace(tells="{" not in name and self._one_in(12))

    def _leaf(self, name, known):
        form = self._pick(["job"] * 9 + ["check"] * 5 + ["approve", "approve", "sleep", "server", "served"])
        if form == "job":
            keys = self._pick([{}] * 5 + [{"timeout": 1}, {"timeout": 1, "kill": True}, {"until": "exec.pid > 0"}])
            return job(name, uses=self._source(known), **keys)
        if form == "check":
            keys = self._pick([{}, {}, {"timeout": 2}, {"max_polls": 2}, {"max_errors": 1}, {"stable_for": STABLE_FOR}])
            unpaced = "max_polls" not in keys and self._one_in(6)
            return check(name, **keys | ({"max_errors": 3} if unpaced else {}))._replace(unpaced=unpaced)
        kill = self._pick([{}, {"kill": True}])
        if form == "served":
            return Plan(form, name, {}, (Plan("server", f"{name}-server", kill), check(f"{name}-port")))
        return Plan(form, name, kill if form == "server" else self._pick([{}, {}, {"timeout": 1}]))

    def _source(self, known):
        return self._pick(known) if known and self._one_in(3) else None

    def _with_unwinding(self, step, known):
        if step.form in ("approve", "sleep", "served"):
            return step
        odds, known = (2, (*known, step)) if step.form == "job" else (7, known)
        undo = self._unwinding(f"{step.name}-undo", known) if self._one_in(odds) else None
        cleanup = self._unwinding(f"{step.name}-cleanup", known) if self._one_in(odds + 2) else None
        return step._replace(undo=undo, cleanup=cleanup)

    def _unwinding(self, name, known):
        if self._one_in(5):
            first = job(f"{name}-1", cleanup=f"{name}-1-cleanup" if self._one_in(5) else None)
            second = job(f"{name}-2", uses=self._source((*known[-1:], first)), timeout=3)
            follower = Plan(self._pick(FOLLOWERS), second.name, {"timeout": 2})
            return group("steps", name, first, self._pick([second, second, check(second.name, timeout=3), follower]))
        return job(name, uses=self._source(known) if self._one_in(2) else None, **self._pick([{}, {}, {"timeout": 3}]))

    def _steps(self, form, name, known, depth):
        steps = []
        for number in range(self._pick([2, 2, 3, 3, 4] if depth == 1 else [1, 2, 2])):
            if steps and steps[-1].form == "job" and self._one_in(4):
                steps.append(Plan(self._pick(FOLLOWERS), f"{name}-{number}", {"timeout": 2}))
            else:
                steps.append(self._member(f"{name}-{number}", known, depth))
            known = (*known, steps[-1]) if steps[-1].form in ("job", "check") else known
        return group(form, name, *steps)

    def _fleet(self, form, name, known, depth):
        size = self._pick([2, 3, 3, 4] if depth == 1 else [2, 2, 3])
        keys = self._pick(_POLICIES)
        between = Plan(self._pick(["approve", "approve", "sleep", "check"]), f"{name}-between")
        plan = Plan(form, name, keys, between=between if None in keys.get("waves", ()) else None)
        if form == "all":
            return plan._replace(members=tuple(self._member(f"{name}-{n}", known, depth) for n in range(size)))
        host = f"{name}-{{host{depth}}}"
        if depth < 3 and self._one_in(2):
            member = self._steps("steps", host, known, depth + 1)
            if _only_sleeps(member):  # the variable must be used
                member = job(host)
        else:
            member = self._pick([job, job, check])(host)
        return plan._replace(members=(self._with_unwinding(member, known),), hosts=(f"host{depth}", *"wxyz"[:size]))


def _only_sleeps(plan):
    return all(map(_only_sleeps, plan.members)) if plan.members else plan.form == "sleep"


def size_of(share, total):
    return share if isinstance(share, int) else max(int(share[:-1]) * total // 100, 1)


def line_up(plan):
    """A group's members in their order, each with its wave. The steps between waves are among them."""
    members = list(plan.members)
    if plan.form == "each":
        members = [_for_host(plan.members[0], plan.hosts[0], host) for host in plan.hosts[1:]]
    sizes, total, lined_up = plan.keys.get("waves", [len(members)]), len(members), []
    last = max(index for index, size in enumerate(sizes) if size)
    for wave, size in enumerate(itertools.chain(sizes[:last], itertools.cycle(sizes[last:]))):
        if not members:
            break
        count = size_of(size, total) if size else 0
        lined_up += [(member, wave) for member in members[:count] or [plan.between]]
        del members[:count]
    return lined_up


def _for_host(plan, variable, host):
    def filled(part):
        return part and _for_host(part, variable, host)

    parts = {key: filled(getattr(plan, key)) for key in ("undo", "cleanup", "between", "uses")}
    name = plan.name.replace(f"{{{variable}}}", host)
    return plan._replace(name=name, members=tuple(map(filled, plan.members)), **parts)


def conditions(holds_on, fails_on):
    return {"until": f'state == "{holds_on}"', "fail_when": f'state == "{fails_on}"'}


def _sources(plan):
    parts = filter(None, (*plan.members, plan.undo, plan.cleanup))
    return {plan.uses and plan.uses.name}.union(*map(_sources, parts))


def definition_of(plan, sources=None):
    """`sources` are the names of the steps whose values are used."""
    written = partial(definition_of, sources=(sources := sources or _sources(plan)))
    keys = {"name": _label(plan), **plan.keys, **_target_of(plan, written)}
    keys |= _CAPTURE if plan.form == "job" and plan.name in sources else {}
    if plan.tells:
        keys |= {"notify": list(CHANNELS), **{key: {"run": [key]} for key in ("on_done", "on_fail")}}
    for key in ("undo", "cleanup"):
        if part := getattr(plan, key):
            keys[key] = list(map(written, part.members)) or written(part)
    if plan.between:
        keys["waves"] = [size or written(plan.between) for size in keys["waves"]]
    return keys


def _label(plan):
    return plan.name.replace("{", "").replace("}", "")


def _token_for(job):
    source = job.uses
    is_its_own_host = source.name.endswith("}") and job.name.startswith(f"{source.name}-")
    step = "" if is_its_own_host else f"steps.{_label(source)}."
    return f"{{{step}{'captured' if source.form == 'job' else 'poll'}.token}}"


def _target_of(plan, written):
    polled = {"max_cycles": "off", "poll_timeout": 2} | ({} if plan.unpaced else {"every": EVERY})
    lines = {"contains": "ok", "fail_contains": "failed", "every": EVERY}
    match plan.form:
        case "check":
            return {"file": plan.name, **conditions("ok", "failed"), **polled}
        case "changed":
            return {"file": plan.name, "until": "changed(starts)", **polled}
        case "log":
            return {"log": {"path": plan.name, "from": "end"}, **lines}
        case "stream":
            return {"stream": [plan.name], **lines}
        case "job":
            return {"exec": [plan.name, *([_token_for(plan)] if plan.uses else [])], "every": EVERY}
        case "server":
            return {"serve": [plan.name], "contains": "listening", "every": EVERY}
        case "served":
            return {"serve": [plan.members[0].name], **plan.members[0].keys, **_target_of(plan.members[1], written)}
        case "approve":
            return {"approve": f"{plan.name}?"}
        case "sleep":
            return {"sleep": 0.5}
        case "each":
            member = {key: value for key, value in written(plan.members[0]).items() if key != "name"}
            return {"each": {plan.hosts[0]: list(plan.hosts[1:])}, **member, **plan.keys}
    return {plan.form: list(map(written, plan.members))}
