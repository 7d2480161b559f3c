"""Replies kept for `If-None-Match`, in one bounded store for the whole process."""

import sys
import threading
from collections.abc import Mapping
from typing import NamedTuple

from watchtui._core.reading import Decoding
from watchtui._targets.http.pacing import parse_date, reports_rate_limit
from watchtui._targets.http.request import Url

_BUDGET_BYTES = 8 * 1024 * 1024


class CachedReply(NamedTuple):
    """An earlier reply, which is used again when the server answers 304."""

    url: Url
    status: int
    headers: Mapping[str, str]
    text: str
    decoding: Decoding

    @property
    def size(self) -> int:
        return sys.getsizeof(self.text) + sum(map(sys.getsizeof, self.headers.values()))


class EtagCache:
    """Holds one reply for each session, within a budget of bytes. A session with none fetches the whole reply."""

    def __init__(self, budget: int) -> None:
        self._free_bytes = budget
        self._replies: dict[object, CachedReply] = {}
        self._lock = threading.Lock()  # a dashboard polls from two threads

    def get(self, owner: object) -> CachedReply | None:
        return self._replies.get(owner)

    def put(self, owner: object, reply: CachedReply) -> None:
        self.drop(owner)
        with self._lock:
            if reply.size <= self._free_bytes:
                self._replies[owner] = reply
                self._free_bytes -= reply.size

    def drop(self, owner: object) -> None:
        with self._lock:
            if reply := self._replies.pop(owner, None):
                self._free_bytes += reply.size


def is_worth_caching(headers: Mapping[str, str]) -> bool:
    """A 304 can be wrong, so it is risked only where it saves a quota.

    nginx makes its ETag of a file's size and its time in whole seconds, and answers 304 for a changed file that has
    the same. That is likeliest for a file that was written this second.
    """
    if not headers.get("etag") or not reports_rate_limit(headers):
        return False
    modified, sent = parse_date(headers.get("last-modified", "")), parse_date(headers.get("date", ""))
    return modified is None or sent is None or sent - modified >= 2


ETAG_CACHE = EtagCache(_BUDGET_BYTES)
