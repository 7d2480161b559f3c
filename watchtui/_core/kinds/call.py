"""The `call` kind of target: a function. Only the Python API can give one, so it is no flag and can't be stored."""

from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.kinds.kind import Kind


class PythonFunction:
    """What stands in a definition's keys for the function. `_api/calls.py` knows how to call it."""

    name: str


class CallSpec(NamedTuple):
    """A function of the program that waits."""

    function: PythonFunction


def _function(node: object) -> PythonFunction:
    if not isinstance(node, PythonFunction):
        raise Refusal("takes a function, which only a Python program can give; for a shell command, write command")
    return node


KIND = Kind(
    name="call",
    noun="a function",
    metavar="FUNCTION",
    help="Watch what a function returns.",
    example="lambda: job.done()",
    spec=CallSpec,
    parse=lambda fields: CallSpec(fields.need("function", _function)),
    describe=lambda spec: spec.function.name,
    reader="watchtui._api.calls:CallTarget",
    main_key="function",
    # The truth of the value or of what an `until` function makes of it, and that of a `fail_when` function.
    facts=("holds", "fails"),
    until="call.holds",
    host=lambda spec: "localhost",
)
