"""Replies kept for `If-None-Match`, in one bounded store for the whole process."""

import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass

import httpx

from watchtui._core.reading import Decoding
from watchtui._targets.http.pacing import parse_date, reports_rate_limit

_BUDGET_BYTES = 8 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Kept:
    """A reply that a 304 stands for."""

    url: httpx.URL
    status: int
    headers: Mapping[str, str]
    text: str
    decoding: Decoding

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
            if reply.size <= self._room:
                self._kept[owner] = reply
                self._room -= reply.size

    def drop(self, owner: object) -> None:
        with self._lock:
            if reply := self._kept.pop(owner, None):
                self._room += reply.size


def is_worth_keeping(headers: Mapping[str, str]) -> bool:
    """A 304 can be wrong, so it is risked only where it saves a quota.

    nginx makes its ETag of a file's size and its time in whole seconds, and answers 304 for a changed file that has
    the same. That is likeliest for a file that was written this second.
    """
    if not headers.get("etag") or not reports_rate_limit(headers):
        return False
    modified, sent = parse_date(headers.get("last-modified", "")), parse_date(headers.get("date", ""))
    return modified is None or sent is None or sent - modified >= 2


SHELF = Shelf(_BUDGET_BYTES)
