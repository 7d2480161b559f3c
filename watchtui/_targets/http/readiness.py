"""Replies that are readable, and still don't show that what was asked for is there."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from watchtui._core.reading import Cause, Failure
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._targets.http.request import Url
from watchtui._targets.target import Context

_SIGN_IN = lazy_regex(
    r"/((wp-)?log[-_]?[io]n|sign[-_]?in|sso|sessions?/new|oauth2?/(start|authorize)|openid-connect/auth)(/|\.\w+$|$)",
    re.IGNORECASE,
)
_SIGN_IN_WORDS = lazy_regex(r"(log|sign).?[io]n|password", re.IGNORECASE)
# The words of Spring Boot, ASP.NET, Docker, Elasticsearch and the IETF's draft for health checks.
_BAD_STATUSES = ("down", "out_of_service", "fail", "failed", "error", "unhealthy", "starting", "red")
_MAY_HAVE_BAD_STATUS = lazy_regex(rf'"status"\s*:\s*"(?:{"|".join(_BAD_STATUSES)})"', re.IGNORECASE)
_OLD_COPY_SECONDS = 60

_ACCEPT_IT = "until: reachable accepts any readable reply"


class ReplyReadiness(NamedTuple):
    """The fields of a reading that say what is wrong with a readable reply."""

    not_ready: str | None
    doubt: str | None
    warnings: tuple[str, ...]


def readiness(
    context: Context,
    ok_codes: frozenset[int],
    asked: Url,
    answered: Url,
    status: int,
    headers: Mapping[str, str],
    text: str,
) -> ReplyReadiness:
    not_ready = doubt = None
    if answered is not asked and _is_sign_in_instead(asked, answered):
        problem = f"the reply is the sign-in page {answered.shown}; give credentials in `headers`"
        not_ready = f"{problem}; {_ACCEPT_IT}"
        # Any other condition was written for the page that was asked for.
        if "reachable" not in context.names and not any(map(_SIGN_IN_WORDS.search, context.sought)):
            doubt = f"{problem}, or watch that address if it is the one that you mean"
    elif "ready" in context.names:
        if status == 202 and 200 in ok_codes:
            not_ready = f"HTTP 202 says that the work was accepted, not that it is done; {_ACCEPT_IT}"
        elif word := _bad_status(text):
            not_ready = f'the reply\'s status is "{word}"; {_ACCEPT_IT}'
    if context.doubt_of_headers:
        doubt = context.doubt_of_headers(headers) or doubt
    hints = [doubt] if doubt and "ready" not in context.names else []
    if (age := headers.get("age", "")[:10]).isdecimal() and int(age) >= _OLD_COPY_SECONDS:
        hints.append("the reply is a cache's copy that is a minute old or more; watch the server behind the cache")
    return ReplyReadiness(not_ready, doubt, tuple(hints))


def _is_sign_in_instead(asked: Url, answered: Url) -> bool:
    """A site's front page that leads to its sign-in page does show that the site is up."""
    return asked.path != "/" and bool(_SIGN_IN.search(answered.path)) and not _SIGN_IN.search(asked.path)


def _bad_status(text: str) -> str | None:
    """The top-level `status` of a JSON object, if it says that the service is not well."""
    if not text.lstrip().startswith("{") or not _MAY_HAVE_BAD_STATUS.search(text):
        return None
    with suppress(ValueError, RecursionError):
        if isinstance(reply := json.loads(text, strict=False), dict):
            statuses = (value for key, value in reply.items() if key.lower() == "status" and isinstance(value, str))
            return next((each for each in statuses if each.lower() in _BAD_STATUSES), None)
    return None


def with_ok_codes_hint(
    context: Context, failure: Failure, status: int, headers: Mapping[str, str], error_body: bytes
) -> Failure:
    """Add a hint about `ok_codes` to the error of a reply whose JSON was not read."""
    is_json = error_body.lstrip().startswith((b"{", b"[")) or "json" in headers.get("content-type", "").lower()
    # A rate limit is not the target's answer, and a watch that reads no field needs only the status of a 404 or 401.
    useful = failure.cause is Cause.DOWN or (context.needs_content and failure.cause in (Cause.MISSING, Cause.DENIED))
    if not (is_json and useful):
        return failure
    return failure._replace(text=f"{failure.text}; for a condition to read its JSON, list {status} in `ok_codes` too")
