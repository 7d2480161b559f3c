"""SSL contexts that watches share, a certificate's expiry, and TLS errors in plain words."""

import functools
import math
import os
import ssl
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from watchtui._core.reading import Cause, Failure
from watchtui._system.paths import locate
from watchtui._targets.failures import Unreadable, in_words, shortage

_CLIENT_CERTIFICATE_ALERTS = ("CERTIFICATE", "UNKNOWN_CA", "ACCESS_DENIED")

# Python's own choice, and then RSA key exchange, which is all that some appliances offer and which curl accepts.
_CIPHERS = "ECDH+AESGCM:ECDH+CHACHA20:ECDH+AES:DHE+AES:kRSA+AES:!aNULL:!eNULL:!aDSS:!AESCCM:@SECLEVEL=2"

HTTP1 = ("http/1.1",)
HTTP1_OR_2 = ("http/1.1", "h2")

_building = threading.Lock()


@dataclass(frozen=True, slots=True)
class _Trust:
    """What an SSL context is built from, and the key that it is cached under."""

    verify: bool
    enforce: bool
    # CA files and folders. None at all means the system's.
    authorities: tuple[str, ...]
    identity: tuple[str, ...]
    # What is offered by ALPN.
    protocols: tuple[str, ...]


class Validity(NamedTuple):
    """When a chain of certificates is valid as a whole, as timestamps."""

    start: float
    expiry: float
    # The subject of the certificate that expires first, unless that is the server's own.
    expiring_issuer: str | None


def context_for(
    verify: bool | str,
    cert: tuple[str, ...],
    folder: str,
    env: Mapping[str, str],
    protocols: tuple[str, ...] = HTTP1,
    *,
    enforce: bool = True,
) -> ssl.SSLContext:
    """Blocks on the disk. A context takes tens of milliseconds to build, so it is kept until its files change.

    Without `enforce` any certificate is accepted, and the trusted ones serve only to complete its chain.
    """
    named = [verify] if isinstance(verify, str) else [env.get("SSL_CERT_FILE"), env.get("SSL_CERT_DIR")]
    authorities = tuple(locate(path, folder, env) for path in named if path and verify)
    identity = tuple(locate(path, folder, env) for path in cert)
    try:
        stamps = tuple(os.stat(path).st_mtime_ns for path in (*authorities, *identity))
        with _building:
            return _build(_Trust(bool(verify), bool(verify) and enforce, authorities, identity, protocols), stamps)
    except ssl.SSLError:
        files = " or ".join((*authorities, *identity))
        raise Unreadable(Cause.UNPREPARED, f"can't load {files}: it must be PEM, with no password") from None
    except OSError as error:
        files = error.filename or " or ".join((*authorities, *identity))
        failure = shortage(error) or Failure(Cause.UNPREPARED, f"can't load {files}: {in_words(error)}")
        raise Unreadable(failure.cause, failure.text) from None


@functools.lru_cache(maxsize=32)
def _build(trust: _Trust, _stamps: tuple[int, ...]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(trust.protocols)
    context.set_ciphers(_CIPHERS)
    if trust.verify:
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # a CA file may hold just the server's own certificate
        for path in trust.authorities or _system_authorities():
            context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path, None)))
    if not trust.enforce:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if trust.identity:
        key = trust.identity[1] if len(trust.identity) > 1 else None
        context.load_cert_chain(trust.identity[0], key, password="")  # or OpenSSL would prompt on the terminal
    return context


def _system_authorities() -> list[str]:
    """Not `load_default_certs`, which would obey the polling process's environment rather than the watch's."""
    paths = ssl.get_default_verify_paths()
    folders = [paths.openssl_capath] if os.path.isdir(paths.openssl_capath) else []
    if os.path.isfile(paths.openssl_cafile):
        return [paths.openssl_cafile, *folders]
    import certifi

    return [certifi.where(), *folders]


def is_not_tls(error: ssl.SSLError) -> bool:
    return getattr(error, "reason", None) in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")


def wants_client_certificate(error: ssl.SSLError) -> bool:
    reason = getattr(error, "reason", None) or ""
    return "ALERT" in reason and any(alert in reason for alert in _CLIENT_CERTIFICATE_ALERTS)


def refuses_our_protocols(error: BaseException) -> bool:
    """By the text, because Python has no `reason` for this alert."""
    return isinstance(error, ssl.SSLError) and "no application protocol" in str(error)


def failure_of(error: ssl.SSLError) -> Failure:
    if isinstance(error, ssl.SSLCertVerificationError):
        why = error.verify_message.rstrip(".")
        return Failure(Cause.DENIED, f"the certificate doesn't verify: {why}; `verify` takes a CA file, or false")
    reason = getattr(error, "reason", None) or "failed"
    if wants_client_certificate(error):
        return Failure(Cause.DENIED, "the server wants a client certificate that it trusts; give one as `cert`")
    if is_not_tls(error):
        return Failure(Cause.DENIED, "the server doesn't speak TLS; is it http:// rather than https://?")
    # A forwarder with nothing behind it just hangs up.
    hung_up = isinstance(error, ssl.SSLEOFError | ssl.SSLZeroReturnError | ssl.SSLSyscallError) or "EOF" in reason
    return Failure(Cause.DOWN, f"TLS: {reason.replace('_', ' ').lower()}", answered=not hung_up)


def days_until(expiry: float) -> float:
    """Rounded down to two decimals."""
    return math.floor((expiry - time.time()) / 864) / 100


def certificate_expiry(session: ssl.SSLObject) -> float | None:
    validity = chain_validity(session)
    return validity.expiry if validity else None


def chain_validity(session: ssl.SSLObject) -> Validity | None:
    """Of the chain that OpenSSL built, which has the trusted root and none of the spare certificates that were sent.

    It is built also when nothing is verified. Only the inner object gives its certificates decoded.
    """
    inner: Any = session._sslobj  # type: ignore[attr-defined]
    try:
        chain = [each.get_info() for each in inner.get_verified_chain() or inner.get_unverified_chain() or ()]
        first = min(chain, key=lambda each: ssl.cert_time_to_seconds(each["notAfter"]))
        start = max(ssl.cert_time_to_seconds(each["notBefore"]) for each in chain)
    except (ValueError, ssl.SSLError):
        return None
    names = dict(pair for part in first["subject"] for pair in part)
    issuer = None if first is chain[0] else names.get("commonName") or ", ".join(names.values())
    return Validity(start, ssl.cert_time_to_seconds(first["notAfter"]), issuer)
