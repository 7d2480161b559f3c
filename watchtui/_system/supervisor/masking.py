"""Masking the output that is kept, once no condition needs the real text and no more is written."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from watchtui._core.secrets.masking import Mask
from watchtui._system.supervisor.folder import LOCK, SECRETS, UNWATCHED, JobFolder, segment_name

_BLOCK_BYTES = 128 * 1024
_COPY = "masked.new"


def mask_of(folder: JobFolder) -> Mask:
    """Get it before opening any output: the secrets are removed when the files no longer hold them."""
    return Mask(folder.read(SECRETS) or ())


def masked(block: bytes, mask: Mask) -> bytes:
    """Bytes that are not valid text are replaced only in a block that holds a secret."""
    text = block.decode(errors="replace")
    return block if (changed := mask.text(text)) == text else changed.encode()


def mask_if_due(folder: JobFolder) -> None:
    """The end of the watch and the end of the command both call this, and the later of the two does the work."""
    if not folder.has(UNWATCHED) or folder.is_locked(LOCK):
        return
    with suppress(FileNotFoundError), folder.locked(UNWATCHED):  # the watch may be deleted meanwhile
        if folder.has(SECRETS):
            mask = mask_of(folder)
            for segment in folder.segments():
                _mask_file(folder, folder.file(segment_name(segment)), mask)
            folder.remove(SECRETS)


def _mask_file(folder: JobFolder, path: str, mask: Mask) -> None:
    with open(path, "rb") as file:
        if all(masked(block, mask) is block for block in _blocks(file)):
            return
        file.seek(0)
        with open(folder.open(_COPY, os.O_WRONLY | os.O_TRUNC), "wb") as copy:
            copy.writelines(masked(block, mask) for block in _blocks(file))
    os.replace(folder.file(_COPY), path)


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    while block := file.read(_BLOCK_BYTES):
        yield block + file.readline()
