"""Stopping a message at a redirect that would lose it.

This wraps a method of `requests.Session`, because no supported hook does the job. Apprise's `http_redirects=False` also
stops a 307 or 308, which keeps the message, and doesn't report the new address. The hooks of `requests` belong to one
session or request, and Apprise's plugins make their own. Outside `stopping_redirects`, the wrapper changes nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple
from urllib.parse import urljoin

import requests

# After these the request is repeated whole. After any other its body is dropped, and a POST becomes a GET.
_REPEATING = (307, 308)


class Redirect(NamedTuple):
    """A redirect that was not followed. Both addresses may hold secrets."""

    status: int
    source: str
    target: str


_stopped: ContextVar[list[Redirect] | None] = ContextVar("stopped", default=None)
_usual_target = requests.Session.get_redirect_target


@contextmanager
def stopping_redirects(enabled: bool) -> Iterator[list[Redirect]]:
    """The redirects that were stopped in this thread, during the block."""
    stopped: list[Redirect] = []
    token = _stopped.set(stopped if enabled else None)
    try:
        yield stopped
    finally:
        _stopped.reset(token)


def _redirect_target(self: requests.Session, resp: Any) -> str | None:
    target: str | None = _usual_target(self, resp)
    stopped = _stopped.get()
    # Matrix finds its server under /.well-known/, which is often redirected and carries no message.
    if not target or stopped is None or resp.status_code in _REPEATING or "/.well-known/" in resp.url:
        return target
    stopped.append(Redirect(resp.status_code, resp.url, urljoin(resp.url, target)))
    raise requests.RequestException("redirected")


requests.Session.get_redirect_target = _redirect_target  # type: ignore[method-assign,assignment]
