"""A file, or the newest match of a glob."""

import glob
import os
import time

from watchtui._core.reading import MAX_READING_BYTES, Cause, Reading
from watchtui._core.specs import FileSpec
from watchtui._system.lane import Lane
from watchtui._system.paths import split_root
from watchtui._targets.failures import OVER_THE_LIMIT, Unreadable, is_missing, of_path, unreadable
from watchtui._targets.plain_files import open_plain
from watchtui._targets.target import Context
from watchtui._targets.text import as_text


class FileTarget:
    def __init__(self, spec: FileSpec, context: Context) -> None:
        self._typed = spec.path
        self._context = context
        self._lane = Lane()

    async def read(self) -> Reading:
        return await self._lane.run(self._look)

    async def close(self) -> None:
        """Nothing is held between polls."""

    def _look(self) -> Reading:
        facts: dict[str, object] = {}
        try:
            matches = _matches(*split_root(self._typed, self._context.folder, self._context.env))
            path, status = max(matches.items(), key=lambda match: (match[1].st_mtime_ns, match[0]))
            age = round(max(0.0, time.time() - status.st_mtime), 3)
            facts = {"exists": True, "size": status.st_size, "age": age, "count": len(matches), "path": path}
            return Reading(text=_content(path) if self._context.needs_content else None, facts=facts)
        except Unreadable as error:
            return unreadable(error.failure, **facts)
        except OSError as error:
            if is_missing(error):
                facts = {"exists": False, "count": 0}
            return unreadable(of_path(error, self._typed), **facts)


def _matches(root: str, pattern: str) -> dict[str, os.stat_result]:
    """At least one. A name such as `report[1].json` means that very file if there is one."""
    literal = os.path.join(root, pattern)
    try:
        return {literal: os.stat(literal)}
    except OSError as error:
        if not (is_missing(error) and glob.has_magic(pattern)):
            raise
    # glob takes any error for "no match", which would pass for "the file is gone". Listing the folder raises it.
    fixed = os.path.dirname(pattern)
    while glob.has_magic(fixed):
        fixed = os.path.dirname(fixed)
    os.scandir(os.path.join(root, fixed)).close()
    found = {}
    for name in glob.iglob(pattern, root_dir=root, recursive=True):
        path = os.path.join(root, name)
        try:
            found[path] = os.stat(path)
        except OSError as error:
            if not is_missing(error):
                raise
    if not found:
        raise FileNotFoundError(literal)
    return found


def _content(path: str) -> str:
    with open(open_plain(path), "rb") as file:
        # The size alone won't do: the file may be growing, and those in /proc claim to be empty.
        if os.fstat(file.fileno()).st_size <= MAX_READING_BYTES:
            data = file.read(MAX_READING_BYTES + 1)
            if len(data) <= MAX_READING_BYTES:
                return as_text(data)
    raise Unreadable(Cause.DENIED, f"{path} is {OVER_THE_LIMIT}; watch it as a log, or use only its size and age")
