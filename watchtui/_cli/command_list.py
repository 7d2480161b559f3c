"""The commands as click knows them: choosing one, `--help` and completion."""

import re
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import click

from watchtui import __version__
from watchtui._cli.printing.streams import stdout_failed
from watchtui._core.errors import Refusal, unknown
from watchtui._home.paths import Home

# The commands, under the headings of `--help`. Each is `command` in commands/NAME.py, and is loaded only when used.
_HEADINGS = {
    "Watch something": ("wait", "add", "exec", "check", "demo"),
    "See what has happened": ("list", "show", "output", "status", "events", "report"),
    "Change a watch": ("edit", "extend", "pause", "resume", "note", "cancel", "delete"),
    "Steer a runbook": ("approve", "reject", "skip", "retry", "rollback"),
    "Definitions and tools": ("save", "saved", "schema", "tools", "call", "mcp"),
    "Set up": ("channel", "notify", "service", "run", "stop", "doctor", "completion"),
}
_COMMANDS = [name for names in _HEADINGS.values() for name in names]
_PACKAGES = ("demo", "mcp")  # these have a folder of their own, beside commands/
_INTERRUPTED = 130


class _Commands(click.Group):
    """Loads commands lazily. It also handles a closed stdout, where click would exit with 1, a failed watch."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except OSError as error:
            raise stdout_failed(error) from None

    def invoke(self, ctx: click.Context) -> Any:
        prints_help = not {*ctx.args}.isdisjoint([*ctx.help_option_names, "--help-all"])
        try:
            return super().invoke(ctx)
        except OSError as error:
            if prints_help or isinstance(error, BrokenPipeError):
                raise stdout_failed(error) from None
            raise

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in _COMMANDS if find_spec(_module_of(name))]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width, known = max(map(len, _COMMANDS)), self.list_commands(ctx)
        for heading, names in _HEADINGS.items():
            rows = [(name.ljust(width), _load(name).get_short_help_str(99)) for name in names if name in known]
            with formatter.section(heading):
                formatter.write_dl(rows)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None if ctx.resilient_parsing else ctx.fail(unknown("command", cmd_name, _COMMANDS))
        return _load(cmd_name)


def _module_of(name: str) -> str:
    return f"watchtui._cli.{name}" if name in _PACKAGES else f"watchtui._cli.commands.{name}"


def _load(name: str) -> click.Command:
    command = import_module(_module_of(name)).command
    if isinstance(command, click.Command):
        return command
    from watchtui._cli.arguments.for_click import as_click_command

    return as_click_command(command)


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, message="watchtui %(version)s")
@click.pass_context
def watchtui(context: click.Context) -> int | None:
    """Wait for long jobs, and get a verdict that is never wrong and never lost. With no command, open the dashboard.

    \b
    Examples:
      watchtui demo
      watchtui wait localhost:8080 -t 1m -- ./app
      watchtui exec --notify phone -- ./backup.sh
      watchtui add https://example.com/version --until 'version == "4.2"' -t 1h

    \b
    Exit codes:
      0 it holds   1 failed   124 timed out   3 blocked   4 cancelled   2 refused
    """
    if context.invoked_subcommand:
        return None
    from watchtui._ui.launch import run_dashboard

    return run_dashboard(Home.find())


def run_with_click(arguments: list[str]) -> int:
    try:
        return int(watchtui.main(arguments, prog_name="watchtui", standalone_mode=False) or 0)
    except click.Abort:
        return _INTERRUPTED
    except click.ClickException as error:
        path = error.ctx.command_path if isinstance(error, click.UsageError) and error.ctx else "watchtui"
        # What is left over from an unquoted header is its credentials.
        problem = re.sub(r"(?s)(extra arguments?) \(.*", r"\1; quote a value that has spaces", error.format_message())
        raise Refusal(f"{problem} (see `{path} --help`)") from None
