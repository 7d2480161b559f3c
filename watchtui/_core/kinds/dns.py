"""The `dns` kind of target: a name's records of one type."""

import ipaddress
import re
from typing import NamedTuple

from watchtui._core.errors import Refusal, unknown
from watchtui._core.kinds.addresses import Address, address, split_scheme
from watchtui._core.kinds.kind import Kind
from watchtui._core.parsing.fields import Fields, word
from watchtui._core.parsing.option import Option
from watchtui._core.text.lazy_regex import lazy_regex

_RECORDS = (
    *("A", "AAAA", "CAA", "CDNSKEY", "CDS", "CNAME", "DNAME", "DNSKEY", "DS", "HTTPS", "MX", "NAPTR", "NS", "PTR"),
    *("SOA", "SRV", "SSHFP", "SVCB", "TLSA", "TXT", "URI"),
)
_NAME = lazy_regex(r"(\*\.)?([\w-]{1,63}\.)*[\w-]{1,63}\.?")
_MAX_NAME_CHARACTERS = 253


class DnsSpec(NamedTuple):
    """A question, and whom to ask."""

    # A name, or an IP address for a reverse lookup.
    host: str
    record: str = "A"
    # None means this machine's resolvers.
    resolver: Address | None = None


def is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _parse(fields: Fields) -> DnsSpec:
    host, url_record, url_resolver = fields.need("host", _question)
    record, resolver = fields.get("record", _record, url_record), fields.get("resolver", _resolver, url_resolver)
    for key, in_url, given in (("record", url_record, record), ("resolver", url_resolver, resolver)):
        if in_url and in_url != given:
            raise fields.refusal("differs from the one in the URL; give it once", key)
    if is_ip_address(host) and record not in (None, "PTR"):
        raise fields.refusal("an IP address has only PTR records; to ask a resolver, write dns://RESOLVER/NAME", "host")
    return DnsSpec(host, record or ("PTR" if is_ip_address(host) else "A"), resolver)


def _question(node: object) -> tuple[str, str | None, Address | None]:
    """The name, and the record type and resolver if the URL gives them."""
    rest, _, query = split_scheme(node, "dns")[1].partition("?")
    resolver, _, host = rest.removesuffix("/").rpartition("/")
    if not (is_ip_address(host) or (_NAME.fullmatch(host) and len(host.rstrip(".")) <= _MAX_NAME_CHARACTERS)):
        raise Refusal("the name is not valid; write dns://NAME, or dns://RESOLVER/NAME?type=TXT")
    if query and not re.fullmatch(r"type=\w+", query, re.IGNORECASE):
        raise Refusal("only the record's type may follow the ?, as in ?type=TXT")
    return host, _record(query.partition("=")[2]) if query else None, _resolver(resolver) if resolver else None


def _record(node: object) -> str:
    if (record := word(node).upper()) not in _RECORDS:
        raise Refusal(unknown("record type", record, _RECORDS))
    return record


def _resolver(node: object) -> Address:
    # dig writes a resolver as @HOST.
    return address(split_scheme(word(node).removeprefix("@"))[1], 53)


KIND = Kind(
    name="dns",
    noun="a DNS record",
    metavar="NAME",
    help="Watch a name's DNS records.",
    example="dns://app.example.com",
    spec=DnsSpec,
    parse=_parse,
    describe=lambda spec: f"{spec.host} {spec.record}",
    reader="watchtui._targets.deferred:dns",
    host=lambda spec: spec.resolver.host if spec.resolver else "",
    main_key="host",
    options=(
        Option("record", "TYPE", "The type of DNS record (default A).", placeholder="A"),
        Option("resolver", "HOST[:PORT]", "The DNS server to ask.", placeholder="this machine's"),
    ),
    facts=("status", "ttl"),
    until="len(answers) > 0",
    every=5,
    recognises=lambda typed: typed.lower().startswith("dns://"),
    common_keys=("record",),
)
