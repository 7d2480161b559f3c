"""The `exec` kind of target: a job that is run at most once."""

from typing import NamedTuple

from watchtui._core.kinds.command import argv, as_shell_text
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.shared import literal


class ExecSpec(NamedTuple):
    """A job's command."""

    # Shell text, or argv.
    run: str | tuple[str, ...]


def text_or_argv(node: object) -> str | tuple[str, ...]:
    return argv(node) if isinstance(node, list | tuple) else literal(node)


def in_one_line(run: str | tuple[str, ...]) -> str:
    return " ".join(as_shell_text(run).split())


KIND = Kind(
    name="exec",
    noun="a job",
    metavar="TEXT",
    help="Run a job once, and watch it.",
    example="./backup.sh --full",
    spec=ExecSpec,
    parse=lambda fields: ExecSpec(fields.need("run", text_or_argv)),
    describe=lambda spec: in_one_line(spec.run),
    reader="watchtui._targets.supervised.job:JobTarget",
    main_key="run",
    facts=("running", "exit_code", "pid"),
    until="exec.exit_code == 0",
    every=0.25,
    by_line=True,
    local=True,
    supervised=True,
    side_effect=lambda spec: "This runs as a job once the watch is added",
    common_keys=("contains", "fail_contains"),
)
