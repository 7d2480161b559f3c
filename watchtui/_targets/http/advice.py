"""Warnings and hints for a reply that may not mean what it seems to."""

import re
from collections.abc import Mapping

import httpx

from watchtui._core.reading import Cause, Failure
from watchtui._targets.http.request import display_url
from watchtui._targets.target import Context

_SIGN_IN = re.compile(r"/(log[-_]?[io]n|sign[-_]?in|sso)(/|\.\w+$|$)", re.IGNORECASE)
_OLD_COPY_SECONDS = 60


def warnings(
    context: Context, asked: httpx.URL, answered: httpx.URL, status: int, headers: Mapping[str, str]
) -> tuple[str, ...]:
    """The warnings for a readable reply."""
    found = []
    # A site's front page that leads to its sign-in page does show that the site is up.
    if (
        answered is not asked
        and asked.path != "/"
        and _SIGN_IN.search(answered.path)
        and not _SIGN_IN.search(asked.path)
    ):
        found.append(
            f"the reply is the sign-in page {display_url(answered)}, not the page that was asked for; "
            "give credentials in `headers`, or watch that address if the server only has to be up"
        )
    if status == 202 and not context.needs_content and not context.names & {"http.status", "http.headers"}:
        found.append("HTTP 202 says that the work was accepted, not that it is done; use `until: http.status == 200`")
    age = headers.get("age", "")[:10]
    if age.isdecimal() and int(age) >= _OLD_COPY_SECONDS:
        found.append(
            "the reply is a cache's copy that is a minute old or more; "
            "add `headers: {Cache-Control: no-cache}`, or watch the server behind the cache"
        )
    return tuple(found)


def with_ok_codes_hint(
    context: Context, failure: Failure, status: int, headers: Mapping[str, str], error_body: bytes
) -> Failure:
    """Add a hint about `ok_codes` to the error. It is no warning, since waiting through a 503 is usually intended."""
    is_json = error_body.lstrip().startswith((b"{", b"[")) or "json" in headers.get("content-type", "").lower()
    # A rate limit is not the target's answer, and a watch that reads no field needs only the status of a 404 or 401.
    useful = failure.cause is Cause.DOWN or (context.needs_content and failure.cause in (Cause.MISSING, Cause.DENIED))
    if not (is_json and useful):
        return failure
    return Failure(failure.cause, f"{failure.text}; for a condition to read its JSON, list {status} in `ok_codes` too")
