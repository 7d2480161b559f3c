"""The `tcp` kind of target: a port, or a Unix socket."""

import re
from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.shared import socket_path
from watchtui._core.parsing.fields import whole, word
from watchtui._core.text.lazy_regex import lazy_regex

MYSQL_PORT, POSTGRES_PORT, REDIS_PORT = 3306, 5432, 6379

_SHORT_FORM = lazy_regex(r"(tcp://|unix:/).*|(?!pid:)(\[[^\s\]]+\]|[^\s:/]*):[0-9]+", re.IGNORECASE)


class TcpSpec(NamedTuple):
    """A host and a port, or else the path of a Unix socket."""

    host: str = ""
    port: int = 0
    socket: str | None = None


def _address(node: object) -> TcpSpec:
    if (typed := word(node)).lower().startswith(("unix:/", "/")):
        return TcpSpec(socket=socket_path(node))
    typed = re.sub(r"(?i)^tcp://(.*?)/?$", r"\1", typed)
    if not (address := re.fullmatch(r"(?:\[([^\s\[\]]+)\]|([^\s:/\[\]]+)):([0-9]+)", typed)):
        raise Refusal("write host:port, or [::1]:port for an IPv6 address (in quotes in YAML), or unix:///PATH")
    return TcpSpec(address[1] or address[2], whole(address[3], 1, 65535))


def _describe(spec: TcpSpec) -> str:
    return spec.socket or (f"[{spec.host}]:{spec.port}" if ":" in spec.host else f"{spec.host}:{spec.port}")


KIND = Kind(
    name="tcp",
    noun="a port",
    metavar="HOST:PORT",
    help="Watch a port, or unix:///PATH.",
    example="web:8080",
    spec=TcpSpec,
    parse=lambda fields: fields.need("address", _address),
    describe=_describe,
    reader="watchtui._targets.tcp:TcpTarget",
    host=lambda spec: "localhost" if spec.socket else spec.host,
    main_key="address",
    facts=("closed",),
    until="ready()",
    # MySQL blocks a host after 100 connections in a row that did not log in.
    punishes_polls=lambda spec: spec.port == MYSQL_PORT,
    recognises=_SHORT_FORM.fullmatch,
    normalise=lambda typed: "localhost:" + typed.removeprefix(":") if re.fullmatch(r":?[0-9]+", typed) else typed,
)
