"""One watch's exchanges with a server, as readings. Connectors' HTTP tools use it too."""

import math
import time
from dataclasses import dataclass

import httpx

from watchtui._core.reading import Cause, Failure, Reading
from watchtui._core.specs import HttpSpec
from watchtui._targets.failures import Unreadable, unreadable
from watchtui._targets.http import body, pacing
from watchtui._targets.http.etags import SHELF, Kept
from watchtui._targets.http.request import REDIRECTS, first_request, redirected
from watchtui._targets.http.transport import Transport
from watchtui._targets.target import Context

_MAX_REDIRECTS = 10
_CAUSES = {401: Cause.DENIED, 403: Cause.DENIED, 404: Cause.MISSING, 407: Cause.UNPREPARED, 410: Cause.MISSING}


@dataclass(frozen=True, slots=True)
class _Plan:
    """Kept from poll to poll: building a request costs about as much as sending it."""

    spec: HttpSpec
    request: httpx.Request
    server: pacing.Server


class Session:
    """Holds one connection, and makes one fetch at a time."""

    def __init__(self, context: Context) -> None:
        self._hide = context.secrets.hide
        self._transport = Transport(context)
        self._pacer = pacing.Pacer()
        self._plan: _Plan | None = None

    async def fetch(self, spec: HttpSpec) -> Reading:
        """Send `spec` as it is: nothing in it is filled in."""
        facts: dict[str, object] = {}
        try:
            plan = self._plan_for(spec)
            if wait := self._pacer.held_back(plan.server):
                failure = Failure(Cause.THROTTLED, f"waiting out the rate limit of {plan.request.url.host}")
                return Reading(failure=failure, retry_after=wait)
            return await self._follow(plan, facts)
        except Unreadable as error:
            if facts.get("status") in spec.ok_codes:
                del facts["status"]  # or half a reply would satisfy `http.status == 200`
            return unreadable(error.failure, **facts)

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

    async def _follow(self, plan: _Plan, facts: dict[str, object]) -> Reading:
        began, request = time.monotonic(), plan.request
        for _ in range(_MAX_REDIRECTS + 1):
            facts.clear()
            kept = SHELF.get(self)
            kept = kept if kept and kept.url == request.url else None
            response = await self._transport.handle_async_request(_unless(request, kept) if kept else request)
            try:
                status, headers = response.status_code, dict(response.headers.items())
                facts.update(status=status, headers=headers, **_certificate_facts(response))
                text, glimpse = None, b""
                if status in plan.spec.ok_codes:
                    text = await body.read_text(response, headers, request.method)
                    if "etag" in headers and _may_ask_for_changes(request, plan.spec):
                        SHELF.put(self, Kept(request.url, status, headers, text))
                    elif kept:
                        SHELF.drop(self)
                else:
                    glimpse = await body.glance(response, headers)
            finally:
                await response.aclose()
            facts["elapsed"] = round(time.monotonic() - began, 4)
            if kept and status == 304:
                headers.pop("content-length", None)
                text, headers = kept.text, {**kept.headers, **headers}
                facts.update(status=kept.status, headers=headers)
            if text is not None:
                self._pacer.served(plan.server)
                return Reading(text=text, facts=facts, retry_after=pacing.poll_interval(headers))
            if status not in REDIRECTS or "location" not in headers:
                failure, wait = self._refusal(plan.server, status, headers, glimpse)
                return Reading(facts=facts, failure=failure, retry_after=wait)
            request = redirected(request, status, headers["location"])
        raise Unreadable(Cause.DOWN, f"more than {_MAX_REDIRECTS} redirects")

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
