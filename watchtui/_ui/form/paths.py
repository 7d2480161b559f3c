"""Completing the path at the end of a text."""

import asyncio
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice

from watchtui._system.paths import locate
from watchtui._system.threads import in_thread

_MOST_ENTRIES = 20_000

# From a field's text, the path that it ends in, or None if it ends in none.
PathIn = Callable[[str], str | None]


class Folders:
    """The listings of the folders that have been typed. Each is read once, in a thread, since a mount may hang."""

    def __init__(self, start: str) -> None:
        self._start = start
        self._listings: dict[str, asyncio.Future[list[str]]] = {}

    async def load(self, path: str | None) -> None:
        if not path:
            return
        if (folder := _split(path)[0]) not in self._listings:
            place = locate(folder, self._start, os.environ)
            self._listings[folder] = asyncio.ensure_future(in_thread(lambda: _names_in(place)))
        await asyncio.shield(self._listings[folder])

    def complete(self, path: str | None) -> tuple[Sequence[str], int]:
        """The names that the path's last part could become, once its folder is loaded, and how much is typed."""
        folder, start = _split(path or "")
        listing = self._listings.get(folder)
        if not (path and listing and listing.done()) or start in (names := listing.result()):
            return (), 0
        return [name for name in names if name.startswith(start) and (start or name[0] != ".")], len(start)

    def close(self) -> None:
        for listing in self._listings.values():
            listing.cancel()
        self._listings.clear()


def _split(path: str) -> tuple[str, str]:
    folder, slash, start = path.rpartition("/")
    return folder + slash, start


def _names_in(folder: str) -> list[str]:
    """In order, with a slash after each folder. One that can't be read has none."""
    names = []
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        for entry in islice(entries, _MOST_ENTRIES):
            with suppress(OSError):  # a link to something that may not be looked at
                names.append(entry.name + "/" * entry.is_dir())
    return sorted(name for name in names if name.isprintable())
