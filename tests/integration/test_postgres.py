"""A real PostgreSQL: logging in as psql does, exact rows, and queries that can't write or linger."""

import asyncio
import subprocess
from decimal import Decimal

import pytest

from tests.support.databases import cancel_when, fields, opened, read_once
from tests.support.outcomes import DONE, UNREADABLE, ending, still_waiting, verdict_of
from tests.support.servers.locating import find
from tests.support.servers.postgres import PASSWORD
from tests.support.waiting import eventually
from watchtui._core.kinds.sql import placeholder
from watchtui._core.reading import Cause


def ask(server, query=None, **options):
    return read_once("postgres", server.url, query, **options)


def test_a_table_that_appears_later_is_waited_for_and_each_poll_sees_new_rows(program, postgres):
    target = {"url": postgres.url, "query": "SELECT count(*) FROM later;"}
    watch = program.add(postgres=target, until="value == 1", every=0.1, timeout="2m")
    eventually(lambda: "does not exist" in (program.show(watch)["error"] or ""), 60)
    postgres.sql("CREATE TABLE later (n int)")
    still_waiting(program, watch)
    postgres.sql("INSERT INTO later VALUES (1)")
    assert verdict_of(program, watch) == DONE


def test_a_wrong_password_blocks_at_once_and_is_not_shown(program, postgres):
    result = program.wait(postgres=postgres.url.replace(PASSWORD, "wr/o#ng@1"), timeout="2m")
    assert ending(result) == UNREADABLE
    assert "password authentication failed" in result.out
    assert "o#ng" not in result.out + result.err


def test_a_server_that_is_starting_is_waited_for(postgres):
    with postgres.standby(hot=False) as starting:
        failure = ask(starting).failure
    assert failure.cause is Cause.DOWN
    assert "accepting connections" in failure.text and not failure.answered


def test_recovery_ends_at_the_promotion(program, postgres):
    with postgres.standby(hot=True) as standby:
        assert read_once("postgres", standby.url + "?target_session_attrs=primary").failure.cause is Cause.DOWN
        assert read_once("postgres", standby.url + "?sslmode=require").failure.cause is Cause.DENIED
        watch = program.add(postgres=standby.url, until="not postgres.in_recovery", every=0.1, timeout="2m")
        still_waiting(program, watch)
        standby.promote()
        assert verdict_of(program, watch) == DONE


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql+psycopg2://admin:{pw}@127.0.0.1:{port}/postgres?sslmode=require&connect_timeout=30", None),
        ("host=127.0.0.1 port={port} user=admin password='{pw}' dbname=postgres sslmode=disable", None),
        ("postgres://admin@/postgres?host={folder}&port={port}", None),
        ("postgres://admin:{pw}@127.0.0.1:{port}/postgres?sslmode=verify-full&sslrootcert={ca}", None),
        ("postgres://admin:{pw}@127.0.0.1:{port}/postgres?sslmode=verify-full", Cause.DENIED),
        ("postgres://admin:{pw}@127.0.0.1:{port}/postgres?sslmode=verify-ca&sslrootcert={ca}", None),
        ("jdbc:postgresql://admin:{pw}@127.0.0.1:{port}/postgres?ssl=true", Cause.DENIED),
        ("postgres://admin:wrong@127.0.0.1:{port}/postgres?channel_binding=require", Cause.DENIED),
        ("postgres://admin:{pw}@127.0.0.1:{port}/not_yet", Cause.MISSING),
        ("postgres://admin@127.0.0.1:{port}/postgres", Cause.DENIED),
    ],
)
def test_pasted_connection_strings_work(postgres, url, cause):
    url = url.format(pw=PASSWORD, port=postgres.port, folder=postgres.folder, ca=postgres.ca_file)
    failure = read_once("postgres", url).failure
    assert (failure and failure.cause) == cause, failure


