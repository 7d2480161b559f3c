"""The `log` kind of target: a file that is judged line by line."""

from typing import NamedTuple

from watchtui._core.errors import Refusal, unknown
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.shared import path, unquoted
from watchtui._core.parsing.fields import word
from watchtui._core.parsing.option import Option


class LogSpec(NamedTuple):
    """A log's path, and where to begin reading it."""

    path: str
    # "start", "end", or None if the definition didn't say, which means the start.
    begin: str | None = None


def _log_path(node: object) -> str:
    if "*" in (typed := path(node)):
        raise Refusal("a log is one file, not a glob; name the current one, and its rotation is followed")
    return typed


def _begin(node: object) -> str:
    if (begin := word(node).lower()) not in ("start", "end"):
        raise Refusal(unknown("place", begin, ("start", "end")))
    return begin


KIND = Kind(
    name="log",
    noun="a log",
    metavar="PATH",
    help="Watch a log, line by line.",
    example="/var/log/app.log",
    spec=LogSpec,
    parse=lambda fields: LogSpec(fields.need("path", _log_path), fields.get("from", _begin)),
    describe=lambda spec: spec.path,
    reader="watchtui._targets.log.target:LogTarget",
    main_key="path",
    options=(Option("from", "start|end", "Where to begin reading the log.", placeholder="start"),),
    facts=("exists", "lines"),
    baseline="watchtui._targets.log.target:baseline",
    by_line=True,
    local=True,
    missing_for=5,
    normalise=unquoted,
    common_keys=("contains", "fail_contains", "match", "from"),
)
