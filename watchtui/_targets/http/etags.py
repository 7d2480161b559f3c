"""Replies kept for `If-None-Match`, in one bounded store for the whole process."""

import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass

import httpx

from watchtui._targets.http.pacing import parse_date

_BUDGET_BYTES = 8 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Kept:
    url: httpx.URL
    status: int
    headers: Mapping[str, str]
    text: str

    @property
    def size(self) -> int:
        return sys.getsizeof(self.text) + sum(map(sys.getsizeof, self.headers.values()))


class Shelf:
    """One reply for each owner, while there is room. An owner that finds none just fetches the whole reply."""

    def __init__(self, budget: int) -> None:
        self._room = budget
        self._kept: dict[object, Kept] = {}
        self._lock = threading.Lock()  # a dashboard polls from two threads

    def get(self, owner: object) -> Kept | None:
        return self._kept.get(owner)

    def put(self, owner: object, reply: Kept) -> None:
        self.drop(owner)
        with self._lock:
            if _has_sound_etag(reply.headers) and reply.size <= self._room:
                self._kept[owner] = reply
                self._room -= reply.size

    def drop(self, owner: object) -> None:
        with self._lock:
            if reply := self._kept.pop(owner, None):
                self._room += reply.size


def _has_sound_etag(headers: Mapping[str, str]) -> bool:
    # nginx makes its ETag of a file's size and its time in whole seconds, so a second change within that second
    # would be answered with 304 for ever.
    if not headers.get("etag"):
        return False
    modified, sent = parse_date(headers.get("last-modified", "")), parse_date(headers.get("date", ""))
    return modified is None or sent is None or sent - modified >= 2


SHELF = Shelf(_BUDGET_BYTES)
