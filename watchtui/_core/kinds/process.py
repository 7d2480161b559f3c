"""The `process` kind of target."""

import re
from typing import NamedTuple

from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.shared import path
from watchtui._core.parsing.fields import Fields, whole, word
from watchtui._core.parsing.option import Option
from watchtui._core.text.lazy_regex import lazy_regex

_PID = lazy_regex(r"(?:pid[ :=]*)?([0-9]+)", re.IGNORECASE)
# A mistyped pid, or several pids, must not pass for a name.
_NUMERIC = lazy_regex(r"[-+\d\s.,_]+|[\d.]+e\+?\d+", re.IGNORECASE)


class ProcessSpec(NamedTuple):
    """Which process is meant. Exactly one of these is given."""

    pid: int | None = None
    program: str | None = None
    pidfile: str | None = None


def _parse(fields: Fields) -> ProcessSpec:
    if len(fields.given()) != 1:
        raise fields.refusal("give exactly one of pid, program and pidfile")
    if "pid" in fields:
        return fields.need("pid", _short_form)
    return ProcessSpec(program=fields.get("program", word), pidfile=fields.get("pidfile", path))


def _short_form(node: object) -> ProcessSpec:
    if _NUMERIC.fullmatch(typed := word(node)):
        return ProcessSpec(whole(node))
    return ProcessSpec(pidfile=path(node)) if typed.endswith(".pid") else ProcessSpec(program=typed)


KIND = Kind(
    name="process",
    noun="a process",
    metavar="PID|NAME",
    help="Watch a process, or all those of a name.",
    example="4242",
    spec=ProcessSpec,
    parse=_parse,
    describe=lambda spec: f"pid {spec.pid}" if spec.pid else f"process {spec.program or spec.pidfile}",
    reader="watchtui._targets.process:ProcessTarget",
    host=lambda spec: "localhost",
    main_key="pid",
    options=(
        Option("program", "NAME", "Watch the processes of this program or script."),
        Option("pidfile", "PATH", "Watch the process whose pid is in this file."),
    ),
    instead_of_main=("program", "pidfile"),
    facts=("running", "count", "exit_code"),
    until="process.exit_code == 0",
    baseline="watchtui._targets.process:baseline",
    local=True,
    recognises=_PID.fullmatch,
    normalise=lambda typed: pid[1] if (pid := _PID.fullmatch(typed)) else typed,
)
