"""The `log` kind of target: a file that is judged line by line."""

from typing import NamedTuple

from watchtui._core.errors import Refusal, unknown
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.shared import SSH, path, ssh_host, unquoted
from watchtui._core.parsing.fields import Fields, word
from watchtui._core.parsing.option import Option

# The path that means standard input. A file of that name is `./-`.
STDIN = "-"
FROM = Option("from", "start|end", "Whether lines from before the watch count (start) or are skipped (end).")


class LogSpec(NamedTuple):
    """A log's path or glob, where to begin reading it, and the host that it is on."""

    path: str
    # "start", "end", or None if the definition didn't say: old lines then count only in a log that was just begun.
    begin: str | None = None
    ssh: str | None = None


def _parse(fields: Fields) -> LogSpec:
    spec = LogSpec(fields.need("path", path), fields.get("from", _begin), fields.get("ssh", ssh_host))
    if spec.ssh and spec.path == STDIN:
        raise fields.refusal("stdin is on this machine; give the log's path on that host, or leave ssh out", "ssh")
    if spec.ssh and "**" in spec.path:
        raise fields.refusal("another host's shell has no **; write one * for each folder, as in logs/*/*.log", "path")
    return spec


def _describe(spec: LogSpec) -> str:
    if spec.ssh:
        return f"{spec.ssh}:{spec.path}"
    return "stdin" if spec.path == STDIN else spec.path


def _begin(node: object) -> str:
    if (begin := word(node).lower()) not in ("start", "end"):
        raise Refusal(unknown("place", begin, ("start", "end")))
    return begin


KIND = Kind(
    name="log",
    noun="a log",
    metavar="PATH",
    help="Watch a log, line by line: a file, a glob, or - for stdin.",
    example="/var/log/app.log",
    spec=LogSpec,
    parse=_parse,
    describe=_describe,
    reader="watchtui._targets.readers:open_log",
    host=lambda spec: spec.ssh or "localhost",
    main_key="path",
    options=(FROM, SSH),
    facts=("exists", "lines"),
    baseline="watchtui._targets.log.baseline:baseline",
    by_line=True,
    local=True,
    missing_for=5,
    normalise=unquoted,
    common_keys=("contains", "fail_contains", "match", "from"),
)
