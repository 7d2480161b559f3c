"""A real MySQL and a real MariaDB: pasted URLs, exact rows, and queries that can't write or linger."""

import asyncio
import sys
from decimal import Decimal

import pytest

from tests.support.databases import cancel_when, fields, opened, read_once
from tests.support.outcomes import DONE, still_waiting, verdict_of
from tests.support.servers.mysql import PASSWORD
from tests.support.waiting import eventually
from watchtui._core.kinds.sql import placeholder
from watchtui._core.reading import Cause

TEN_ROWS = " UNION ".join(f"SELECT {n}" for n in range(10))


@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in ("mysql", "mariadb")]
)
def server(request):
    return request.getfixturevalue(request.param)


def ask(server, query=None, **options):
    return read_once("mysql", server.url, query, **options)


def test_a_table_that_appears_later_is_waited_for_and_each_poll_sees_new_rows(program, server):
    target = {"url": server.url, "query": "SELECT count(*) FROM later;"}
    watch = program.add(mysql=target, until="value == 1", every=0.1, timeout="2m")
    eventually(lambda: "doesn't exist" in (program.show(watch)["error"] or ""), 60)
    server.sql("CREATE TABLE shop.later (n int)")
    still_waiting(program, watch)
    server.sql("INSERT INTO shop.later VALUES (1)")
    assert verdict_of(program, watch) == DONE
    assert "p@ss" not in program.run("show", watch).out
    assert not any(b"p@ss" in path.read_bytes() for path in program.home.glob("watchtui.db*"))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mariadb://app:{pw}@127.0.0.1:{port}/shop?charset=utf8mb4&ssl-mode=DISABLED", None),
        ("mysql://root@localhost/shop?unix_socket={folder}/socket", None),
        ("mysql://app:{pw}@127.0.0.1:{port}?ssl-mode=VERIFY_IDENTITY&ssl-ca={folder}/ca.pem", None),
        ("mysql://app:{pw}@127.0.0.1:{port}?ssl-mode=VERIFY_IDENTITY", Cause.DENIED),
        ("mysql://app:{pw}@127.0.0.1:{port}?ssl-mode=VERIFY_CA&ssl-ca={folder}/ca.pem", None),
        ("mysql://app:{pw}@127.0.0.1:{port}?ssl-mode=VERIFY_CA", Cause.UNPREPARED),
        ("mysql://root@localhost?socket={folder}/socket&ssl-mode=VERIFY_IDENTITY", Cause.DENIED),
        ("jdbc:mysql://app:{pw}@127.0.0.1:{port}?useSSL=true", None),
        ("jdbc:mysql://app:{pw}@127.0.0.1:{port}?useSSL=true&requireSSL=true&verifyServerCertificate=false", None),
        ("jdbc:mysql://app:{pw}@127.0.0.1:{port}?sslMode=VERIFY_IDENTITY&useSSL=false", Cause.DENIED),
        ("jdbc:mariadb://app:{pw}@127.0.0.1:{port}?useSSL=true", Cause.DENIED),
        ("jdbc:mariadb://app:{pw}@127.0.0.1:{port}?useSsl=true&trustServerCertificate=true", None),
        ("mysql://app:wrong@127.0.0.1:{port}/shop", Cause.DENIED),
        ("mysql://app:{pw}@127.0.0.1:{port}/not_yet", Cause.MISSING),
    ],
)
def test_pasted_urls_work(server, url, cause):
    failure = read_once("mysql", url.format(pw=PASSWORD, port=server.port, folder=server.folder)).failure
    assert (failure and failure.cause) == cause, failure


def test_values_are_exact(server):
    query = "SELECT 18446744073709551615 a, 1234567890123456789.10 b, NULL c, TIMESTAMP '2026-01-02 03:04:05' d, '5%' e"
    row = {"a": 2**64 - 1, "b": Decimal("1234567890123456789.10"), "c": None, "d": "2026-01-02T03:04:05", "e": "5%"}
    assert fields(ask(server, query)) == {"value": 2**64 - 1, "rows": [row]}


def test_a_parameter_is_only_a_value(server):
    rows = "(SELECT 7 seq UNION SELECT 8) s"
    query = f"SELECT seq, {placeholder(1)} t FROM {rows} WHERE seq = {placeholder(0)} AND 'a' LIKE '%'"
    assert fields(ask(server, bound=(query, ("7", "\\'; --"))))["rows"] == [{"seq": 7, "t": "\\'; --"}]


@pytest.fixture(scope="module")
def guarded(server):
    server.sql("CREATE TABLE shop.guarded ENGINE=MyISAM SELECT 1 n")
    server.sql("CREATE FUNCTION shop.wipe() RETURNS int BEGIN DELETE FROM shop.guarded; RETURN 1; END")


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM guarded",
        "DROP TABLE guarded",
        "SELECT 1; COMMIT; DELETE FROM guarded",
        "SELECT wipe()",
        "/*! CREATE TABLE copied */ SELECT 1",
        "SELECT 1 INTO OUTFILE '{folder}/copied'",
        "SELECT FROM WHERE",
        "SELECT misspelt FROM guarded",
    ],
)
def test_a_write_or_a_bad_query_blocks_and_changes_nothing(server, guarded, query):
    failure = ask(server, query.format(folder=server.folder)).failure
    assert failure.cause in (Cause.DENIED, Cause.UNPREPARED), failure
    assert server.sql("SELECT n FROM shop.guarded") == ((1,),)
    assert not server.sql("SHOW TABLES FROM shop LIKE 'copied'")
    assert not (server.folder / "copied").exists()


