"""The `stream` kind of target: a command that prints without end, and is judged line by line."""

from collections.abc import Iterator
from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.kinds.command import as_shell_text
from watchtui._core.kinds.exec import text_or_argv
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.log import FROM
from watchtui._core.kinds.shared import SSH, ssh_host
from watchtui._core.parsing.fields import Fields, word


class StreamSpec(NamedTuple):
    """A command, and where it runs."""

    # Shell text, or argv.
    run: str | tuple[str, ...]
    ssh: str | None = None
    # "start" if the history that the command may print first is wanted.
    begin: str | None = None


def _parse(fields: Fields) -> StreamSpec:
    return StreamSpec(fields.need("run", text_or_argv), fields.get("ssh", ssh_host), fields.get("from", _begin))


def _begin(node: object) -> str:
    if word(node).lower() != "start":
        raise Refusal(
            "a stream takes only from: start; for new lines only, tell its command so, as with -n0 or --tail=0"
        )
    return "start"


def _refusals(spec: StreamSpec, keys: object) -> Iterator[str]:
    from watchtui._core.kinds.stream_history import history_in

    if not spec.begin and (found := history_in(spec.run)):
        problem = f"{found[0]} first prints old lines, which could decide the watch"
        yield f"{problem}; give it {found[1]} for new lines only, or give from: start to accept old ones"


KIND = Kind(
    name="stream",
    noun="a stream",
    metavar="TEXT",
    help="Watch what a command prints, line by line.",
    example="journalctl -n0 -fu app",
    spec=StreamSpec,
    parse=_parse,
    describe=lambda spec: (f"{spec.ssh}: " if spec.ssh else "") + " ".join(as_shell_text(spec.run).split()),
    reader="watchtui._targets.supervised.stream:StreamTarget",
    main_key="run",
    options=(SSH, FROM),
    refusals=_refusals,
    every=0.5,
    by_line=True,
    local=True,
    supervised=True,
    side_effect=lambda spec: "This runs as a command",
    common_keys=("contains", "fail_contains", "match", "ssh"),
)
