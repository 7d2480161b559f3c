"""A certificate lasts only as long as its chain, for `tls` and for `http` alike."""

import socket
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.outcomes import DONE, ending
from watchtui._core.kinds import read_target

KEY = rsa.generate_private_key(65537, 2048)


def certificate(subject, issuer, days):
    now, names = datetime.now(UTC), [x509.Name.from_rfc4514_string(f"CN={each}") for each in (issuer, subject)]
    times = (now - timedelta(days=99), now + timedelta(days=days, hours=1))
    builder = x509.CertificateBuilder(*names, KEY.public_key(), x509.random_serial_number(), *times)
    builder = builder.add_extension(x509.BasicConstraints(ca=subject != "localhost", path_length=None), critical=True)
    return builder.sign(KEY, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def answer(listener, context):
    with suppress(OSError):
        while True:
            connection, _ = listener.accept()
            with suppress(OSError), connection, context.wrap_socket(connection, server_side=True) as secured:
                secured.recv(4096)
                secured.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")


@pytest.fixture
def serve(tmp_path):
    """Starts a server whose certificate has 90 days left, and gives its address and its CA file."""
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def start(root=900, middle=900, ciphers=None):
            chain = [("localhost", "Middle", 90), ("Middle", "Root", middle), ("Spare", "Another", -5)]
            key = KEY.private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
            (tmp_path / "server.pem").write_bytes(key + b"".join(certificate(*each) for each in chain))
            (tmp_path / "ca.pem").write_bytes(certificate("Root", "Root", root))
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tmp_path / "server.pem")
            if ciphers:
                context.maximum_version = ssl.TLSVersion.TLSv1_2
                context.set_ciphers(ciphers)
            threading.Thread(target=answer, args=(listener, context), daemon=True).start()
            return f"localhost:{listener.getsockname()[1]}", str(tmp_path / "ca.pem")

        yield start
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize(
    ("chain", "days", "named"), [({}, 90, None), ({"middle": 7}, 7, "Middle"), ({"root": 3}, 3, "Root")]
)
async def test_the_days_left_are_those_of_the_certificate_that_expires_first(targets, serve, chain, days, named):
    address, ca = serve(**chain)
    own = await targets.read(read_target("tls", {"address": address, "verify": ca}))
    web = await targets.read(read_target("http", {"url": f"https://{address}/", "verify": ca}))
    assert (int(own.facts["cert_days"]), int(web.facts["cert_days"]), own.facts["valid"]) == (days, days, True)
    assert (f"({named}, in its chain" in own.summary) if named else "chain" not in own.summary


@pytest.mark.parametrize(("expired", "verifies"), [("root", True), ("middle", True), ("middle", False)])
async def test_an_expired_issuer_is_read_and_named(targets, serve, expired, verifies):
    address, ca = serve(**{expired: -3})
    reading = await targets.read(read_target("tls", {"address": address, "verify": ca if verifies else "false"}))
    assert (reading.facts["valid"], reading.facts["cert_days"] < 0) == (False, True)
    assert expired.title() in reading.summary


async def test_a_server_that_offers_only_rsa_key_exchange_is_read(targets, serve):
    address, ca = serve(ciphers="AES256-GCM-SHA384")
    assert (await targets.read(read_target("tls", {"address": address, "verify": ca}))).facts["valid"]


async def test_a_server_that_refuses_the_handshake_is_there(targets, serve):
    address, ca = serve(ciphers="CAMELLIA256-SHA:@SECLEVEL=0")
    assert (await targets.read(read_target("tls", {"address": address, "verify": ca}))).failure.answered


@pytest.mark.parametrize(
    ("keys", "until", "holds"),
    [
        ({}, "tls.cert_days > 30", False),
        ({"verify": False}, "tls.cert_days > 30", True),
        ({}, '"Middle" in tls.issuer', True),
        ({}, "reachable", True),
    ],
)
def test_the_days_of_an_untrusted_certificate_are_no_success(program, serve, keys, until, holds):
    result = program.wait(tls={"address": serve()[0], **keys}, until=until, max_polls=1)
    assert ending(result) == DONE if holds else result.record["reason"] == "ambiguous"
