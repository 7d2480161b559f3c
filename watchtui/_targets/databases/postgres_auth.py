"""Enforcing `require_auth` and `channel_binding=require`, of which asyncpg knows nothing."""

import asyncio
import hashlib
import hmac
import secrets
import stringprep
import struct
import unicodedata
from base64 import b64decode, b64encode

from watchtui._core.kinds.connection_string import Settings
from watchtui._core.kinds.postgres import AUTH_METHODS, allowed_methods
from watchtui._core.reading import Cause
from watchtui._targets.databases.session import Disconnected
from watchtui._targets.failures import Unreadable

# The codes of the protocol's Authentication message.
_OK, _SASL, _SASL_CONTINUE, _SASL_FINAL = 0, 10, 11, 12
_METHODS = {3: "password", 5: "md5", 7: "gss", 8: "gss", 9: "sspi", _SASL: "scram-sha-256"}
_BOUND_MECHANISM = b"SCRAM-SHA-256-PLUS\0"
_BINDING_HEADER = b"p=tls-server-end-point,,"
# The server chooses the number, and the work is done on the event loop. Its default is 4096.
_MAX_ITERATIONS = 1_000_000


class AuthGuard:
    """Reads the server's messages until the login is over, and lets through only a login of the kind that is asked."""

    def __init__(self, settings: Settings, password: str) -> None:
        self._allowed = allowed_methods(settings.get("require_auth", ""))
        self._must_bind = settings.get("channel_binding", "").lower() == "require"
        self.active = self._must_bind or self._allowed != set(AUTH_METHODS)
        self._password = password
        self._unread = b""
        self._method = "none"
        self._server_proved_itself = False
        self._scram: _BoundScram | None = None

    def for_driver(self, data: bytes, transport: asyncio.Transport) -> bytes:
        """What asyncpg is to see of the data. Raises Unreadable."""
        passed, self._unread = b"", self._unread + data
        while self.active and len(self._unread) >= 5:
            kind, length = struct.unpack_from("!cI", self._unread)
            if kind not in b"RENv" or not 4 <= length <= 65536:  # a request, an error, a notice, or a version
                raise Disconnected("PostgreSQL")
            if len(self._unread) <= length:
                break
            message, self._unread = self._unread[: length + 1], self._unread[length + 1 :]
            if kind != b"R" or not self._answered(int.from_bytes(message[5:9]), message[9:], transport):
                passed += message
        return passed if self.active else passed + self._unread

    def _answered(self, code: int, body: bytes, transport: asyncio.Transport) -> bool:
        """Whether the request was dealt with here."""
        if code == _OK:
            if self._method == "scram-sha-256" and not self._server_proved_itself:
                raise _refused("the server ended the login before it had proved that it knows the password")
            self._check(self._method)
            self.active = False
        elif code in (_SASL_CONTINUE, _SASL_FINAL) and self._method == "scram-sha-256":
            try:
                if self._scram and code == _SASL_CONTINUE:
                    _send(transport, self._scram.proof(body))
                elif self._scram:
                    self._scram.verify(body)
            except (ValueError, KeyError):
                raise _refused("the server could not prove that it knows the password") from None
            # Without channel binding it is asyncpg that checks the proof.
            self._server_proved_itself = code == _SASL_FINAL
        else:
            self._method, self._server_proved_itself = _METHODS.get(code, "an unknown method"), False
            self._check(self._method)
            if self._must_bind:
                self._begin_bound_login(body, transport)
        return self._must_bind and code != _OK

    def _check(self, method: str) -> None:
        asks = "asks for no password" if method == "none" else f'asks for a login by "{method}"'
        if method not in self._allowed:
            raise _refused(f"the server {asks}, which require_auth doesn't allow")
        if self._must_bind and method != "scram-sha-256":
            raise _refused(f"the server {asks}, but channel_binding=require needs SCRAM over TLS")

    def _begin_bound_login(self, mechanisms: bytes, transport: asyncio.Transport) -> None:
        tls = transport.get_extra_info("ssl_object")
        if not tls or _BOUND_MECHANISM not in mechanisms:
            raise _refused("the server offers no SCRAM over TLS, which channel_binding=require needs")
        self._scram = _BoundScram(self._password, tls.getpeercert(binary_form=True))
        first = _BINDING_HEADER + self._scram.first
        _send(transport, _BOUND_MECHANISM + struct.pack("!i", len(first)) + first)


class _BoundScram:
    """The client's side of SCRAM-SHA-256-PLUS (RFC 5802), bound to the server's certificate (RFC 5929)."""

    def __init__(self, password: str, certificate: bytes) -> None:
        self._password = _normalized(password).encode(errors="surrogateescape")
        self._binding = b64encode(_BINDING_HEADER + _end_point(certificate))
        self._nonce = b64encode(secrets.token_bytes(18))
        self._signature: bytes | None = None
        self.first = b"n=,r=" + self._nonce

    def proof(self, challenge: bytes) -> bytes:
        given = {part[:1]: part[2:] for part in challenge.split(b",")}
        if not given[b"r"].startswith(self._nonce) or int(given[b"i"]) > _MAX_ITERATIONS:
            raise ValueError
        salted = hashlib.pbkdf2_hmac("sha256", self._password, b64decode(given[b"s"]), int(given[b"i"]))
        final = b"c=" + self._binding + b",r=" + given[b"r"]
        exchange = b",".join([self.first, challenge, final])
        self._signature = hmac.digest(hmac.digest(salted, b"Server Key", "sha256"), exchange, "sha256")
        key = hmac.digest(salted, b"Client Key", "sha256")
        signed = hmac.digest(hashlib.sha256(key).digest(), exchange, "sha256")
        return final + b",p=" + b64encode(bytes(a ^ b for a, b in zip(key, signed, strict=True)))

    def verify(self, answer: bytes) -> None:
        if not self._signature or not hmac.compare_digest(answer, b"v=" + b64encode(self._signature)):
            raise ValueError


def _end_point(certificate: bytes) -> bytes:
    from cryptography import x509

    algorithm = x509.load_der_x509_certificate(certificate).signature_hash_algorithm
    name = algorithm.name if algorithm and algorithm.name not in ("md5", "sha1") else "sha256"
    return hashlib.new(name.replace("-", "_"), certificate).digest()


def _normalized(password: str) -> str:
    """By the mappings of SASLprep, as the server has stored it."""
    kept = (" " if stringprep.in_table_c12(each) else each for each in password if not stringprep.in_table_b1(each))
    return unicodedata.normalize("NFKC", "".join(kept))


def _send(transport: asyncio.Transport, body: bytes) -> None:
    transport.write(b"p" + struct.pack("!i", len(body) + 4) + body)


def _refused(why: str) -> Unreadable:
    return Unreadable(Cause.DENIED, why, answered=True)
