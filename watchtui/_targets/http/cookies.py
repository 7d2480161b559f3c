"""The cookies that one poll's redirects set. The next poll starts without them."""

import httpx


class RedirectCookies:
    """Made at a poll's first redirect, so that a poll without one pays nothing."""

    def __init__(self, first: httpx.Request) -> None:
        self._jar = httpx.Cookies()
        self._users_own = [pair.strip() for pair in first.headers.get("cookie", "").split(";") if pair.strip()]

    def carry(self, asked: httpx.Request, redirect: httpx.Response, following: httpx.Request) -> None:
        """Take the cookies of `redirect`, and give `following` those that apply to it."""
        redirect.request = asked
        self._jar.extract_cookies(redirect)
        following.headers.pop("cookie", None)  # the jar adds nothing to a request that has the header
        self._jar.set_cookie_header(following)
        # The user's own go along too, but for those that the server has just renewed.
        sent = following.headers["cookie"].split("; ") if "cookie" in following.headers else []
        renewed = {pair.partition("=")[0] for pair in sent}
        if pairs := sent + [pair for pair in self._users_own if pair.partition("=")[0] not in renewed]:
            following.headers["Cookie"] = "; ".join(pairs)
