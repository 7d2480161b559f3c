"""A real MariaDB: pasted URLs, exact rows, and queries that can't write or linger."""

import asyncio
from decimal import Decimal

import pytest

from tests.support.databases import cancel_when, fields, opened, read_once
from tests.support.outcomes import DONE, still_waiting, verdict_of
from tests.support.servers.mariadb import PASSWORD
from tests.support.waiting import eventually
from watchtui._core.kinds.sql import placeholder
from watchtui._core.reading import Cause


def ask(server, query=None, **options):
    return read_once("mysql", server.url, query, **options)


def test_a_table_that_appears_later_is_waited_for_and_each_poll_sees_new_rows(program, mariadb):
    target = {"url": mariadb.url, "query": "SELECT count(*) FROM later;"}
    watch = program.add(mysql=target, until="value == 1", every=0.1, timeout="2m")
    eventually(lambda: "doesn't exist" in (program.show(watch)["error"] or ""), 60)
    mariadb.sql("CREATE TABLE shop.later (n int)")
    still_waiting(program, watch)
    mariadb.sql("INSERT INTO shop.later VALUES (1)")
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
        ("mysql://app:wrong@127.0.0.1:{port}/shop", Cause.DENIED),
        ("mysql://app:{pw}@127.0.0.1:{port}/not_yet", Cause.MISSING),
    ],
)
def test_pasted_urls_work(mariadb, url, cause):
    failure = read_once("mysql", url.format(pw=PASSWORD, port=mariadb.port, folder=mariadb.folder)).failure
    assert (failure and failure.cause) == cause, failure


def test_values_are_exact(mariadb):
    query = "SELECT 18446744073709551615 a, 1234567890123456789.10 b, NULL c, TIMESTAMP '2026-01-02 03:04:05' d, '5%' e"
    row = {"a": 2**64 - 1, "b": Decimal("1234567890123456789.10"), "c": None, "d": "2026-01-02T03:04:05", "e": "5%"}
    assert fields(ask(mariadb, query)) == {"value": 2**64 - 1, "rows": [row]}


def test_a_parameter_is_only_a_value(mariadb):
    query = f"SELECT seq, {placeholder(1)} t FROM seq_1_to_9 WHERE seq = {placeholder(0)} AND 'a' LIKE '%'"
    assert fields(ask(mariadb, bound=(query, ("7", "\\'; --"))))["rows"] == [{"seq": 7, "t": "\\'; --"}]


@pytest.fixture(scope="module")
def guarded(mariadb):
    mariadb.sql("CREATE TABLE shop.guarded ENGINE=MyISAM SELECT 1 n")
    mariadb.sql("CREATE FUNCTION shop.wipe() RETURNS int BEGIN DELETE FROM shop.guarded; RETURN 1; END")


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
def test_a_write_or_a_bad_query_blocks_and_changes_nothing(mariadb, guarded, query):
    failure = ask(mariadb, query.format(folder=mariadb.folder)).failure
    assert failure.cause in (Cause.DENIED, Cause.UNPREPARED), failure
    assert mariadb.sql("SELECT n FROM shop.guarded") == ((1,),)
    assert not mariadb.sql("SHOW TABLES FROM shop LIKE 'copied'")
    assert not (mariadb.folder / "copied").exists()


def test_ten_million_rows_are_refused(mariadb):
    failure = ask(mariadb, "SELECT seq, repeat('x', 200) FROM seq_1_to_10000000").failure
    assert failure.cause is Cause.DENIED
    assert "over the limit" in failure.text


@pytest.mark.parametrize("count", ["100000000000", placeholder(0)], ids=["typed", "bound"])
def test_a_cancelled_poll_ends_its_query(mariadb, count):
    # Unlike SLEEP, this does not notice that its client has left.
    query = f"SELECT BENCHMARK({count}, MD5('x'))"

    def running():
        return mariadb.sql(
            "SELECT 1 FROM information_schema.PROCESSLIST WHERE USER = 'app' AND TIME_MS > 200 AND INFO > ''"
        )

    async def run():
        async with opened("mysql", mariadb.url, bound=(query, ("100000000000",))) as target:
            await cancel_when(target, running)

    asyncio.run(run())
    eventually(lambda: not running())


def test_one_connection_is_kept_and_is_replaced_unnoticed_when_the_server_drops_it(mariadb):
    async def run():
        async with opened("mysql", mariadb.url, "SELECT CONNECTION_ID()") as target:
            first, second = [fields(await target.read())["value"] for _ in range(2)]
            mariadb.sql("KILL %s", first)
            assert first == second != fields(await target.read())["value"]

    asyncio.run(run())
    eventually(lambda: not mariadb.sql("SELECT 1 FROM information_schema.PROCESSLIST WHERE USER = 'app'"))
