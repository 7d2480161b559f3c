"""A database's URL, or its `key=value` string, as people paste it."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from watchtui._core.errors import Refusal, unknown
from watchtui._core.kinds.shared import literal
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.templates import TOKEN

# By libpq's names: host, port, user, password, dbname, and the options. Several hosts or ports are joined by commas.
Settings = dict[str, str]

# With JDBC's prefix, or SQLAlchemy's name of a driver.
_SCHEME = r"(?P<jdbc>jdbc:)?(?P<scheme>postgres(?:ql)?|mysql|mariadb|rediss?|valkeys?)(?:\+\w{1,20})?://"
_OPTIONS = r"\?[A-Za-z_-]{2,40}="
# The login ends at the last @ before the options, so a password may hold / # @ : ? and spaces without escapes.
_LOGIN = rf"(?:(?P<user>[^:/?\[\s]*)(?::(?P<password>(?:(?!{_OPTIONS}).)*))?@)?"
_URL = lazy_regex(rf"\s*{_SCHEME}{_LOGIN}(?P<hosts>[^/?@\s]*)(?:/(?P<dbname>[^?\n]*))?(?:\?(?P<options>.*))?\Z", re.I)
_HOST = lazy_regex(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^:\[\]]*))(?::(?P<port>[^:]*))?")
_PAIR = lazy_regex(r"\s*+(\w++)\s*+=\s*+(?:'((?:[^'\\]|\\.)*+)'|(?!')((?:[^\s\\]|\\.)*+))")
_PASSWORD_OPTION = lazy_regex(r"[?&](?:ssl_?)?password=([^&\s\"']+)", re.IGNORECASE)
_URL_WITH_OPTIONS = lazy_regex(rf"{_SCHEME}\S+", re.IGNORECASE)
_REFERENCE = lazy_regex(r"\{(env|secret|hidden)\.[^{}\s]+\}")
_IDENTIFYING_KEYS = {"host", "hostaddr", "dbname", "user", "service", "port"}


class Syntax(NamedTuple):
    """What the connection strings of one kind of database may hold."""

    schemes: tuple[str, ...]
    # Each option, with the values that it may have. Empty allows any.
    options: Mapping[str, Collection[str]]
    # Other programs' names for these options.
    aliases: Mapping[str, str]
    # Options that only tune another program's client.
    ignored: Collection[str]
    takes_pairs: bool = False
    # Why a protection that these settings ask for can't be given, if it can't.
    unenforceable: Callable[[Settings], str | None] = lambda settings: None

    def recognises(self, typed: str) -> bool:
        if scheme := re.match(_SCHEME, typed, re.IGNORECASE):
            return scheme["scheme"].lower() in self.schemes
        return self.takes_pairs and any(pair[1] == "dbname" for pair in _pairs(typed))

    def with_scheme(self, typed: str) -> str:
        complete = "://" in typed or _REFERENCE.fullmatch(typed) or (self.takes_pairs and _pairs(typed))
        return typed if complete else f"{self.schemes[0]}://{typed}"

    def read(self, node: object) -> str:
        """The `url` of a definition. One that is a single reference is checked when it is filled in."""
        url = self.with_scheme(typed := literal(node))
        # Without its scheme, the password would not be known for one, and would be stored.
        if url != typed and re.search(r":.*@|password=", typed):
            raise Refusal(f"a URL with a password must begin with {self.schemes[0]}://")
        if not is_reference(url):
            self.parse(url)
        return url

    def parse(self, text: str) -> Settings:
        """No refusal quotes a value, since a mistyped password can land anywhere in the text."""
        if self.takes_pairs and (pairs := _pairs(text)):
            given = {pair[1]: re.sub(r"\\(.)", r"\1", pair[2] or pair[3] or "") for pair in pairs}
        else:
            given = self._from_url(text)
        settings = {self.aliases.get(key, key): value for key, value in given.items() if value}
        known = {"scheme", "jdbc", "host", "port", "user", "password", "dbname", *self.options}
        for key in settings.keys() - known - set(self.ignored):
            raise Refusal(unknown("connection option", key, sorted(known - {"scheme", "jdbc"})))
        self.check(settings)
        return {key: value for key, value in settings.items() if key in known}

    def check(self, settings: Settings) -> None:
        for key, value in settings.items():
            if "\0" in value:
                raise Refusal(f"the {key} can't hold a NUL character")
            if TOKEN.search(value):
                continue
            if (allowed := self.options.get(key)) and value.lower() not in allowed:
                raise Refusal(f"{key} must be one of: {', '.join(allowed)}")
            if key == "port" and not all(_is_port(port) for port in value.split(",") if port):
                raise Refusal("the port is not a number from 1 to 65535; in a password, write ? as %3F")
            if key == "connect_timeout" and not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value):
                raise Refusal("connect_timeout must be a number of seconds")

    def refusals(self, url: str) -> list[str]:
        """As `Kind.refusals` gives them. What is filled in later, or comes from the environment, is checked then."""
        problem = None if is_reference(url) else self.unenforceable(self.parse(url))
        return [problem] if problem else []

    def describe(self, url: str) -> str:
        """The server and the database, without the login."""
        if is_reference(url):
            return url
        settings = self.parse(url)
        server = settings.get("host") or settings.get("service") or "localhost"
        server = f"[{server}]" if ":" in server else server
        port = f":{settings['port']}" if settings.get("port", "").strip(",") else ""
        return server + port + (f"/{settings['dbname']}" if "dbname" in settings else "")

    def host(self, url: str) -> str:
        """As `Kind.host` gives it. A URL that names none leaves it to the environment."""
        settings = {} if is_reference(url) else self.parse(url)
        host = settings.get("socket") or settings.get("hostaddr") or settings.get("host", "")
        return "localhost" if host.startswith("/") else host

    def _from_url(self, text: str) -> Settings:
        url = _URL.match(text)
        if not url or url["scheme"].lower() not in self.schemes:
            raise Refusal(f"expected a URL such as {self.schemes[0]}://user:password@host:port/database")
        hosts = [found for host in url["hosts"].split(",") if (found := _HOST.fullmatch(host))]
        if len(hosts) <= url["hosts"].count(","):
            raise Refusal("the URL's host or port is not valid; an IPv6 address goes in brackets")
        if len(hosts) > 1 and not self.takes_pairs:
            raise Refusal("give one host")
        settings = {
            "scheme": url["scheme"].lower(),
            "jdbc": url["jdbc"] or "",
            "host": ",".join(host["ipv6"] or host["name"] for host in hosts),
            "port": ",".join(host["port"] or "" for host in hosts),
            **{key: url[key] or "" for key in ("user", "password", "dbname")},
        }
        for option in filter(None, (url["options"] or "").split("&")):
            key, equals, value = option.partition("=")
            if not equals or not re.fullmatch(r"[\w.-]+", key):
                raise Refusal("the URL's options are written ?name=value&name=value")
            settings[key] = value
        return {key: unquote(value) for key, value in settings.items()}


def is_reference(url: str) -> bool:
    return bool(_REFERENCE.fullmatch(url))


def passwords_in(text: str) -> Iterator[tuple[int, int]]:
    """Where passwords stand in the ways that only a connection string has."""
    url = _URL.match(text) if "://" in text and ("@" in text or "password" in text) else None
    if url and url["password"]:
        yield url.span("password")
    if "password" not in text:
        return
    if url and url["options"]:
        for option in re.finditer(r"[?&](?:ssl_?)?password=([^&]+)", text):
            yield option.span(1)
    for found in _URL_WITH_OPTIONS.finditer(text):
        yield from (option.span(1) for option in _PASSWORD_OPTION.finditer(text, *found.span()))
    pairs = _pairs(text)
    if any(pair[1] in _IDENTIFYING_KEYS for pair in pairs):
        for pair in pairs:
            if pair[1] in ("password", "sslpassword") and (pair[2] or pair[3]):
                yield pair.span(2 if pair[2] else 3)


def _pairs(text: str) -> list[re.Match[str]]:
    """Empty unless the whole text is `key=value` pairs, on one line or a few."""
    pairs: list[re.Match[str]] = []
    while len(pairs) < 50 and (pair := _PAIR.match(text, pairs[-1].end() if pairs else 0)):
        pairs.append(pair)
    return pairs if pairs and not text[pairs[-1].end() :].strip() else []


def _is_port(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,5}", text)) and 0 < int(text) < 65536
