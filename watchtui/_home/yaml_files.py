"""Opening the YAML files that users write."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from watchtui._core.errors import Refusal


@contextmanager
def reading_file(path: str, *, optional: bool = False) -> Iterator[list[object]]:
    """The file's documents; "-" is stdin. A refusal from the block is said to be about this file."""
    try:
        yield _documents(path, optional)
    except Refusal as refusal:
        refusal.source = refusal.source or (None if path == "-" else path)
        raise


def definitions_in(documents: list[object]) -> list[object]:
    """A document is one definition, or a list of them."""
    return [node for each in documents for node in (each if isinstance(each, list) else [each])]


def _documents(path: str, optional: bool) -> list[object]:
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            from watchtui._core.parsing.yaml_loader import MAX_FILE_BYTES, load_documents

            return load_documents(file.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        if optional and isinstance(error, FileNotFoundError | NotADirectoryError):
            return []
        raise Refusal(f"can't be read: {error.strerror}") from None