def test_the_password_file_and_variables_are_the_watchs_own(postgres, tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    env = {"HOME": str(tmp_path), "PGPORT": str(postgres.port), "PGUSER": "admin", "PGDATABASE": "postgres"}

    def failure(url="postgres://127.0.0.1", **more):
        return read_once("postgres", url, env=env | more).failure

    assert failure().cause is Cause.DENIED
    assert failure(PGPASSWORD=PASSWORD) is None
    assert failure("{env.DATABASE_URL}", DATABASE_URL=postgres.url) is None
    (tmp_path / ".pg_service.conf").write_text(f"[shop]\nhost=127.0.0.1\npassword={PASSWORD}\n")
    assert failure("service=shop") is None
    passfile = tmp_path / ".pgpass"
    passfile.write_text(f"# mine\r\nother:*:*:*:no\r\n127.0.0.1:*:*:admin:{PASSWORD}\r\n")
    passfile.chmod(0o644)
    assert "chmod 600" in failure().text
    passfile.chmod(0o600)
    assert failure() is None


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("9007199254740993", 9007199254740993),
        ("12345678901234567890.123456789", Decimal("12345678901234567890.123456789")),
        ("0.1::real", Decimal("0.1")),
        ("'NaN'::numeric", "NaN"),
        ("NULL", None),
        ("true", True),
        ("date '2026-01-02'", "2026-01-02"),
        ("timestamptz '2026-01-02 03:04:05+01'", "2026-01-02T02:04:05+00:00"),
        ("'infinity'::timestamptz", "infinity"),
        ("interval '90.5s'", Decimal("90.5")),
        ("""'{"a": [1.10]}'::jsonb""", {"a": [Decimal("1.10")]}),
        ("ARRAY[1, NULL]", [1, None]),
        ("'16/B374D848'::pg_lsn", "16/B374D848"),
        ("int4range(1, 5)", {"lower": 1, "upper": 5}),
        ("date '9999-12-31'", "9999-12-31"),
        ("ARRAY[date '0001-01-01', '-infinity']", ["0001-01-01", "-infinity"]),
        ("timestamp '9999-12-31 23:59:59.999999'", "9999-12-31T23:59:59.999999"),
        ("daterange('9999-12-31', 'infinity')", {"lower": "9999-12-31", "upper": "infinity"}),
        ("'running'::char(10)", "running"),
        ("ARRAY['a'::char(3)]", ["a"]),
        ("ARRAY[point(1, 2)]", ["(1,2)"]),
        ("NULL::point", None),
    ],
)
def test_values_are_exact(postgres, expression, value):
    assert fields(ask(postgres, f"SELECT {expression} AS x")) == {"value": value, "rows": [{"x": value}]}


def test_no_row_gives_no_value_and_no_column_is_lost(postgres):
    assert fields(ask(postgres, "SELECT 1 WHERE false")) == {"rows": []}
    assert fields(ask(postgres, 'SELECT 1 AS "n%", 2 AS "n%"'))["rows"] == [{"n%": 1, "n%_2": 2}]
    assert fields(ask(postgres, "-- which?\nSHOW transaction_read_only"))["value"] == "on"


def test_a_parameter_is_a_value_of_the_type_that_its_place_calls_for(postgres):
    number, text = placeholder(0), placeholder(1)
    query = f"SELECT n, {text} AS t FROM generate_series(1, 9) n WHERE n = {number} AND '7' = {number} LIMIT {number}"
    assert fields(ask(postgres, bound=(query, ("7", "'; --"))))["rows"] == [{"n": 7, "t": "'; --"}]
    assert ask(postgres, bound=(query, ("7 OR true", ""))).failure.cause is Cause.DENIED


