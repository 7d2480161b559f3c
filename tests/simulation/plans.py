"""The watches and groups that a history may add: as the witness knows them, and as a user would write them."""

from functools import cache
from typing import NamedTuple

CHANNELS = ("ops", "chat")
STABLE_FOR = 1.5
# As given, and also a file's default.
EVERY = 1


class Plan(NamedTuple):
    """A watch, a job or a group."""

    # "file", "exec", "steps", "all" or "each"
    form: str
    keys: dict
    members: tuple = ()
    # It has messages and actions, as every outermost watch does.
    tells: bool = False
    name: str = ""
    # It is given no `every`, so it gets extra polls.
    unpaced: bool = False


def _file(**keys):
    return Plan("file", keys)


def _group(form, *members, **keys):
    return Plan(form, keys, members)


_FILE, _JOB = _file(), Plan("exec", {})
_UNPACED = _file(max_errors=3)._replace(unpaced=True)
SINGLES = {
    "plain": _file(timeout=4),
    "counted": _file(max_polls=3),
    "strict": _file(timeout=4, max_errors=1),
    "steady": _file(timeout=4, stable_for=STABLE_FOR),
    "unpaced": _file(timeout=4, max_errors=3)._replace(unpaced=True),
    "unpaced, steady": _file(timeout=3, stable_for=STABLE_FOR)._replace(unpaced=True),
    "job": Plan("exec", {"timeout": 4}),
}
GROUPS = {
    "all": _group("all", _FILE, _file(timeout=2, max_errors=1), timeout=4),
    "fail fast": _group("all", _UNPACED, _JOB, timeout=4, fail_fast=True),
    "any": _group("each", _FILE, _FILE, timeout=4, need=1),
    "most": _group("each", _FILE, _FILE, _FILE, timeout=4, need="60%", fail_fast=True),
    "steps": _group("steps", _file(timeout=2), _JOB, _UNPACED, timeout=4),
    "jobs": _group("steps", _JOB, _JOB, timeout=2),
    "fleet, then job": _group("steps", _group("all", _FILE, _FILE, need=1)._replace(tells=True), _JOB, timeout=4),
    "job, then fleet": _group("steps", _JOB, _group("all", _FILE, _JOB, timeout=1.5), timeout=4),
    "steps beside a watch": _group("all", _group("steps", _FILE, _JOB, timeout=2), _FILE, timeout=4),
}
KINDS = SINGLES | GROUPS


@cache
def plan_for(kind, name):
    return _named(KINDS[kind], name)._replace(tells=True)


def _named(plan, name):
    members = tuple(_named(member, f"{name}-{letter}") for member, letter in zip(plan.members, "abc", strict=False))
    return plan._replace(name=name, members=members)


def conditions(holds_on, fails_on):
    return {"until": f'state == "{holds_on}"', "fail_when": f'state == "{fails_on}"'}


def definition_of(plan):
    keys = {"name": plan.name, **plan.keys}
    if plan.tells:
        keys |= {"notify": list(CHANNELS), **{key: {"run": [key, "{label}"]} for key in ("on_done", "on_fail")}}
    polled = {**conditions("ok", "failed"), "max_cycles": "off", "poll_timeout": 2}
    polled |= {} if plan.unpaced else {"every": EVERY}
    if plan.form == "file":
        return keys | polled | {"file": plan.name}
    if plan.form == "exec":
        return keys | {"exec": [plan.name], "every": EVERY}
    if plan.form == "each":
        return keys | polled | {"each": {"path": [member.name for member in plan.members]}, "file": "{path}"}
    return keys | {plan.form: list(map(definition_of, plan.members))}
