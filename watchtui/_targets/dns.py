"""A name's DNS records, through dnspython."""

import json
import re
from collections.abc import Mapping

import dns.asyncresolver
import dns.exception
import dns.flags
import dns.name
import dns.rdata
import dns.rdatatype
import dns.resolver
import dns.reversename
from dns.rdtypes.txtbase import TXTBase

from watchtui._core.kinds.dns import DnsSpec, is_ip_address
from watchtui._core.reading import Cause, Failure, Reading
from watchtui._system.serial_thread import SerialThread
from watchtui._system.sockets import look_up
from watchtui._targets.failures import in_words, of_connection, shortage, unreadable
from watchtui._targets.target import Context

# A lost datagram is sent again after the first, and the resolvers have failed after the second.
_TRY_SECONDS, _ALL_TRIES_SECONDS = 3, 15
_MOST_ALIASES = 8
# People write the names in these without the final dot.
_RECORDS_OF_NAMES = ("CNAME", "DNAME", "MX", "NS", "PTR", "SOA", "SRV")
_FINAL_DOT = re.compile(r"(?<=\S)\.(?=\s|$)")


class DnsTarget:
    """Asks anew at each poll, with no cache of its own."""

    def __init__(self, spec: DnsSpec, context: Context) -> None:
        self._spec = spec
        self._thread = SerialThread()

    async def read(self) -> Reading:
        host, record, server = self._spec
        aliases: list[dns.name.Name] = []
        try:
            name = dns.reversename.from_address(host) if is_ip_address(host) else dns.name.from_text(host, None)
            resolver = await self._resolver()
            # A search domain's wildcard would answer for a full name that doesn't exist yet.
            search = server is None and len(name) == 1
            answer = await resolver.resolve(name, record, search=search, raise_on_no_answer=False)
            while _stops_at_alias(answer) and len(aliases) < _MOST_ALIASES:
                aliases.append(answer.canonical_name)
                answer = await resolver.resolve(aliases[-1], record, search=False, raise_on_no_answer=False)
        except dns.resolver.NXDOMAIN as error:
            return _unfollowed(aliases[-1], "it knows no such name") if aliases else self._no_such_name(error)
        except (dns.resolver.NoNameservers, dns.resolver.LifetimeTimeout) as error:
            failure = _resolver_failure(error)
            return _unfollowed(aliases[-1], failure.text) if aliases and failure.answered else unreadable(failure)
        except dns.resolver.NoResolverConfiguration:
            return Reading.failed(Cause.LOCAL, "this machine names no resolver that can be read; give `resolver`")
        except dns.exception.DNSException as error:
            return Reading.failed(Cause.UNPREPARED, f"can't ask for {host}: {error}")
        except OSError as error:
            return unreadable(of_connection(error, server.host if server else "the resolver"))
        if aliases and answer.rrset is None and (_stops_at_alias(answer) or not _is_final(answer)):
            return _unfollowed(aliases[-1], "it gave no answer for that")
        return self._answered(answer)

    async def close(self) -> None:
        """Nothing is held between polls."""

    async def _resolver(self) -> dns.asyncresolver.Resolver:
        if server := self._spec.resolver:
            resolver = dns.asyncresolver.Resolver(configure=False)
            resolver.port = server.port
            resolver.nameservers = [address[0] for _, address in await look_up(*server)]
        else:
            # Each time, since joining a network or a VPN rewrites /etc/resolv.conf.
            resolver = await self._thread.run(dns.asyncresolver.Resolver)
        resolver.timeout, resolver.lifetime = _TRY_SECONDS, _ALL_TRIES_SECONDS
        return resolver

    def _answered(self, answer: dns.resolver.Answer) -> Reading:
        host, record, _ = self._spec
        if answer.rrset is not None:
            answers = sorted(_as_text(rdata, record) for rdata in answer.rrset)
            facts = {"status": "NOERROR", "ttl": answer.chaining_result.minimum_ttl}
            return _reading(answers, facts, f"{record} {', '.join(answers)}")
        if not _is_final(answer):
            text = f"the resolver doesn't hold {host}, and looks up no other names"
            return unreadable(Failure(Cause.DOWN, text, answered=True))
        return _reading([], {"status": "NOERROR"}, f"the name has no {record} record")

    def _no_such_name(self, error: dns.resolver.NXDOMAIN) -> Reading:
        # The status is that of the last name in a chain of aliases, so the first may well exist.
        is_alias = error.canonical_name not in error.kwargs["qnames"]
        summary = f"an alias of {error.canonical_name}, which doesn't exist" if is_alias else "no such name"
        return _reading([], {"status": "NXDOMAIN"}, summary, absent=not is_alias)


def _is_final(answer: dns.resolver.Answer) -> bool:
    """As against a referral to other servers."""
    return bool(answer.response.flags & (dns.flags.AA | dns.flags.RA))


def _stops_at_alias(answer: dns.resolver.Answer) -> bool:
    """A zone's own server gives only the CNAME when that points outside. An SOA would say "no such record" instead."""
    if answer.rrset is not None or not answer.chaining_result.cnames:
        return False
    zones = (each.name for each in answer.response.authority if each.rdtype == dns.rdatatype.SOA)
    return not any(answer.canonical_name.is_subdomain(zone) for zone in zones)


def _unfollowed(alias: dns.name.Name, why: str) -> Reading:
    problem = (
        f"the name is an alias of {alias.to_text(omit_final_dot=True)}, which this resolver doesn't follow ({why})"
    )
    return unreadable(Failure(Cause.DOWN, f"{problem}; watch that name, or give `record: CNAME`", answered=True))


def _reading(answers: list[str], facts: Mapping[str, object], summary: str, *, absent: bool = False) -> Reading:
    text = json.dumps({"answers": answers}, ensure_ascii=False)
    return Reading(text=text, searched="\n".join(answers), facts=facts, summary=summary, absent=absent)


def _as_text(rdata: dns.rdata.Rdata, record: str) -> str:
    if isinstance(rdata, TXTBase):
        return b"".join(rdata.strings).decode(errors="replace")
    return _FINAL_DOT.sub("", rdata.to_text()).lower() if record in _RECORDS_OF_NAMES else rdata.to_text()


def _resolver_failure(error: dns.exception.DNSException) -> Failure:
    """dnspython lists what each try met: an exception, or the name of a status such as SERVFAIL."""
    problems = [problem for _, _, _, problem, _ in error.kwargs["errors"]]
    for problem in problems:
        if isinstance(problem, OSError) and (failure := shortage(problem)):
            return failure
    for problem in problems:
        if isinstance(problem, str):
            return Failure(Cause.DOWN, f"the resolver answered {problem}", answered=True)
        if isinstance(problem, OSError):
            return Failure(Cause.DOWN, f"can't reach the resolver: {in_words(problem)}")
    return Failure(Cause.DOWN, "no valid answer from the resolver")
