"""The `ping` kind of target: a host that answers ICMP echo requests."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.kinds.addresses import split_port, split_scheme
from watchtui._core.kinds.kind import Kind


class PingSpec(NamedTuple):
    """A name or an IP address."""

    host: str


def _host(node: object) -> PingSpec:
    host, port = split_port(split_scheme(node, "ping")[1].removesuffix("/"))
    if port:
        raise Refusal("a ping has no port; leave it out, or watch the port with tcp")
    return PingSpec(host)


def _refusals(spec: PingSpec, keys: Mapping[str, object]) -> Iterator[str]:
    if re.search(r"\bgone\s*\(", str([keys.get(key) for key in ("until", "fail_when", "stages")])):
        yield "a host that is silent may still be there, so gone() is never true of a ping; write not reachable"


KIND = Kind(
    name="ping",
    noun="a host",
    metavar="HOST",
    help="Watch a host answer pings.",
    example="ping://10.0.0.7",
    spec=PingSpec,
    parse=lambda fields: fields.need("host", _host),
    describe=lambda spec: spec.host,
    reader="watchtui._targets.deferred:ping",
    host=lambda spec: spec.host,
    main_key="host",
    facts=("ms",),
    until="reachable",
    refusals=_refusals,
    recognises=lambda typed: typed.lower().startswith("ping://"),
)
