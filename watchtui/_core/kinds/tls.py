"""The `tls` kind of target: the certificate that a server presents."""

import re
from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.kinds.addresses import Address, address, split_port, split_scheme
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.shared import VERIFY, verification
from watchtui._core.parsing.fields import Fields
from watchtui._core.parsing.option import Option


class TlsSpec(NamedTuple):
    """A server, and what its certificate is checked against."""

    address: Address
    # The name to ask for and to check. None means the address's host.
    server_name: str | None = None
    # True, False or the path of a CA file.
    verify: bool | str = True


def _parse(fields: Fields) -> TlsSpec:
    return TlsSpec(
        fields.need("address", _address),
        fields.get("server_name", _server_name),
        fields.get("verify", verification, True),
    )


def _address(node: object) -> Address:
    # A site's certificate is the same on every page, so a pasted URL's path doesn't matter.
    return address(re.split(r"[/?#]", split_scheme(node, "tls", "https")[1])[0], 443)


def _server_name(node: object) -> str:
    host, port = split_port(split_scheme(node)[1])
    if port:
        raise Refusal("is a name without a port")
    return host


KIND = Kind(
    name="tls",
    noun="a certificate",
    metavar="HOST[:PORT]",
    help="Watch a server's TLS certificate.",
    example="tls://ldap.example.com:636",
    spec=TlsSpec,
    parse=_parse,
    describe=lambda spec: f"{spec.server_name} at {spec.address}" if spec.server_name else str(spec.address),
    reader="watchtui._targets.deferred:tls",
    host=lambda spec: spec.address.host,
    main_key="address",
    options=(Option("server_name", "NAME", "The name that the certificate must have.", placeholder="the host"), VERIFY),
    facts=("valid", "cert_days", "serial", "issuer", "names"),
    until="tls.valid",
    every=5,
    recognises=lambda typed: typed.lower().startswith("tls://"),
)
