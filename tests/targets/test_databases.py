"""The database kinds without a database: what is typed, its secrets, and servers that hang or are something else."""

import socket
import struct

import pytest

from tests.support.databases import read_once, scripted
from tests.support.outcomes import DONE, verdict_of
from watchtui._core.errors import Refusal
from watchtui._core.kinds import describe, read_target
from watchtui._core.kinds.postgres import SYNTAX
from watchtui._core.reading import Cause
from watchtui._core.secrets.masking import Mask, TypedSecrets

KINDS = ("postgres", "mysql", "redis")


@pytest.mark.parametrize(
    ("typed", "password"),
    [
        ("postgres://me:a/b#c@d e?f@db:5432/shop?sslmode=require", "a/b#c@d e?f"),
        ("postgres://me:12/34@db:5432/shop", "12/34"),
        ("postgres://db:5432/shop?user=me@corp&password=hunter2", "hunter2"),
        ("host=db port=5432 dbname=shop password='two words'", "two words"),
    ],
)
def test_a_password_is_read_whole_and_is_neither_stored_nor_shown(typed, password):
    spec = read_target("postgres", typed)
    assert SYNTAX.parse(spec.url)["password"] == password
    assert describe(spec) == "db:5432/shop"
    secrets = TypedSecrets()
    stored = secrets.conceal({"postgres": typed})
    assert password not in stored["postgres"]
    assert secrets.reveal(stored) == {"postgres": typed}
    assert password not in Mask().text(spec.url)


@pytest.mark.parametrize(
    ("kind", "target", "message"),
    [
        ("postgres", "postgres://db/shop?sslmod=require", 'did you mean "sslmode"'),
        ("postgres", "postgres://db/shop?sslmode=yes", "must be one of"),
        ("postgres", "mysql://db/shop", "expected a URL such as postgres://"),
        ("mysql", "mysql://db:99999/shop", "port"),
        ("mysql", "me:hunter2@db/shop", "must begin with mysql://"),
        ("mysql", {"url": "db", "query": "SELECT '{env.ID}'"}, "not filled in"),
        ("redis", "redis://db/jobs", "is a number"),
        ("redis", {"url": "db", "query": 'GET "a'}, "quote"),
    ],
)
def test_a_mistake_is_refused_by_name(kind, target, message):
    with pytest.raises(Refusal, match=message):
        read_target(kind, target)


def test_a_query_needs_a_condition(program):
    result = program.run("wait", "redis://127.0.0.1:1", "--query", "LLEN jobs", "--timeout", "1m")
    assert result.code == 2
    assert "needs a condition" in result.err


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("greeting", [b"", b"SSH-2.0-OpenSSH_9.2\r\n", b"HTTP/1.1 400 Bad Request\r\n\r\n"])
def test_another_kind_of_server_is_not_a_ready_database(kind, greeting):
    with scripted(greeting=greeting, listens=False) as (address, _):
        failure = read_once(kind, address).failure
    assert (failure.cause, failure.answered) == (Cause.DOWN, False)


def authentication(code, body=b""):
    return b"R" + struct.pack("!ii", len(body) + 8, code) + body


@pytest.mark.parametrize("setting", ["channel_binding=require", "require_auth=scram-sha-256"])
@pytest.mark.parametrize(
    "replies",
    [
        [authentication(3)],
        [authentication(5, b"salt")],
        [authentication(10, b"SCRAM-SHA-256\0\0"), authentication(3)],
        [authentication(10, b"SCRAM-SHA-256\0\0"), authentication(0)],
    ],
    ids=["in clear", "md5", "in clear after all", "without proof"],
)
def test_postgres_gets_no_password_by_a_method_that_is_ruled_out(setting, replies):
    with scripted(*replies) as (address, heard):
        failure = read_once("postgres", f"postgres://me:hunter2@{address}?sslmode=disable&{setting}").failure
    assert failure.cause is Cause.DENIED
    assert not any(b"hunter2" in message or b"md5" in message for message in heard)


def packet(number, payload):
    return len(payload).to_bytes(3, "little") + bytes([number]) + payload


# With the protocol of 4.1, scrambled passwords and plugins, but no TLS.
GREETING = packet(
    0, b"\n8.4.0\0" + struct.pack("<I8sxHBHHB10x13s", 1, b"a" * 8, 0x8200, 45, 2, 8, 21, b"a" * 12) + b"\0"
)


@pytest.mark.parametrize("mode", ["REQUIRED", "VERIFY_IDENTITY"])
def test_mysql_gets_no_login_without_the_tls_that_is_asked_for(mode):
    with scripted(greeting=GREETING) as (address, heard):
        failure = read_once("mysql", f"mysql://me:hunter2@{address}?ssl-mode={mode}").failure
    assert (failure.cause, b"".join(heard)) == (Cause.DENIED, b"")


def test_mysql_gets_no_password_in_clear():
    with scripted(packet(2, b"\xfemysql_clear_password\0"), greeting=GREETING) as (address, heard):
        failure = read_once("mysql", f"mysql://me:hunter2@{address}").failure
    assert "in clear" in failure.text and b"hunter2" not in b"".join(heard)


def test_a_host_that_mysql_has_blocked_is_not_waited_for():
    with scripted(greeting=packet(0, b"\xff" + struct.pack("<H", 1129) + b"Host 'a' is blocked")) as (address, _):
        assert read_once("mysql", address).failure[:2] == (Cause.DENIED, "Host 'a' is blocked")


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("postgres://127.0.0.1:1?gssencmode=require", "sslmode=verify-full"),
        ("mysql://127.0.0.1:1?ssl-mode=VERIFY_CA", "ssl-ca=FILE"),
        ("redis://127.0.0.1:1?ssl_ca_certs=ca.pem", "rediss://"),
    ],
)
def test_a_protection_that_cannot_be_given_is_refused_with_what_to_type(program, url, advice):
    result = program.run("wait", url, "--timeout", "1m")
    assert (result.code, advice in result.err) == (2, True)


def test_hung_databases_delay_no_other_watch(program, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        hung = [program.add(**{kind: address}, poll_timeout="10m", timeout="1h") for kind in KINDS]
        listener.settimeout(60)
        callers = [listener.accept()[0] for _ in hung]
        (tmp_path / "there").touch()
        assert verdict_of(program, program.add(file="there", timeout="2m")) == DONE
        assert [program.show(watch)["polls"] for watch in hung] == [0, 0, 0]
        for caller in callers:
            caller.close()
