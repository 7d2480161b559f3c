"""The `process` kind of target."""

import re
from typing import NamedTuple

from watchtui._core.kinds.kind import Kind
from watchtui._core.parsing.fields import whole

_PID = re.compile(r"(?:pid[ :=]*)?([0-9]+)", re.IGNORECASE)


class ProcessSpec(NamedTuple):
    """Which process is meant."""

    pid: int


KIND = Kind(
    name="process",
    noun="a process",
    metavar="PID",
    help="Watch a process.",
    example="4242",
    spec=ProcessSpec,
    parse=lambda fields: ProcessSpec(fields.need("pid", whole)),
    describe=lambda spec: f"pid {spec.pid}",
    reader="watchtui._targets.process:ProcessTarget",
    main_key="pid",
    facts=("running",),
    until="not process.running",
    baseline="watchtui._targets.process:baseline",
    local=True,
    recognises=_PID.fullmatch,
    normalise=lambda typed: pid[1] if (pid := _PID.fullmatch(typed)) else typed,
)
