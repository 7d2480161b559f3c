"""One watch's exchanges with a server, as readings. Connectors' HTTP tools use it too."""

import math
import time
from dataclasses import dataclass, replace

import httpx

from watchtui._core.kinds.http import HttpSpec
from watchtui._core.reading import Cause, Decoding, Failure, Reading
from watchtui._targets.failures import Unreadable, unreadable
from watchtui._targets.http import advice, body, pacing
from watchtui._targets.http.cookies import RedirectCookies
from watchtui._targets.http.etags import SHELF, Kept, is_worth_keeping
from watchtui._targets.http.request import REDIRECTS, first_request, place_of, redirected
from watchtui._targets.http.transport import Transport
from watchtui._targets.target import Context

_MAX_REDIRECTS = 10
_CAUSES = {401: Cause.DENIED, 403: Cause.DENIED, 404: Cause.MISSING, 407: Cause.UNPREPARED, 410: Cause.MISSING}
_ENDLESS = (
    "the reply is a stream, which has no `text` until it ends; a condition on `http.status` alone doesn't wait for that"
)


@dataclass(frozen=True, slots=True)
class _Plan:
    """Kept from poll to poll: building a request costs about as much as sending it."""

    spec: HttpSpec
    request: httpx.Request
    server: pacing.Server


