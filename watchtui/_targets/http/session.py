"""One watch's exchanges with a server, as readings. Connectors' HTTP tools use it too."""

import time
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from watchtui._core.kinds.http import HttpSpec
from watchtui._core.reading import Cause, Decoding, Failure, Reading
from watchtui._targets.failures import OVER_THE_LIMIT, Unreadable, unreadable
from watchtui._targets.http import body, pacing, tls
from watchtui._targets.http.etags import ETAG_CACHE, CachedReply, is_worth_caching
from watchtui._targets.http.readiness import readiness, with_ok_codes_hint
from watchtui._targets.http.request import HttpRequest, HttpResponse, first_request, headers_of
from watchtui._targets.http.transport import Transport
from watchtui._targets.target import Context

_MAX_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
# Some development servers answer 404 unless HTML is accepted by name.
_ACCEPT_HTML_TOO = "*/*, text/html;q=0.1"
_CAUSES = {401: Cause.DENIED, 403: Cause.DENIED, 404: Cause.MISSING, 407: Cause.UNPREPARED, 410: Cause.MISSING}
_TOO_LARGE = f"the reply is {OVER_THE_LIMIT}; `method: HEAD` asks only whether it is there"
_STREAM_HINT = (
    "the reply is a stream, which has no `text` until it ends; a condition on `http.status` alone doesn't wait for that"
)


class _Plan(NamedTuple):
    """A spec's request, reused between polls because building it costs about as much as sending it."""

    spec: HttpSpec
    request: HttpRequest
    server: pacing.Server


