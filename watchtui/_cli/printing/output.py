"""Results go to stdout, and everything else to stderr."""

import os
import sys
from contextlib import suppress

from watchtui._cli.printing.streams import stdout_failed
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.printable import printable
from watchtui._core.text.secret_names import secret_variables
from watchtui._core.text.values import dump_json


def say(text: str) -> None:
    _write(printable(text).encode(sys.stdout.encoding if sys.stdout else "utf-8", "replace"))


def emit(value: object) -> None:
    _write(dump_json(value).encode())


def note(text: str) -> None:
    with suppress(OSError):
        sys.stderr.write(printable(text) + "\n")
        sys.stderr.flush()


def complain(text: str) -> None:
    note(f"watchtui: {masked_error(text)}")


def masked_error(text: str) -> str:
    """An error may quote what was typed, and the shell may have put a secret there."""
    return Mask(secret_variables(os.environ)).quoting(text)


def _write(line: bytes) -> None:
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(line + b"\n")
        sys.stdout.buffer.flush()
    except OSError as error:
        raise stdout_failed(error) from None