@pytest.fixture(scope="module")
def guarded(postgres):
    postgres.sql(
        "CREATE TABLE guarded (n serial); INSERT INTO guarded DEFAULT VALUES;"
        "CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM guarded'"
    )


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM guarded",
        "SELECT 1; COMMIT; DELETE FROM guarded",
        "WITH gone AS (DELETE FROM guarded RETURNING n) SELECT * FROM gone",
        "EXPLAIN ANALYZE DELETE FROM guarded",
        "SELECT wipe()",
        "SELECT set_config('transaction_read_only', 'off', true), wipe()",
        "SELECT nextval('guarded_n_seq')",
        "SELECT * INTO copied FROM guarded",
        "SELECT * FROM guarded FOR UPDATE",
        "DO $$ BEGIN DELETE FROM guarded; END $$",
        "/* /* */ SELECT */ COPY guarded TO '{folder}/copied'",
        "SELECT FROM WHERE",
    ],
)
def test_a_write_or_a_syntax_error_blocks_and_changes_nothing(postgres, guarded, query):
    failure = ask(postgres, query.format(folder=postgres.folder)).failure
    assert failure.cause in (Cause.DENIED, Cause.UNPREPARED), failure
    left = "SELECT count(*), (SELECT last_value FROM guarded_n_seq), to_regclass('copied') FROM guarded"
    assert postgres.sql(left) == "1|1|"
    assert not (postgres.folder / "copied").exists()


@pytest.mark.parametrize("query", ["SELECT generate_series(1, 10000000)", "SELECT repeat('x', 80000000)"])
def test_a_huge_result_is_refused(postgres, query):
    failure = ask(postgres, query).failure
    assert failure.cause is Cause.DENIED
    assert "over the limit" in failure.text


def test_a_cancelled_poll_ends_its_query_and_the_connection(postgres):
    def sessions(state):
        return postgres.sql(f"SELECT count(*) FROM pg_stat_activity WHERE application_name = 'slow' AND {state}")

    async def run():
        async with opened("postgres", postgres.url + "?application_name=slow", "SELECT pg_sleep(600)") as target:
            await cancel_when(target, lambda: sessions("wait_event = 'PgSleep'") == "1")

    asyncio.run(run())
    eventually(lambda: sessions("true") == "0")


def test_one_connection_is_kept_and_is_replaced_unnoticed_when_the_server_drops_it(postgres):
    async def backends(**options):
        async with opened("postgres", postgres.url, "SELECT pg_backend_pid()", **options) as target:
            found = [fields(await target.read())["value"] for _ in range(2)]
            postgres.sql(f"SELECT pg_terminate_backend({found[-1]}, 20000)")
            return len({*found, fields(await target.read())["value"]})

    assert asyncio.run(backends()) == 2
    assert asyncio.run(backends(reconnect=True)) == 3


@pytest.mark.parametrize(
    "expression",
    [
        *(
            "(1, 'a b', NULL)",
            "'{[1,3), [5,9)}'::int4multirange",
            "(SELECT n FROM pg_description n ORDER BY objoid LIMIT 1)",
        ),
        *("point(1.5, 2)", "circle '<(1,2),3>'", "box '(1,2),(3,4)'", "path '[(1,2),(3,4)]'", "'(0,1)'::tid"),
        *("inet '10.0.0.1'", "inet '::ffff:1.2.3.4'", "cidr '10.0.0.0/8'", "'10:20:14'::pg_snapshot", "1.5::money"),
        *("'pg_class'::regclass", "'r'::\"char\"", "'FFFFFFFF/1'::pg_lsn", "interval 'infinity'"),
    ],
)
def test_a_value_that_json_has_no_type_for_is_as_psql_shows_it(postgres, expression):
    query = f"SELECT {expression} AS x, 7 AS x -- the end"
    assert fields(ask(postgres, query))["rows"] == [{"x": postgres.sql(f"SELECT {expression}"), "x_2": 7}]


def test_an_interval_is_as_many_seconds_as_the_server_says(postgres):
    query = "SELECT i, extract(epoch FROM i) e FROM unnest('{1 year 2 mons 3 days, -13 mons 00:00:01.5}'::interval[]) i"
    assert [row["i"] - row["e"] for row in fields(ask(postgres, query))["rows"]] == [0, 0]


