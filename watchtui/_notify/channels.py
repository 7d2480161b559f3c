"""Sending a message to a channel, through Apprise. Any part of a channel's URL may be a secret."""

import asyncio
import logging
import re
import threading
import warnings
from collections.abc import Sequence
from contextlib import ContextDecorator
from functools import lru_cache
from types import ModuleType
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._core.secrets.masking import MASKED
from watchtui._core.text.printable import one_line, printable
from watchtui._core.text.templates import tokens
from watchtui._system.libraries import require
from watchtui._system.threads import in_thread

if TYPE_CHECKING:
    from apprise import Apprise
    from apprise.logger import NotifyLogEntry

    from watchtui._notify.redirects import Redirect

TIME_LIMIT = 30
# Apprise's own 4 s would take a slow server for a failed one, and the retry would repeat the message.
_REPLY_SECONDS = 10

_SCHEME = re.compile(r"\s*([a-z][a-z0-9+]{0,31})://", re.IGNORECASE)
# Apprise's own setting. Some servers take the message first, and then redirect to their answer.
_FOLLOWING = re.compile(r"[?&]redirect=(yes|true|on|1)\b", re.IGNORECASE)
# These services act on an @mention even in plain text. An invisible joiner after the @ prevents that.
_SERVICES_WITH_MENTIONS = ("Discord", "Guilded", "Google Chat", "Matrix", "Mattermost", "Rocket.Chat", "Zulip")
_MENTION = re.compile(r"(?<!\w)@(?=\S)|<(?=users/)")
# A path segment that is a word or an API's version, and so is unlikely to be a token.
_PLAIN_SEGMENT = re.compile(r"[a-z._-]{0,15}|v[0-9]{1,2}")
# Apprise reports a network error only as log text, which holds the URL. These are our words for each.
_NETWORK_FAULTS = {
    "Connection refused": "connection refused",
    "CERTIFICATE_VERIFY_FAILED": "the server's certificate doesn't verify",
    "SSLError": "TLS failed",
    "ProxyError": "the proxy can't be reached",
    "NameResolutionError": "the server's name can't be looked up",
    "timed out": "the server did not answer in time",
    "unreachable": "the network is unreachable",
    "Connection aborted": "the server hung up",
}


