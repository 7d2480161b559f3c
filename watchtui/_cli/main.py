"""Running the command, and turning whatever goes wrong into a message and an exit code."""

import io
import sys
import time
from itertools import takewhile

from watchtui import __version__
from watchtui._cli.arguments.declaration import WaitingCommand
from watchtui._cli.printing.output import complain, emit
from watchtui._cli.printing.streams import stdout_failed
from watchtui._core.errors import Refusal, UsageRefusal, WatchtuiError

_TAKE_DEFINITIONS = ("wait", "add", "exec", "check")
_REFUSED, _INTERNAL_ERROR = 2, 70


def main(arguments: list[str]) -> int:
    """A command returns its exit code, or None for 0, and raises WatchtuiError for what the user can mend."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        return _run(arguments)
    except UsageRefusal as error:
        return _refuse(Refusal(f"{error} (see `watchtui {arguments[0]} --help`)"), arguments)
    except WatchtuiError as error:
        return _refuse(error, arguments)
    except BrokenPipeError as error:
        raise stdout_failed(error) from None
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error))
        return _REFUSED
    except Exception as error:
        complain(_internal_error(error))
        return _INTERNAL_ERROR


def _run(arguments: list[str]) -> int:
    if arguments[:1] == ["wait"]:
        from watchtui._cli.commands.wait import command

        if isinstance(command, WaitingCommand) and (parameters := command.read_plainly(arguments[1:])):
            return command.function(**parameters)
    from watchtui._cli.command_list import run_with_click

    return run_with_click(arguments)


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
