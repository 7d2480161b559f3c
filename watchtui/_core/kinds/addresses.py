"""Hosts and ports, as the network kinds take them."""

import re
from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.kinds.shared import literal
from watchtui._core.parsing.fields import whole
from watchtui._core.text.lazy_regex import lazy_regex

_IPV6 = r"[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*(?:%[\w.-]+)?"
_NAME = r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?"
_ADDRESS = lazy_regex(rf"(?:\[(?P<ipv6>{_IPV6})\]|(?P<name>{_NAME}))(?::(?P<port>[0-9]+))?|(?P<bare_ipv6>{_IPV6})")
_LOOPBACK = lazy_regex(r"(?:[\w.-]+\.)?localhost\.?|127(?:\.[0-9]{1,3}){3}|0\.0\.0\.0|::1?", re.IGNORECASE)
_MAX_CHARACTERS = 1000


class Address(NamedTuple):
    """A host and a port."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def split_scheme(node: object, *schemes: str) -> tuple[str | None, str]:
    """The scheme in lower case, if there is one, and the rest. No refusal quotes the text: it may hold a password."""
    typed = literal(node)
    if len(typed) > _MAX_CHARACTERS:
        raise Refusal(f"is longer than {_MAX_CHARACTERS} characters")
    if re.search(r"\{(env|secret)\.", typed):
        raise Refusal("{env.NAME} and {secret.NAME} are not filled in here; write the host itself")
    if "@" in typed:
        raise Refusal("takes no user or password; leave out the @ and what stands before it")
    scheme, separated, rest = typed.partition("://")
    if not separated:
        return None, typed
    if scheme.lower() not in schemes:
        raise Refusal("write it with no scheme" + "".join(f", or with {name}://" for name in schemes))
    return scheme.lower(), rest


def is_loopback(host: str) -> bool:
    """Going by its spelling alone, since a lookup may hang."""
    return bool(_LOOPBACK.fullmatch(host))


def split_port(typed: str) -> tuple[str, int | None]:
    """The host, and the port if there is one."""
    if not (found := _ADDRESS.fullmatch(typed)):
        raise Refusal("the host or port is not valid; write a name or an IP address, with [ ] around an IPv6 one")
    port = whole(found["port"], 1, 65535) if found["port"] else None
    return found["ipv6"] or found["name"] or found["bare_ipv6"], port


def address(typed: str, default_port: int | None) -> Address:
    host, port = split_port(typed)
    if (port := port or default_port) is None:
        raise Refusal("the port is missing; write host:port")
    return Address(host, port)