class _BorrowedLogger(ContextDecorator):
    """While any thread uses Apprise, its log is read for the cause of a failure, and goes nowhere else."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._handler = logging.NullHandler()
        self._before = (logging.NOTSET, True)

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                logger = logging.getLogger("apprise")
                self._before = logger.level, logger.propagate
                logger.addHandler(self._handler)
                logger.setLevel(logging.DEBUG)
                logger.propagate = False

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                logger = logging.getLogger("apprise")
                level, logger.propagate = self._before
                logger.setLevel(level)
                logger.removeHandler(self._handler)


_borrowed_logger = _BorrowedLogger()


def check_channel(name: str, url: str) -> None:
    """Raises Refusal. A URL that still holds tokens can only be checked for its scheme."""
    require("apprise", "sending messages")
    if problem := _problem_with(url):
        raise Refusal(f'channel "{name}" in config.yaml: {problem}')


async def send(url: str, *, title: str, body: str, success: bool) -> None:
    """Raises WatchtuiError, whose text holds nothing of the URL but, after a redirect, the server."""
    require("apprise", "sending messages")
    try:
        async with asyncio.timeout(TIME_LIMIT):
            await in_thread(lambda: _deliver(url, one_line(title), printable(body or title), success))
    except TimeoutError:
        raise WatchtuiError(f"no answer in {TIME_LIMIT}s") from None


@lru_cache(maxsize=64)
@_borrowed_logger
def _problem_with(url: str) -> str | None:
    unfilled = any(token.startswith(("env.", "secret.")) for token in tokens(url))
    if not (found := _SCHEME.match(url)):
        return None if unfilled else "not an Apprise URL; write one like ntfys://HOST/TOPIC or tgram://TOKEN/CHAT_ID"
    scheme = found[1].lower()
    # Apprise knows some services by their ordinary https:// address.
    if scheme not in ("http", "https") and scheme not in _apprise().NotificationManager():
        return f"Apprise has no service {scheme}://; check the spelling"
    if unfilled or _services(url):
        return None
    if scheme in ("http", "https"):
        return "a plain web address is no Apprise URL; for a webhook write json://HOST/PATH, or jsons:// for TLS"
    return f"Apprise doesn't accept this {scheme}:// URL; check that no part is missing or needs percent-encoding"


@_borrowed_logger
def _deliver(url: str, title: str, body: str, success: bool) -> None:
    from watchtui._notify.redirects import stopping_redirects

    if (services := _services(url)) is None:
        raise WatchtuiError(_problem_with(url) or "Apprise doesn't accept the channel's URL")
    for service in services:
        if "rto=" not in url:
            service.socket_read_timeout = max(service.socket_read_timeout, _REPLY_SECONDS)
        # Left whole, a long message would be refused at every retry.
        if "overflow=" not in url.lower() and service.overflow_mode == _apprise().OverflowMode.UPSTREAM:
            service.overflow_mode = _apprise().OverflowMode.TRUNCATE
        if service.service_name in _SERVICES_WITH_MENTIONS:
            title, body = (_MENTION.sub("\\g<0>\u2060", text) for text in (title, body))
    log: list[NotifyLogEntry] = []
    with stopping_redirects(enabled=not _FOLLOWING.search(url)) as stopped:
        sent = services.notify(
            body,
            title,
            notify_type="success" if success else "failure",
            body_format="text",
            log_callback=lambda entry, _: log.append(entry),
            log_level=logging.DEBUG,
        )
    if not sent:
        raise WatchtuiError(_moved(stopped[0], url) if stopped else _cause(log, url))


def _services(url: str) -> "Apprise | None":
    apprise = _apprise()
    # With threads or a time limit of its own, Apprise uses one small pool, which dead channels could fill.
    services: Apprise = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False, service_timeout=0))
    return services if services.add(url) else None


@lru_cache(maxsize=1)
def _apprise() -> ModuleType:
    # Its services import deprecated modules, which a program's tests may have made an error.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        import apprise

        apprise.NotificationManager().load_modules()  # type: ignore[no-untyped-call]
    return apprise


def _cause(log: Sequence["NotifyLogEntry"], url: str) -> str:
    network = " ".join(entry.message for entry in log if entry.message.startswith("Socket Exception"))
    if words := next((words for sign, words in _NETWORK_FAULTS.items() if sign in network), None):
        return words
    warning = next((entry.message for entry in log if entry.level in ("WARNING", "ERROR")), "")
    if status := re.search(r"error=([1-5][0-9][0-9])\b", warning):
        return f"the server answered HTTP {status[1]}"
    return one_line(_without_parts_of(url, warning))[:200] or "Apprise could not send it, and gave no cause"


def _moved(redirect: "Redirect", url: str) -> str:
    """The new address has no login and no query, and of its path only the words that are not in the channel's URL."""
    old, new = urlsplit(redirect.source), urlsplit(redirect.target)
    private = url.replace(old.netloc.rpartition("@")[2], "")
    steps = [step if _PLAIN_SEGMENT.fullmatch(step) else MASKED for step in new.path.split("/")]
    address = _without_parts_of(private, new.netloc.rpartition("@")[2] + "/".join(steps))
    return (
        f"the server answered HTTP {redirect.status}, a redirect to {new.scheme}://{one_line(address)[:200]}, "
        "which would lose the message; give the channel that address"
    )


def _without_parts_of(url: str, text: str) -> str:
    values = re.sub(r"[a-zA-Z0-9+]+://|[?&][^=&]*=", "/", url)
    parts = {spelling for part in re.split(r"[/:@,\s]", values) for spelling in (part, unquote(part)) if spelling}
    for part in sorted(parts, key=len, reverse=True):
        pattern = re.escape(part) if len(part) >= 4 else rf"(?<!\w){re.escape(part)}(?!\w)"
        text = re.sub(pattern, MASKED, text, flags=re.IGNORECASE)
    return text
