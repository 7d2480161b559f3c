"""The database kinds without a database: what is typed, its secrets, and servers that hang or are something else."""

import socket
import threading
from contextlib import suppress

import pytest

from tests.support.databases import read_once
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
    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    connection.sendall(greeting)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        failure = read_once(kind, f"127.0.0.1:{listener.getsockname()[1]}").failure
        listener.shutdown(socket.SHUT_RDWR)
    assert failure.cause is Cause.DOWN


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
