"""The `tcp` kind of target: a port."""

import re
from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.kinds.kind import Kind
from watchtui._core.parsing.fields import whole, word


class TcpSpec(NamedTuple):
    """A host and a port."""

    host: str
    port: int


def _address(node: object) -> TcpSpec:
    if not (address := re.fullmatch(r"(?:\[([^\s\[\]]+)\]|([^\s:/\[\]]+)):([0-9]+)", word(node))):
        raise Refusal("write host:port, or [::1]:port for an IPv6 address (in quotes in YAML)")
    return TcpSpec(address[1] or address[2], whole(address[3], 1, 65535))


KIND = Kind(
    name="tcp",
    noun="a port",
    metavar="HOST:PORT",
    help="Watch a port.",
    example="web:8080",
    spec=TcpSpec,
    parse=lambda fields: fields.need("address", _address),
    describe=lambda spec: f"[{spec.host}]:{spec.port}" if ":" in spec.host else f"{spec.host}:{spec.port}",
    reader="watchtui._targets.tcp:TcpTarget",
    main_key="address",
    facts=("closed",),
    until="reachable",
    recognises=lambda typed: re.fullmatch(r"(?!(?i:pid):)(\[[^\s\]]+\]|[^\s:/]*):[0-9]+", typed),
    normalise=lambda typed: "localhost:" + typed.removeprefix(":") if re.fullmatch(r":?[0-9]+", typed) else typed,
)