def test_a_cast_keeps_the_order_and_the_parameters(postgres):
    postgres.sql("CREATE TYPE mood AS ENUM ('low', 'high')")
    query = f"SELECT m FROM unnest(enum_range(NULL::mood)) m WHERE 1 = {placeholder(0)} ORDER BY m"
    assert fields(ask(postgres, bound=(query, ("1",))))["rows"] == [{"m": "low"}, {"m": "high"}]


@pytest.mark.parametrize("where", ["url", "environment"])
@pytest.mark.parametrize(
    "settings",
    [
        *("channel_binding=require", "channel_binding=require sslmode=disable", "channel_binding=prefer"),
        *("require_auth=scram-sha-256", "require_auth=md5,password", "require_auth=!scram-sha-256"),
        *("require_auth=!password,!none", "require_auth=none", "require_auth=scram", "require_auth=!md5,none"),
        *("channel_binding=require require_auth=scram-sha-256", "gssencmode=require", "gssencmode=disable"),
        *("sslmode=verify-ca", "sslmode=require ssl_min_protocol_version=TLSv1.3", "sslcertmode=require"),
    ],
)
def test_a_login_is_made_only_where_psql_makes_it(postgres, settings, where):
    url, env = postgres.url, {"HOME": "/nonexistent"}
    if where == "url":
        url += "?" + settings.replace(" ", "&")
    else:
        pairs = (each.split("=") for each in settings.split())
        env |= {"PG" + key.replace("_", "").upper(): value for key, value in pairs}
    by_psql = subprocess.run([find("psql"), "-Xw", url, "-c", ""], env=env, capture_output=True).returncode == 0
    failure = read_once("postgres", url, "SELECT 1", env=env).failure
    assert failure is None if by_psql else failure.cause in (Cause.DENIED, Cause.UNPREPARED)


def test_a_server_that_asks_for_no_password_has_not_proved_itself(postgres):
    trusting = f"postgres://admin@/postgres?host={postgres.folder}&port={postgres.port}"
    assert "asks for no password" in read_once("postgres", trusting + "&require_auth=scram-sha-256").failure.text
    assert "asks for no password" in read_once("postgres", trusting + "&channel_binding=require").failure.text
    assert read_once("postgres", trusting + "&require_auth=none").failure is None


def test_a_bound_login_takes_a_password_beyond_ascii(postgres):
    postgres.sql("CREATE USER accents PASSWORD U&'cafe\\0301\\00A0x'")
    url = f"postgres://accents:cafe\u0301\u00a0x@127.0.0.1:{postgres.port}/postgres?channel_binding=require"
    assert read_once("postgres", url).failure is None


def test_a_watch_for_a_drop_does_not_block_it(program, postgres):
    postgres.sql("CREATE DATABASE doomed")
    watch = program.add(postgres=postgres.url.removesuffix("postgres") + "doomed", until="gone()", timeout="2m")
    eventually(lambda: program.show(watch)["polls"], 60)
    postgres.sql("DROP DATABASE doomed")
    assert verdict_of(program, watch) == DONE


@pytest.mark.parametrize(("keys", "code"), [({"contains": "done"}, 124), ({"match": '^say "hi"$'}, 0)])
def test_the_values_are_searched_and_no_columns_name(program, postgres, keys, code):
    target = {"url": postgres.url, "query": """SELECT false AS done, 'say "hi"'"""}
    assert program.wait(postgres=target, max_polls=1, **keys).code == code


def test_a_json_column_is_searched_as_the_server_wrote_it(postgres):
    reading = ask(postgres, """SELECT '{"a":"b"}'::jsonb, ARRAY['c', 'd'], 1.50""", names=frozenset({"text"}))
    assert reading.searched == '{"a": "b"}\nc\nd\n1.50'


@pytest.mark.parametrize("query", ["SELECT 1 / 0", "SELECT * FROM misspelt"])
def test_a_querys_own_error_does_not_make_the_server_unreachable(program, postgres, query):
    assert program.wait(postgres={"url": postgres.url, "query": query}, until="not reachable", max_polls=1).code != 0