def test_ten_million_rows_are_refused(server):
    failure = ask(server, "SELECT repeat('x', 2000) FROM " + ", ".join(f"({TEN_ROWS}) t{n}" for n in range(7))).failure
    assert failure.cause is Cause.DENIED
    assert "over the limit" in failure.text


@pytest.mark.parametrize("count", ["100000000000", placeholder(0)], ids=["typed", "bound"])
def test_a_cancelled_poll_ends_its_query(server, count):
    # Unlike SLEEP, this does not notice that its client has left.
    query = f"SELECT BENCHMARK({count}, SHA2('x', 256))"

    def running():
        return server.sql("SELECT 1 FROM information_schema.PROCESSLIST WHERE USER = 'app' AND TIME > 0 AND INFO > ''")

    async def run():
        async with opened("mysql", server.url, bound=(query, ("100000000000",))) as target:
            await cancel_when(target, running)

    asyncio.run(run())
    eventually(lambda: not running())


def test_one_connection_is_kept_and_is_replaced_unnoticed_when_the_server_drops_it(server):
    async def run():
        async with opened("mysql", server.url, "SELECT CONNECTION_ID()") as target:
            first, second = [fields(await target.read())["value"] for _ in range(2)]
            server.sql("KILL %s", first)
            assert first == second != fields(await target.read())["value"]

    asyncio.run(run())
    eventually(lambda: not server.sql("SELECT 1 FROM information_schema.PROCESSLIST WHERE USER = 'app'"))


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ("socket={folder}/socket", None),
        ("ssl-mode=DISABLED", None),
        ("useSSL=true&allowPublicKeyRetrieval=false", None),
        ("useSSL=false&allowPublicKeyRetrieval=false", "allowPublicKeyRetrieval is false"),
    ],
)
def test_a_login_that_the_server_has_not_cached_works(mysql, options, problem):
    mysql.sql("FLUSH PRIVILEGES")
    failure = read_once("mysql", f"{mysql.url}?{options.format(folder=mysql.folder)}").failure
    assert problem in failure.text if problem else failure is None


def test_an_ed25519_account_says_what_to_install(mariadb, monkeypatch):
    monkeypatch.setitem(sys.modules, "nacl", None)
    mariadb.sql("INSTALL SONAME 'auth_ed25519'")
    mariadb.sql("CREATE USER curve IDENTIFIED VIA ed25519 USING PASSWORD('k7')")
    failure = read_once("mysql", f"mysql://curve:k7@127.0.0.1:{mariadb.port}").failure
    assert (failure.cause, "install pynacl" in failure.text) == (Cause.DENIED, True)


@pytest.mark.parametrize("clause", ["LIMIT {0} OFFSET {1}", "limit {1}, {0}"])
def test_a_limit_takes_a_parameter(server, clause):
    query = f"SELECT {placeholder(0)} t, n FROM ({TEN_ROWS.replace('0', '0 n')}) s ORDER BY n "
    bound = (query + clause.format(placeholder(0), placeholder(1)), ("2", "7"))
    assert fields(ask(server, bound=bound))["rows"] == [{"t": "2", "n": 7}, {"t": "2", "n": 8}]


@pytest.fixture(scope="module")
def flags(server):
    server.sql("CREATE TABLE shop.flags (id bigint, done boolean, note char(10))")
    server.sql("INSERT INTO shop.flags VALUES (9007199254740992, false, 'running'), (9007199254740993, true, NULL)")


def test_a_parameter_is_never_cut_to_fit_its_column(server, flags):
    def count(column, value):
        return ask(server, bound=(f"SELECT count(*) FROM flags WHERE {column} = {placeholder(0)}", (value,)))

    assert fields(count("id", "9007199254740993"))["value"] == 1
    assert count("done", "true").failure.cause is Cause.DENIED


@pytest.mark.parametrize("until", ["value == true", "not (value != true)", "value == 1"])
def test_a_boolean_is_true_and_is_1(program, server, flags, until):
    target = {"url": server.url, "query": "SELECT done FROM flags WHERE note IS NULL"}
    assert program.wait(mysql=target, until=until, max_polls=1).code == 0


def test_the_values_are_searched_and_no_columns_name(server, flags):
    reading = ask(server, "SELECT done, note FROM flags ORDER BY id", names=frozenset({"text"}))
    assert reading.searched == "0\nrunning\n1\n"


def test_a_database_that_is_dropped_is_gone(program, server):
    server.sql("CREATE DATABASE doomed")
    watch = program.add(mysql=server.url.replace("/shop", "/doomed"), until="gone()", every=0.1, timeout="2m")
    still_waiting(program, watch)
    server.sql("DROP DATABASE doomed")
    assert verdict_of(program, watch) == DONE


def test_a_server_that_refuses_the_login_or_the_query_is_plainly_there(server):
    assert read_once("mysql", server.url.replace(PASSWORD, "wrong")).failure.answered
    assert ask(server, "SELECT * FROM misspelt").failure.answered
