"""The `exec` kind of target: a job that is run at most once."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from watchtui._core.kinds.command import argv, in_one_line
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.shared import SSH, literal, ssh_host


class ExecSpec(NamedTuple):
    """A job's command, and where it runs."""

    # Shell text, or argv.
    run: str | tuple[str, ...]
    ssh: str | None = None


def text_or_argv(node: object) -> str | tuple[str, ...]:
    return argv(node) if isinstance(node, list | tuple) else literal(node)


def _refusals(spec: Any, _keys: Mapping[str, Any]) -> Iterator[str]:
    if not isinstance(spec.run, str) or "|" not in spec.run:
        return
    from watchtui._core.text.shell_syntax import ShellSyntaxError
    from watchtui._core.text.strict_shell import strict_job

    try:
        strict_job(spec.run)
    except ShellSyntaxError as error:
        yield (
            f"a failure in this pipeline could not be seen, since the shell text can't be understood ({error}); "
            'mend it, or begin it with "set +e;" to run it as it is'
        )


KIND = Kind(
    name="exec",
    noun="a job",
    metavar="TEXT",
    help="Run a job once, and watch it.",
    example="./backup.sh --full",
    spec=ExecSpec,
    parse=lambda fields: ExecSpec(fields.need("run", text_or_argv), fields.get("ssh", ssh_host)),
    describe=lambda spec: (f"{spec.ssh}: " if spec.ssh else "") + in_one_line(spec.run),
    reader="watchtui._targets.supervised.job:JobTarget",
    main_key="run",
    options=(SSH,),
    facts=("running", "exit_code", "pid"),
    until="exec.exit_code == 0",
    refusals=_refusals,
    # Its lines and its end come as events.
    every=2,
    by_line=True,
    local=True,
    supervised=True,
    side_effect=lambda spec: "This runs as a job once the watch is added",
    common_keys=("contains", "fail_contains"),
)
