"""The `stream` kind of target: a command that prints without end, and is judged line by line."""

from typing import NamedTuple

from watchtui._core.kinds.command import as_shell_text
from watchtui._core.kinds.exec import text_or_argv
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.shared import SSH, ssh_host


class StreamSpec(NamedTuple):
    """A command, and where it runs."""

    # Shell text, or argv.
    run: str | tuple[str, ...]
    ssh: str | None = None


KIND = Kind(
    name="stream",
    noun="a stream",
    metavar="TEXT",
    help="Watch what a command prints, line by line.",
    example="journalctl -n0 -fu app",
    spec=StreamSpec,
    parse=lambda fields: StreamSpec(fields.need("run", text_or_argv), fields.get("ssh", ssh_host)),
    describe=lambda spec: (f"{spec.ssh}: " if spec.ssh else "") + " ".join(as_shell_text(spec.run).split()),
    reader="watchtui._targets.supervised.stream:StreamTarget",
    main_key="run",
    options=(SSH,),
    every=0.5,
    by_line=True,
    local=True,
    supervised=True,
    side_effect=lambda spec: "This runs as a command",
    common_keys=("contains", "fail_contains", "match", "ssh"),
)
