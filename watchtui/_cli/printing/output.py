"""Results go to stdout, and everything else to stderr."""

import sys
from contextlib import suppress

import click

from watchtui._cli.printing.streams import stdout_failed
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.printable import printable
from watchtui._core.text.values import dump_json


def say(text: str) -> None:
    _write(printable(text).encode(sys.stdout.encoding if sys.stdout else "utf-8", "replace"))


def emit(value: object) -> None:
    _write(dump_json(value).encode())


def note(text: str) -> None:
    with suppress(OSError):
        click.echo(printable(text), err=True)


def complain(text: str) -> None:
    note(f"watchtui: {Mask().text(text)}")


def _write(line: bytes) -> None:
    try:
        click.echo(line)
    except OSError as error:
        raise stdout_failed(error) from None
