"""Standard streams that are closed, or can't be written. `watchtui status` uses this, so it imports next to nothing."""

import os
import sys

_BROKEN_PIPE, _OUTPUT_LOST = 141, 74
# The standard descriptors that were closed when watchtui started.
FILLED_DESCRIPTORS: set[int] = set()


def fill_closed_descriptors() -> None:
    """Otherwise the next file to be opened would get that number, and with it whatever is printed."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            _point_at_null(number)
            FILLED_DESCRIPTORS.add(number)
            setattr(sys, name, os.fdopen(number, "w" if number else "r", closefd=False))


def warn(line: str) -> None:
    """Print to stderr, if it takes it."""
    try:
        print(line, file=sys.stderr, flush=True)
    except OSError:
        _point_at_null(2)


def stdout_failed(error: OSError) -> SystemExit:
    """The exit to raise. Its code is none of a verdict's. A reader that has left wanted no more, and is no error."""
    _point_at_null(1)
    if isinstance(error, BrokenPipeError):
        return SystemExit(_BROKEN_PIPE)
    warn(f"watchtui: can't write to stdout: {error.strerror}")
    return SystemExit(_OUTPUT_LOST)


def flush_streams() -> None:
    """Before Python's own last flush, which would report a failure as an exception and change the exit code."""
    try:
        sys.stderr.flush()
    except OSError:
        _point_at_null(2)
    try:
        if not sys.stdout.closed:  # the MCP library closes it
            sys.stdout.flush()
    except OSError as error:
        raise stdout_failed(error) from None


def _point_at_null(number: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    if null != number:
        os.dup2(null, number)
        os.close(null)
    os.set_inheritable(number, True)
