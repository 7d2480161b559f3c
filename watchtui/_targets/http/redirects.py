"""Which redirects are followed. httpx keeps the cookies."""

import httpx

from watchtui._core.reading import Cause
from watchtui._targets.failures import Unreadable
from watchtui._targets.http.request import HttpRequest, HttpResponse, Url, parse_url


class Redirects:
    """One poll's chain of redirects. It is made at the first, so a poll without one pays nothing."""

    def __init__(self, first: HttpRequest) -> None:
        self._jar = httpx.Cookies()
        cookies = (first.header(b"cookie") or "").split(";")
        self._user_cookies = [pair.strip() for pair in cookies if pair.strip()]

    def next_request(self, request: HttpRequest, response: HttpResponse, location: str) -> HttpRequest:
        """Raises Unreadable for a redirect that is not to be followed."""
        url = _allowed_location(request.url, location)._replace(login=None)
        # A browser would turn a PUT or a DELETE into a GET after a 302 too, which succeeds without doing the work.
        becomes_get = (response.status == 303 and request.method != "HEAD") or (
            response.status in (301, 302) and request.method == "POST"
        )
        # The host is always the same, so the credentials go along.
        dropped = (b"cookie", b"content-type", b"content-length") if becomes_get else (b"cookie",)
        headers = httpx.Headers([each for each in request.fields if each[0].lower() not in dropped], encoding="utf-8")
        if url[:3] != request.url[:3]:
            headers["Host"] = url.netloc
        asked = httpx.Request(request.method, request.url.text)
        cookies = [each for each in response.fields if each[0].lower() == b"set-cookie"]
        self._jar.extract_cookies(httpx.Response(response.status, headers=cookies, request=asked))
        following = httpx.Request("GET", url.text, headers=headers)
        following.headers.encoding = "utf-8"
        self._jar.set_cookie_header(following)
        self._add_user_cookies(following.headers)
        if becomes_get:
            return HttpRequest("GET", url, following.headers.raw)
        return HttpRequest(request.method, url, following.headers.raw, request.content)

    def _add_user_cookies(self, headers: httpx.Headers) -> None:
        """Add the cookies from the watch's `headers`, except those that the server has replaced."""
        sent = headers["cookie"].split("; ") if "cookie" in headers else []
        replaced = {pair.partition("=")[0] for pair in sent}
        if pairs := sent + [pair for pair in self._user_cookies if pair.partition("=")[0] not in replaced]:
            headers["Cookie"] = "; ".join(pairs)


def _allowed_location(asked: Url, location: str) -> Url:
    url = parse_url(location, asked)
    if url is None:
        raise Unreadable(Cause.DENIED, "redirected to something that is not a web address")
    if url.host != asked.host or url.scheme not in (asked.scheme, "https"):
        why = "another host" if url.host != asked.host else "which is not https"
        raise Unreadable(Cause.DENIED, f"redirected to {url.shown}, {why}")
    return url