class Session:
    """Holds one connection, and makes one fetch at a time."""

    def __init__(self, context: Context, *, is_watched_url: bool = False) -> None:
        """`is_watched_url` is false for a tool, which reads the body itself and has no `ok_codes` key."""
        self._context = context
        self._is_watched_url = is_watched_url
        self._hide = context.secrets.hide
        self._transport = Transport(context)
        self._pacer = pacing.Pacer()
        self._plan: _Plan | None = None
        # How far the latest fetch got, for a time-out to tell.
        self.progress: tuple[str, ...] = ()

    async def fetch(self, spec: HttpSpec) -> Reading:
        """Send `spec` as it is: nothing in it is filled in."""
        self.progress = ()
        try:
            plan = self._plan_for(spec)
        except Unreadable as error:
            return unreadable(error.failure)
        if wait := self._pacer.held_back(plan.server):
            failure = Failure(Cause.HELD_BACK, f"waiting out the rate limit of {plan.request.url.host}")
            return Reading(failure=failure, retry_after=wait)
        try:
            return await self._follow(plan)
        finally:
            if self._context.reconnect:
                await self._transport.aclose()

    async def close(self) -> None:
        SHELF.drop(self)
        await self._transport.aclose()

    def _plan_for(self, spec: HttpSpec) -> _Plan:
        if self._plan is None or (self._plan.spec is not spec and self._plan.spec != spec):
            SHELF.drop(self)
            request = first_request(spec, self._hide)
            self._plan = _Plan(spec, request, (request.url.host, request.url.port))
            self._transport.trust(spec.verify, spec.cert)
        return self._plan

    async def _follow(self, plan: _Plan) -> Reading:
        began, request = time.monotonic(), plan.request
        reading, response = await self._exchange(plan, request, began)
        if response is None:
            return reading
        cookies = RedirectCookies(request)
        for _ in range(_MAX_REDIRECTS):
            try:
                following = redirected(request, response.status_code, response.headers["location"])
            except Unreadable as error:
                return replace(reading, failure=error.failure)
            cookies.carry(request, response, following)
            request, where = following, f"redirected to {place_of(following.url)}"
            self.progress = (where,)
            reading, response = await self._exchange(plan, request, began)
            if response is None:
                if failure := reading.failure:
                    return replace(reading, failure=Failure(failure.cause, f"{where}: {failure.text}"))
                return reading
        endless = f"more than {_MAX_REDIRECTS} redirects, the last to {place_of(request.url)}"
        return replace(reading, failure=Failure(Cause.DOWN, endless))

    async def _exchange(
        self, plan: _Plan, request: httpx.Request, began: float
    ) -> tuple[Reading, httpx.Response | None]:
        """One request's reading, and its response too if that is a redirect to follow."""
        kept = SHELF.get(self)
        kept = kept if kept and kept.url == request.url else None
        try:
            response = await self._transport.handle_async_request(_unless(request, kept) if kept else request)
        except Unreadable as error:
            return unreadable(error.failure), None
        status, headers = response.status_code, dict(response.headers.items())
        facts: dict[str, object] = {"headers": headers, **_certificate_facts(response)}
        content, glimpse = None, b""
        try:
            if status in plan.spec.ok_codes:
                content = await self._content(plan, request, response, headers)
            else:
                glimpse = await body.glance(response, headers)
        except Unreadable as error:
            # Without its status, or half a reply would satisfy `http.status == 200`.
            return unreadable(error.failure, **facts), None
        finally:
            await response.aclose()
        if kept and status == 304:
            headers.pop("content-length", None)
            status, headers, content = kept.status, {**kept.headers, **headers}, (kept.text, kept.decoding)
        facts = {"status": status, **facts, "headers": headers, "elapsed": round(time.monotonic() - began, 4)}
        if content is None:
            failure, wait = self._refusal(plan.server, status, headers, glimpse)
            if self._is_watched_url:
                failure = advice.naming_ok_codes(self._context, failure, status, headers, glimpse)
            reading = Reading(facts=facts, failure=failure, retry_after=wait, summary=f"HTTP {status}")
            return reading, response if status in REDIRECTS and "location" in headers else None
        self._pacer.served(plan.server)
        warnings: tuple[str, ...] = ()
        if self._is_watched_url:
            warnings = advice.warnings(self._context, plan.request.url, request.url, status, headers)
        reading = Reading(
            text=content[0],
            decoding=content[1],
            facts=facts,
            retry_after=pacing.poll_interval(headers),
            summary=f"HTTP {status}",
            # `ok_codes` makes a 404 readable, and it still says that the thing is not there.
            absent=self._is_watched_url and _CAUSES.get(status) is Cause.MISSING,
            warnings=warnings,
        )
        return reading, None

    async def _content(
        self, plan: _Plan, request: httpx.Request, response: httpx.Response, headers: dict[str, str]
    ) -> tuple[str, Decoding]:
        """Of a reply whose status is ok. It replaces the one that was kept for `If-None-Match`."""
        SHELF.drop(self)
        is_stream = self._is_watched_url and body.is_stream(headers)
        if is_stream and not self._context.needs_content:
            return "", Decoding()
        if is_stream:
            self.progress += (_ENDLESS,)
        text, decoding = await body.read_text(response, headers, request.method, self._context.encoding)
        if is_worth_keeping(headers) and _may_ask_for_changes(request, plan.spec):
            SHELF.put(self, Kept(request.url, response.status_code, headers, text, decoding))
        return text, decoding

    def _refusal(
        self, server: pacing.Server, status: int, headers: dict[str, str], glimpse: bytes
    ) -> tuple[Failure, float | None]:
        words = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
        if pacing.is_rate_limit(status, headers, glimpse):
            words = words if status == 429 else f"HTTP {status}: rate limit"
            return Failure(Cause.THROTTLED, words), self._pacer.refused(server, status, headers)
        return Failure(_CAUSES.get(status, Cause.DOWN), words), pacing.retry_after(headers) if status == 503 else None


def _may_ask_for_changes(request: httpx.Request, spec: HttpSpec) -> bool:
    """Not when the user is after a 304 of their own."""
    theirs = 304 in spec.ok_codes or "if-none-match" in request.headers or "if-modified-since" in request.headers
    return request.method == "GET" and not theirs


def _unless(request: httpx.Request, kept: Kept) -> httpx.Request:
    headers = [*request.headers.raw, (b"If-None-Match", kept.headers["etag"].encode())]
    return httpx.Request(request.method, request.url, headers=headers, content=request.content)


def _certificate_facts(response: httpx.Response) -> dict[str, float]:
    expiry = response.extensions["certificate_expiry"]
    return {} if expiry is None else {"cert_days": math.floor((expiry - time.time()) / 864) / 100}
