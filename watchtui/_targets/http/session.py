"""One watch's exchanges with a server, as readings. Connectors' HTTP tools use it too."""

import time
from dataclasses import dataclass, replace

import httpx

from watchtui._core.kinds.http import HttpSpec
from watchtui._core.reading import Cause, Decoding, Failure, Reading
from watchtui._targets.failures import Unreadable, unreadable
from watchtui._targets.http import advice, body, pacing, tls
from watchtui._targets.http.etags import ETAG_CACHE, CachedReply, is_worth_caching
from watchtui._targets.http.redirects import Redirects
from watchtui._targets.http.request import display_url, first_request
from watchtui._targets.http.transport import Transport
from watchtui._targets.target import Context

_MAX_REDIRECTS = 10
_CAUSES = {401: Cause.DENIED, 403: Cause.DENIED, 404: Cause.MISSING, 407: Cause.UNPREPARED, 410: Cause.MISSING}
_STREAM_HINT = (
    "the reply is a stream, which has no `text` until it ends; a condition on `http.status` alone doesn't wait for that"
)


@dataclass(frozen=True, slots=True)
class _Plan:
    """A spec's request, reused between polls because building it costs about as much as sending it."""

    spec: HttpSpec
    request: httpx.Request
    server: pacing.Server


class Session:
    """A watch's HTTP client: one connection, and one fetch at a time."""

    def __init__(self, context: Context, *, is_watched_url: bool = False) -> None:
        """`is_watched_url` is false for a tool, which reads the body itself and has no `ok_codes` key."""
        self._context = context
        self._is_watched_url = is_watched_url
        self._hide = context.secrets.hide
        self._transport = Transport(context)
        self._pacer = pacing.Pacer()
        self._plan: _Plan | None = None
        # How far the latest fetch got, for the message of a time-out.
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
        ETAG_CACHE.drop(self)
        await self._transport.aclose()

    def _plan_for(self, spec: HttpSpec) -> _Plan:
        if self._plan is None or (self._plan.spec is not spec and self._plan.spec != spec):
            ETAG_CACHE.drop(self)
            request = first_request(spec, self._hide)
            self._plan = _Plan(spec, request, (spec.socket or request.url.host, request.url.port))
        return self._plan

    async def _follow(self, plan: _Plan) -> Reading:
        began, request = time.monotonic(), plan.request
        reading, response = await self._exchange(plan, request, began)
        if response is None:
            return reading
        redirects = Redirects(request)
        for _ in range(_MAX_REDIRECTS):
            try:
                following = redirects.next_request(request, response)
            except Unreadable as error:
                return replace(reading, failure=error.failure)
            request, where = following, f"redirected to {display_url(following.url)}"
            self.progress = (where,)
            reading, response = await self._exchange(plan, request, began)
            if response is None:
                if failure := reading.failure:
                    return replace(reading, failure=Failure(failure.cause, f"{where}: {failure.text}"))
                return reading
        endless = f"more than {_MAX_REDIRECTS} redirects, the last to {display_url(request.url)}"
        return replace(reading, failure=Failure(Cause.DOWN, endless))

    async def _exchange(
        self, plan: _Plan, request: httpx.Request, began: float
    ) -> tuple[Reading, httpx.Response | None]:
        """One request's reading, and its response too if that is a redirect to follow."""
        cached = ETAG_CACHE.get(self)
        cached = cached if cached and cached.url == request.url else None
        try:
            response = await self._transport.send(_conditional(request, cached) if cached else request, plan.spec)
        except Unreadable as error:
            return unreadable(error.failure), None
        status, headers = response.status_code, dict(response.headers.items())
        facts: dict[str, object] = {"headers": headers, **_certificate_facts(response)}
        content, error_body = None, b""
        try:
            if status in plan.spec.ok_codes:
                content = await self._content(plan, request, response, headers)
            else:
                error_body = await body.read_error_body(response, headers)
        except Unreadable as error:
            # The status is left out, or half a reply would satisfy `http.status == 200`.
            return unreadable(error.failure, **facts), None
        finally:
            await response.aclose()
        if cached and status == 304:
            headers.pop("content-length", None)
            status, headers, content = cached.status, {**cached.headers, **headers}, (cached.text, cached.decoding)
        facts = {"status": status, **facts, "headers": headers, "elapsed": round(time.monotonic() - began, 4)}
        has_quota = pacing.reports_rate_limit(headers)
        if content is None:
            failure, wait = self._status_failure(plan.server, status, headers, error_body)
            if self._is_watched_url:
                failure = advice.with_ok_codes_hint(self._context, failure, status, headers, error_body)
            summary = f"HTTP {status}"
            reading = Reading(facts=facts, failure=failure, retry_after=wait, has_quota=has_quota, summary=summary)
            return reading, response if response.has_redirect_location else None
        self._pacer.served(plan.server)
        warnings: tuple[str, ...] = ()
        if self._is_watched_url:
            warnings = advice.warnings(self._context, plan.request.url, request.url, status, headers)
        reading = Reading(
            text=content[0],
            decoding=content[1],
            facts=facts,
            retry_after=pacing.poll_interval(headers),
            has_quota=has_quota,
            summary=f"HTTP {status}",
            # `ok_codes` makes a 404 readable, and it still says that the thing is not there.
            absent=self._is_watched_url and _CAUSES.get(status) is Cause.MISSING,
            warnings=warnings,
        )
        return reading, None

    async def _content(
        self, plan: _Plan, request: httpx.Request, response: httpx.Response, headers: dict[str, str]
    ) -> tuple[str, Decoding]:
        """Read the body of a reply whose status is in `ok_codes`, and update the ETag cache."""
        ETAG_CACHE.drop(self)
        is_stream = self._is_watched_url and body.is_stream(headers)
        if is_stream and not self._context.needs_content:
            return "", Decoding()
        if is_stream:
            self.progress += (_STREAM_HINT,)
        text, decoding = await body.read_text(response, headers, request.method, self._context.encoding)
        if is_worth_caching(headers) and _may_be_conditional(request, plan.spec):
            ETAG_CACHE.put(self, CachedReply(request.url, response.status_code, headers, text, decoding))
        return text, decoding

    def _status_failure(
        self, server: pacing.Server, status: int, headers: dict[str, str], error_body: bytes
    ) -> tuple[Failure, float | None]:
        words = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
        if pacing.is_rate_limit(status, headers, error_body):
            words = words if status == 429 else f"HTTP {status}: rate limit"
            return Failure(Cause.THROTTLED, words), self._pacer.refused(server, status, headers)
        return Failure(_CAUSES.get(status, Cause.DOWN), words), pacing.retry_after(headers) if status == 503 else None


def _may_be_conditional(request: httpx.Request, spec: HttpSpec) -> bool:
    """Whether to send `If-None-Match`. Not if the user makes the request conditional, or waits for a 304."""
    by_user = 304 in spec.ok_codes or "if-none-match" in request.headers or "if-modified-since" in request.headers
    return request.method == "GET" and not by_user


def _conditional(request: httpx.Request, cached: CachedReply) -> httpx.Request:
    headers = [*request.headers.raw, (b"If-None-Match", cached.headers["etag"].encode())]
    return httpx.Request(request.method, request.url, headers=headers, content=request.content)


def _certificate_facts(response: httpx.Response) -> dict[str, float]:
    expiry = response.extensions["certificate_expiry"]
    return {} if expiry is None else {"cert_days": tls.days_until(expiry)}