class Session:
    """A watch's HTTP client: one connection, and one fetch at a time."""

    def __init__(self, context: Context, *, is_watched_url: bool = False) -> None:
        """`is_watched_url` is false for a tool, which reads the body itself and has no `ok_codes` key."""
        self._context = context
        self._is_watched_url = is_watched_url
        self._needs_only_readiness = is_watched_url and "ready" in context.names and not context.needs_content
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
            only_ready = self._needs_only_readiness or (self._is_watched_url and self._context.has_default_until)
            request = first_request(spec, self._hide, _ACCEPT_HTML_TOO if only_ready else "*/*")
            self._plan = _Plan(spec, request, (spec.socket or request.url.host, request.url.port))
        return self._plan

    async def _follow(self, plan: _Plan) -> Reading:
        began, request = time.monotonic(), plan.request
        reading, response = await self._exchange(plan, request, began)
        if response is None:
            return reading
        from watchtui._targets.http.redirects import Redirects

        redirects = Redirects(request)
        for _ in range(_MAX_REDIRECTS):
            try:
                following = redirects.next_request(request, response, headers_of(response.fields)["location"])
            except Unreadable as error:
                return replace(reading, failure=error.failure)
            request, where = following, f"redirected to {following.url.shown}"
            self.progress = (where,)
            reading, response = await self._exchange(plan, request, began)
            if response is None:
                if failure := reading.failure:
                    failure = failure._replace(text=f"{where}: {failure.text}", refused=False)
                    return replace(reading, failure=failure)
                return reading
        endless = f"more than {_MAX_REDIRECTS} redirects, the last to {request.url.shown}"
        return replace(reading, failure=Failure(Cause.DOWN, endless, answered=True))

    async def _exchange(self, plan: _Plan, request: HttpRequest, began: float) -> tuple[Reading, HttpResponse | None]:
        """One request's reading, and its response too if that is a redirect to follow."""
        cached = ETAG_CACHE.get(self)
        cached = cached if cached and cached.url == request.url else None
        try:
            response = await self._transport.send(_conditional(request, cached) if cached else request, plan.spec)
        except Unreadable as error:
            return unreadable(error.failure), None
        status, headers = response.status, headers_of(response.fields)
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
            await response.body.aclose()
        if cached and status == 304:
            headers.pop("content-length", None)
            status, headers, content = cached.status, {**cached.headers, **headers}, (cached.text, cached.decoding)
        facts = {"status": status, **facts, "headers": headers, "elapsed": round(time.monotonic() - began, 4)}
        has_quota = pacing.reports_rate_limit(headers)
        if content is None:
            failure, wait = self._status_failure(plan.server, status, headers, error_body)
            if self._is_watched_url:
                failure = with_ok_codes_hint(self._context, failure, status, headers, error_body)
            summary = f"HTTP {status}"
            reading = Reading(facts=facts, failure=failure, retry_after=wait, has_quota=has_quota, summary=summary)
            is_awaited = self._is_watched_url and status in self._context.statuses
            return reading, response if status in _REDIRECTS and "location" in headers and not is_awaited else None
        self._pacer.served(plan.server)
        not_ready, doubt, warnings = (
            readiness(self._context, plan.spec.ok_codes, plan.request.url, request.url, status, headers, content[0])
            if self._is_watched_url
            else (None, None, ())
        )
        reading = Reading(
            text=content[0],
            decoding=content[1],
            facts=facts,
            retry_after=pacing.poll_interval(headers),
            has_quota=has_quota,
            summary=f"HTTP {status}",
            # `ok_codes` makes a 404 readable, and it still says that the thing is not there.
            absent=self._is_watched_url and _CAUSES.get(status) is Cause.MISSING,
            not_ready=not_ready,
            doubt=doubt,
            warnings=warnings,
        )
        return reading, None

    async def _content(
        self, plan: _Plan, request: HttpRequest, response: HttpResponse, headers: dict[str, str]
    ) -> tuple[str, Decoding]:
        """Read the body of a reply whose status is in `ok_codes`, and update the ETag cache."""
        ETAG_CACHE.drop(self)
        is_stream = self._is_watched_url and body.is_stream(headers)
        if is_stream and not self._context.needs_content:
            return "", Decoding()
        if is_stream:
            self.progress += (_STREAM_HINT,)
        content = await body.read_text(response, headers, request.method, self._context.encoding)
        if content is None and self._needs_only_readiness:
            return "", Decoding()
        if content is None:
            raise Unreadable(Cause.DENIED, _TOO_LARGE)
        text, decoding = content
        if is_worth_caching(headers) and _may_be_conditional(request, plan.spec):
            ETAG_CACHE.put(self, CachedReply(request.url, response.status, headers, text, decoding))
        return text, decoding

    def _status_failure(
        self, server: pacing.Server, status: int, headers: dict[str, str], error_body: bytes
    ) -> tuple[Failure, float | None]:
        if pacing.is_rate_limit(status, headers, error_body):
            words = status_failure(status).text if status == 429 else f"HTTP {status}: rate limit"
            return Failure(Cause.THROTTLED, words, answered=True), self._pacer.refused(server, status, headers)
        return status_failure(status), pacing.retry_after(headers) if status == 503 else None


@cache
def status_failure(status: int) -> Failure:
    """Why a reply with this status is unreadable. Only a 5xx, a 404 and a 410 show that the target is not there."""
    from http import HTTPStatus

    try:
        words = f"HTTP {status} {HTTPStatus(status).phrase}"
    except ValueError:
        words = f"HTTP {status}"
    cause = _CAUSES.get(status, Cause.DOWN)
    return Failure(cause, words, answered=status < 500 and cause is not Cause.MISSING)


def _may_be_conditional(request: HttpRequest, spec: HttpSpec) -> bool:
    """Whether to send `If-None-Match`. Not if the user makes the request conditional, or waits for a 304."""
    by_user = 304 in spec.ok_codes or request.header(b"if-none-match") or request.header(b"if-modified-since")
    return request.method == "GET" and not by_user


def _conditional(request: HttpRequest, cached: CachedReply) -> HttpRequest:
    return request._replace(fields=[*request.fields, (b"If-None-Match", cached.headers["etag"].encode())])


def _certificate_facts(response: HttpResponse) -> dict[str, float]:
    expiry = response.certificate_expiry
    return {} if expiry is None else {"cert_days": tls.days_until(expiry)}
