"""Choosing the command, and turning whatever goes wrong into a message and an exit code."""

import io
import re
import sys
import time
from importlib import import_module
from importlib.util import find_spec
from itertools import takewhile
from typing import Any

import click

from watchtui import __version__
from watchtui._cli.printing.output import complain, emit
from watchtui._cli.printing.streams import stdout_failed
from watchtui._core.errors import Refusal, WatchtuiError, unknown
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
_TAKE_DEFINITIONS = ("wait", "add", "exec", "check")
_REFUSED, _INTERNAL_ERROR, _INTERRUPTED = 2, 70, 130


class _Commands(click.Group):
    """Loads commands lazily. It also handles a closed stdout, where click would exit with 1, a failed watch."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except OSError as error:
            raise stdout_failed(error) from None

    def invoke(self, ctx: click.Context) -> Any:
        prints_help = not {*ctx.args}.isdisjoint(ctx.help_option_names)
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
    command: click.Command = import_module(_module_of(name)).command
    return command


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
      watchtui wait --tcp localhost:8080 --timeout 1m
      watchtui add --http https://app.example.com/version --until 'version == "4.2.0"' --timeout 30m

    \b
    Exit codes:
      0 the condition holds    1 failed    124 timed out    3 blocked    4 cancelled    2 refused
    """
    if context.invoked_subcommand:
        return None
    from watchtui._ui.launch import run_dashboard

    return run_dashboard(Home.find())


def main(arguments: list[str]) -> int:
    """A command returns its exit code, or None for 0, and raises WatchtuiError for what the user can mend."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return int(watchtui.main(arguments, prog_name="watchtui", standalone_mode=False) or 0)
    except click.Abort:
        return _INTERRUPTED
    except click.ClickException as error:
        path = error.ctx.command_path if isinstance(error, click.UsageError) and error.ctx else "watchtui"
        # What is left over from an unquoted header is its credentials.
        problem = re.sub(r"(?s)(extra arguments?) \(.*", r"\1; quote a value that has spaces", error.format_message())
        return _refuse(Refusal(f"{problem} (see `{path} --help`)"), arguments)
    except WatchtuiError as error:
        return _refuse(error, arguments)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error))
        return _REFUSED
    except Exception as error:
        complain(_internal_error(error))
        return _INTERNAL_ERROR


def _refuse(error: WatchtuiError, arguments: list[str]) -> int:
    complain(str(error))
    arguments = list(takewhile("--".__ne__, arguments))
    by_id = any(argument.partition("=")[0] == "--id" for argument in arguments)
    about_a_definition = arguments[:1] and arguments[0] in _TAKE_DEFINITIONS and not by_id
    if isinstance(error, Refusal) and about_a_definition and "--json" in arguments:
        from watchtui._core.reports.record import refusal_record

        emit(refusal_record(error, time.time()))
    return _REFUSED


def _internal_error(error: Exception) -> str:
    """Only its type and its place: its text could hold a secret that nothing here knows of."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if "/watchtui/_" in frame.filename][-1]
    place = f"{ours.filename.rpartition('/watchtui/')[2]}:{ours.lineno}"
    return f"internal error ({type(error).__name__} at {place}); this is a bug in watchtui {__version__}"
