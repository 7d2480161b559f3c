"""Which redirects are followed. httpx builds the next request and keeps the cookies."""

import logging

import httpx

from watchtui._core.reading import Cause
from watchtui._targets.failures import Unreadable
from watchtui._targets.http.request import display_url, parse_url

# httpx's client logs each URL whole, and a URL may hold a secret.
logging.getLogger("httpx").setLevel(logging.WARNING)


class Redirects:
    """One poll's chain of redirects. It is made at the first, so a poll without one pays nothing."""

    def __init__(self, first: httpx.Request) -> None:
        self._jar = httpx.Cookies()
        self._user_cookies = [pair.strip() for pair in first.headers.get("cookie", "").split(";") if pair.strip()]

    def next_request(self, request: httpx.Request, response: httpx.Response) -> httpx.Request:
        """Raises Unreadable for a redirect that is not to be followed."""
        url = _allowed_location(request, response)
        following = _build_request(request, response.status_code, url.copy_with(userinfo=b""))
        following.headers.encoding = "utf-8"
        # httpx drops the credentials for another port. The host is always the same here, so they go along.
        if "authorization" in request.headers:
            following.headers["Authorization"] = request.headers["authorization"]
        if following.method != request.method:
            following.headers.pop("content-type", None)
        response.request = request
        self._jar.extract_cookies(response)
        self._jar.set_cookie_header(following)
        self._add_user_cookies(following.headers)
        return following

    def _add_user_cookies(self, headers: httpx.Headers) -> None:
        """Add the cookies from the watch's `headers`, except those that the server has replaced."""
        sent = headers["cookie"].split("; ") if "cookie" in headers else []
        replaced = {pair.partition("=")[0] for pair in sent}
        if pairs := sent + [pair for pair in self._user_cookies if pair.partition("=")[0] not in replaced]:
            headers["Cookie"] = "; ".join(pairs)


def _allowed_location(request: httpx.Request, response: httpx.Response) -> httpx.URL:
    url = parse_url(response.headers["location"], request.url)
    if url is None:
        raise Unreadable(Cause.DENIED, "redirected to something that is not a web address")
    if url.host != request.url.host or url.scheme not in (request.url.scheme, "https"):
        why = "another host" if url.host != request.url.host else "which is not https"
        raise Unreadable(Cause.DENIED, f"redirected to {display_url(url)}, {why}")
    return url


def _build_request(request: httpx.Request, status: int, url: httpx.URL) -> httpx.Request:
    """Only an httpx client builds `next_request`, so the redirect is replayed to one. Nothing is sent."""
    if status == 302 and request.method != "POST":
        status = 307  # httpx would turn a PUT or a DELETE into a GET, which succeeds without doing the work
    replay = httpx.MockTransport(lambda _: httpx.Response(status, headers={"Location": str(url)}))
    following = httpx.Client(transport=replay, trust_env=False).send(request).next_request
    assert following is not None
    following.read()
    return following
