"""The `tls` kind of target: the certificate that a server presents, whether or not it is valid."""

import contextlib
import ssl
import time
import warnings
from functools import partial

from cryptography import x509
from cryptography.utils import CryptographyDeprecationWarning

from watchtui._core.kinds.tls import TlsSpec
from watchtui._core.reading import Cause, Failure, Reading
from watchtui._system.serial_thread import SerialThread
from watchtui._system.sockets import connect
from watchtui._targets.failures import Unreadable, of_connection, unreadable
from watchtui._targets.http import tls
from watchtui._targets.http.streams import SocketStream, TlsStream
from watchtui._targets.target import Context

# OpenSSL's X509_V_ERR_ codes.
_UNKNOWN_ISSUER = (2, 18, 19, 20, 21)
_WRONG_NAME = (62, 64)
_WRONG_DATES = (9, 10)
_NOT_TLS = "the server doesn't start with TLS; one that needs STARTTLS, or speaks plain text, can't be read"

# An appliance's odd certificate is no reason to print Python's warnings over the dashboard.
warnings.filterwarnings("ignore", category=CryptographyDeprecationWarning, module=__name__)


class CertificateTarget:
    """Shakes hands anew at each poll, since an open connection never shows a new certificate."""

    def __init__(self, spec: TlsSpec, context: Context) -> None:
        self._spec = spec
        self._context = context
        self._thread = SerialThread()

    async def read(self) -> Reading:
        try:
            try:
                return self._reading(await self._handshake(enforce=True), None)
            except ssl.SSLCertVerificationError as rejection:
                # `ssl` doesn't give out a certificate that it has rejected.
                return self._reading(await self._handshake(enforce=False), rejection)
        except Unreadable as error:
            return unreadable(error.failure)
        except ssl.SSLError as error:
            return unreadable(_handshake_failure(error))
        except UnicodeError:
            return Reading.failed(Cause.UNPREPARED, "the server's name is not a valid host name")
        except OSError as error:
            failure = of_connection(error, self._spec.address.host)
            return Reading(failure=failure, absent=isinstance(error, ConnectionRefusedError))

    async def close(self) -> None:
        """Nothing is held between polls."""

    async def _handshake(self, *, enforce: bool) -> ssl.SSLObject:
        # No protocol is offered, because a server that is not a web server may refuse HTTP.
        folder, env = self._context.folder, self._context.env
        build = partial(tls.context_for, self._spec.verify, (), folder, env, protocols=(), enforce=enforce)
        ssl_context = await self._thread.run(build)
        with await connect(*self._spec.address) as sock:
            name = self._spec.server_name or self._spec.address.host
            return await TlsStream(SocketStream(sock), ssl_context, name).handshake()

    def _reading(self, session: ssl.SSLObject, rejection: ssl.SSLCertVerificationError | None) -> Reading:
        if (validity := tls.chain_validity(session)) is None:
            return unreadable(Failure(Cause.DOWN, "the server's certificate can't be read", answered=True))
        now, days = time.time(), tls.days_until(validity.expiry)
        if rejection:
            problem = rejection.verify_message.rstrip(".")
        else:
            problem = "it has expired" if now > validity.expiry else "it is not valid yet" * (now < validity.start)
        summary = f"certificate not valid: {problem}" if problem else f"certificate valid for {int(days)} more days"
        facts = {"valid": not problem, "cert_days": days, **_identity(session.getpeercert(binary_form=True) or b"")}
        if validity.expiring_issuer:
            summary += f" ({validity.expiring_issuer}, in its chain, expires first)"
        code = rejection.verify_code if rejection else None
        advice = _advice(problem, code)
        return Reading(
            text="",
            facts=facts,
            summary=summary,
            warnings=(advice,) if problem else (),
            doubt=advice if problem and not self._context.names & _names_that_accept(code) else None,
        )


def _names_that_accept(verify_code: int | None) -> set[str]:
    """A condition that names one of these has thought of this flaw. Any other takes a valid certificate for granted."""
    if verify_code in _UNKNOWN_ISSUER:
        flawed = {"tls.issuer"}
    elif verify_code in _WRONG_NAME:
        flawed = {"tls.names"}
    else:
        flawed = {"tls.cert_days"} if verify_code in (None, *_WRONG_DATES) else set()
    return {"tls.valid", "reachable", "gone", *flawed}


def _identity(der: bytes) -> dict[str, object]:
    """`cryptography` is stricter than OpenSSL. What it can't parse stays unknown."""
    facts: dict[str, object] = {}
    with contextlib.suppress(ValueError, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
        certificate = x509.load_der_x509_certificate(der)
        digits = f"{certificate.serial_number:X}"
        facts["serial"] = digits.zfill(len(digits) + len(digits) % 2)  # whole bytes, as openssl prints it
        facts["issuer"] = certificate.issuer.rfc4514_string()
        facts["names"] = _names(certificate)
    return facts


def _names(certificate: x509.Certificate) -> list[str]:
    try:
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return [str(name.value) for name in certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)]
    return [str(name.value) for name in names if isinstance(name, x509.DNSName | x509.IPAddress)]


def _advice(problem: str, verify_code: int | None) -> str:
    if verify_code in _UNKNOWN_ISSUER:
        flaw = "the certificate's issuer is not trusted, or its chain is incomplete"
        return f"{flaw}; give a private CA as `verify`, or `verify: false` to check only the dates"
    if verify_code in _WRONG_NAME:
        return "the certificate is for other names; give one of them as `server_name`, or `verify: false`"
    return f"the certificate is not valid ({problem}); if any certificate will do, put `reachable` in the condition"


def _handshake_failure(error: ssl.SSLError) -> Failure:
    if tls.is_not_tls(error):
        return Failure(Cause.DENIED, _NOT_TLS)
    if tls.wants_client_certificate(error):
        return Failure(Cause.DENIED, "the server wants a client certificate; use `http`, with `cert`")
    return tls.failure_of(error)
