"""The `tls` kind, and `http` in HTTP/2 and over a Unix socket, against nginx."""

import json

import pytest

from tests.support.outcomes import DONE, OUT_OF_POLLS, ending
from tests.support.servers.nginx import CERTIFICATE_DAYS
from tests.targets.conftest import targets  # noqa: F401
from watchtui._core.kinds import read_target
from watchtui._core.reading import Cause


@pytest.fixture
def watch(targets, nginx):  # noqa: F811
    def opened(kind, reconnect=False, **keys):
        spec = read_target(kind, {"verify": "true", **keys})
        return targets.open(spec, {"SSL_CERT_FILE": str(nginx.ca_file)}, nginx.folder, reconnect=reconnect)

    return opened


async def reply_of(target):
    reading = await target.read()
    assert reading.failure is None
    return json.loads(reading.text)


async def test_a_valid_certificate_gives_its_facts(watch, nginx):
    facts = (await watch("tls", address=nginx.tls_url).read()).facts
    assert (facts["valid"], facts["names"]) == (True, ["127.0.0.1", "localhost"])
    assert CERTIFICATE_DAYS - 1 < facts["cert_days"] <= CERTIFICATE_DAYS
    assert "trustme" in facts["issuer"]
    assert bytes.fromhex(facts["serial"]).hex().upper() == facts["serial"]


@pytest.mark.parametrize("verify", ["true", "false"])
async def test_an_expired_certificate_is_read_and_is_not_valid(watch, nginx, verify):
    reading = await watch("tls", address=nginx.tls_url, server_name="expired.test", verify=verify).read()
    assert (reading.facts["valid"], reading.facts["names"]) == (False, ["expired.test"])
    assert -4 < reading.facts["cert_days"] <= -3
    assert "expired" in reading.summary


async def test_a_wrong_name_or_issuer_names_the_key_to_give(watch, nginx, authority):
    for key, value in (("server_name", "other.test"), ("verify", str(authority.file))):
        reading = await watch("tls", address=nginx.tls_url, **{key: value}).read()
        assert reading.facts["valid"] is False
        assert f"`{key}`" in reading.warnings[0]


async def test_a_port_without_tls_or_a_missing_ca_file_blocks(watch, nginx):
    assert (await watch("tls", address=nginx.url.removeprefix("http://")).read()).failure.cause is Cause.DENIED
    assert (await watch("tls", address=nginx.tls_url, verify="no.pem").read()).failure.cause is Cause.UNPREPARED


def test_a_bare_tls_url_holds_only_on_a_valid_certificate(program, nginx):
    words = ("wait", nginx.tls_url.replace("https", "tls"), "--verify", nginx.ca_file, "--max-polls", "1", "--json")
    assert ending(program.run(*words)) == DONE
    expired = program.run(*words, "--server-name", "expired.test")
    assert ending(expired) == OUT_OF_POLLS
    assert "expired" in expired.record["detail"]


async def test_http2_leaves_other_watches_of_the_server_on_http1(watch, nginx):
    for http2, protocol in ((True, "HTTP/2.0"), (False, "HTTP/1.1")):
        assert (await reply_of(watch("http", url=nginx.h2_url, http2=http2)))["protocol"] == protocol


@pytest.mark.parametrize("reconnect", [False, True])
async def test_cleartext_http2_keeps_its_connection_unless_told_not_to(watch, nginx, reconnect):
    target = watch("http", reconnect, url=nginx.h2c_url, http2=True)
    first, second = await reply_of(target), await reply_of(target)
    assert first["protocol"] == "HTTP/2.0"
    assert (first["connection"] != second["connection"]) == reconnect


async def test_the_wrong_version_of_http_names_the_key(watch, nginx):
    assert "add `http2: true`" in (await watch("http", url=nginx.h2c_url).read()).failure.text
    assert "add `http2: true`" in (await watch("http", url=nginx.url, socket="http2.sock").read()).failure.text
    assert "leave out `http2`" in (await watch("http", url=nginx.url, http2=True).read()).failure.text


@pytest.mark.parametrize(("path", "protocol"), [("http1.sock", "HTTP/1.1"), ("unix://http2.sock", "HTTP/2.0")])
async def test_a_socket_is_found_from_the_watchs_folder(watch, path, protocol):
    target = watch("http", url="http://localhost/", socket=path, http2="2" in path)
    assert (await reply_of(target))["protocol"] == protocol


@pytest.mark.parametrize(
    ("path", "cause"), [("no.sock", Cause.DOWN), ("s" * 200, Cause.UNPREPARED)], ids=["no", "long"]
)
async def test_a_socket_that_cannot_be_used_is_named_and_is_no_removed_page(watch, path, cause):
    reading = await watch("http", url="http://localhost/", socket=path).read()
    assert (reading.failure.cause, reading.absent) == (cause, False)
    assert path in reading.failure.text
