"""The `grpc` kind of target: a server's standard health check."""

from typing import NamedTuple
from urllib.parse import unquote

from watchtui._core.errors import Refusal
from watchtui._core.kinds.addresses import Address, address, split_scheme
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.shared import VERIFY, literal, verification
from watchtui._core.parsing.fields import Fields
from watchtui._core.parsing.option import Option


class GrpcSpec(NamedTuple):
    """A server, and the service whose health is asked for."""

    address: Address
    # Empty for the server as a whole.
    service: str = ""
    tls: bool = False
    # True, False or the path of a CA file.
    verify: bool | str = True


def _parse(fields: Fields) -> GrpcSpec:
    scheme, server, url_service = fields.need("address", _url)
    # gRPC's own tools write the whole server as "".
    service = fields.get("service", lambda node: node and literal(node), url_service)
    if url_service and service != url_service:
        raise fields.refusal("differs from the one in the URL; give it once", "service")
    verify = fields.get("verify", verification, True)
    if scheme != "grpcs" and "verify" in fields and verify:
        raise fields.refusal("needs TLS; write the address as grpcs://host:port", "verify")
    return GrpcSpec(server, str(service or ""), scheme == "grpcs", verify)


def _url(node: object) -> tuple[str | None, Address, str]:
    scheme, rest = split_scheme(node, "grpc", "grpcs")
    if "?" in rest:
        raise Refusal("takes nothing after a ?; write grpc://host:port/SERVICE")
    server, _, service = rest.partition("/")
    return scheme, address(server, 443 if scheme == "grpcs" else None), unquote(service.removesuffix("/"))


KIND = Kind(
    name="grpc",
    noun="a gRPC service",
    metavar="HOST:PORT",
    help="Watch a gRPC server's health check.",
    example="grpc://api:50051/shop.Orders",
    spec=GrpcSpec,
    parse=_parse,
    describe=lambda spec: f"{spec.address}/{spec.service}".removesuffix("/"),
    reader="watchtui._targets.deferred:grpc",
    host=lambda spec: spec.address.host,
    main_key="address",
    options=(Option("service", "NAME", "The gRPC service to ask about.", placeholder="the whole server"), VERIFY),
    until='status == "SERVING"',
    recognises=lambda typed: typed.lower().startswith(("grpc://", "grpcs://")),
)
