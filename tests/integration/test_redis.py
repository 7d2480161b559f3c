"""A real Redis: replies, the commands that are refused, and a server that is loading."""

import pytest

from tests.support.databases import fields, read_once
from tests.support.outcomes import DONE, still_waiting, verdict_of
from tests.support.servers.redis import PASSWORD
from tests.support.servers.redis import redis as start_redis
from tests.support.waiting import eventually, free_port
from watchtui._core.reading import Cause


def value(server, query):
    return fields(read_once("redis", server.url, query))["value"]


def test_a_queue_is_watched_until_it_is_empty(program, redis):
    redis.client.rpush("jobs", "a")
    watch = program.add(redis={"url": redis.url, "query": "LLEN jobs;"}, until="value == 0", every=0.1, timeout="2m")
    still_waiting(program, watch)
    redis.client.lpop("jobs")
    assert verdict_of(program, watch) == DONE


def test_replies_become_fields(redis):
    redis.client.hset("job 7", mapping={"state": "done"})
    redis.client.xgroup_create("events", "workers", mkstream=True)
    assert value(redis, 'HGETALL "job 7"') == {"state": "done"}
    assert value(redis, ["hget", "job 7", "state"]) == "done"
    assert value(redis, "GET nothing") is None
    assert value(redis, "INFO replication")["role"] == "master"
    assert value(redis, "XINFO GROUPS events")[0]["pending"] == 0


def test_a_key_that_was_never_there_is_empty_only_for_a_watch_that_asks_whether_it_is_so(redis):
    def doubt(**context):
        return read_once("redis", redis.url, "LLEN unheard-of", **context).doubt

    assert "already empty or misspelt" in doubt(stored=True)
    assert doubt() is doubt(stored=True, after_job=True) is doubt(stored=True, cursor={"key_seen": True}) is None


@pytest.mark.parametrize(
    ("key", "until", "reason"),
    [
        ("mail", "value == 0", None),
        ("queue:2", "value == 0", None),
        ("qeuue:1", "value == 0", "ambiguous"),
        ("Queue:1", "value == 0", "ambiguous"),
        ("Queue:1", "value == 0 or not redis.key_exists", None),
    ],
)
def test_a_key_that_is_one_slip_from_another_is_not_taken_for_empty(program, redis, key, until, reason):
    redis.client.rpush("queue:1", "a")
    result = program.wait(redis={"url": redis.url, "query": f"LLEN {key}"}, until=until, max_polls=1)
    assert result.record["reason"] == reason


def test_commands_that_change_nothing_are_read(redis):
    assert value(redis, "ROLE")[0] == "master"
    assert value(redis, "lastsave") > 0
    with start_redis("--cluster-enabled", "yes", "--cluster-port", free_port()) as node:
        assert eventually(lambda: value(node, "cluster info"))["cluster_state"] == "fail"
        assert read_once("redis", node.url, "CLUSTER RESET").failure.cause is Cause.DENIED


def test_a_replica_that_has_lost_its_master_is_not_ready_but_tells_why():
    with start_redis("--replicaof", "127.0.0.1", free_port(), "--replica-serve-stale-data", "no") as stale:
        assert eventually(lambda: value(stale, "INFO replication"))["master_link_status"] == "down"
        for query in (None, "GET a"):
            assert read_once("redis", stale.url, query).failure.cause is Cause.DOWN


def test_the_values_are_searched_and_no_fields_name(redis):
    def searched(query):
        return read_once("redis", redis.url, query, names=frozenset({"text"})).searched

    redis.client.hset("searched", mapping={"done": 'not "yet"'})
    assert (searched("HGETALL searched"), searched("GET nothing")) == ('not "yet"', "")
    assert "\nrole:master\n" in searched("INFO replication")


@pytest.mark.parametrize(
    "query",
    ["DEL kept", "GETDEL kept", "FLUSHALL", "EVAL \"redis.call('del','kept')\" 0", ["DEL kept"], "LLENN kept", "GET"],
)
def test_a_write_or_a_bad_command_blocks_and_changes_nothing(redis, query):
    redis.client.set("kept", "1")
    assert read_once("redis", redis.url, query).failure.cause is Cause.DENIED
    assert redis.client.get("kept") == b"1"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("redis://default:{pw}@127.0.0.1:{port}/3", None),
        ("redis://{pw}@127.0.0.1:{port}", Cause.UNPREPARED),
        ("rediss://:{pw}@127.0.0.1:{tls}?ssl_ca_certs={folder}/ca.pem", None),
        ("rediss://:{pw}@127.0.0.1:{tls}?ssl_cert_reqs=CERT_NONE", None),
        ("rediss://:{pw}@127.0.0.1:{tls}", Cause.DENIED),
        ("redis://:{pw}@127.0.0.1:{port}?ssl_cert_reqs=required", Cause.UNPREPARED),
        ("redis://:wrong@127.0.0.1:{port}", Cause.DENIED),
        ("redis://127.0.0.1:{port}", Cause.DENIED),
        ("redis://:{pw}@127.0.0.1:{port}/99", Cause.DENIED),
    ],
)
def test_pasted_urls_work(redis, url, cause):
    url = url.format(pw=PASSWORD, port=redis.port, tls=redis.tls_port, folder=redis.folder)
    failure = read_once("redis", url).failure
    assert (failure and failure.cause) == cause, failure


def test_a_huge_value_is_refused(redis):
    redis.client.setrange("huge", 40_000_000, "x")
    failure = read_once("redis", redis.url, "GET huge").failure
    redis.client.delete("huge")
    assert "over the limit" in failure.text


def test_a_server_that_is_loading_is_waited_for(redis):
    redis.client.mset({f"load:{n}": "x" * 15 for n in range(20000)})
    redis.client.save()
    slowly = ("--key-load-delay", 5000, "--loading-process-events-interval-bytes", 1024)
    with start_redis("--dir", redis.folder, *slowly) as loading:
        for query in (None, "INFO replication"):
            assert read_once("redis", loading.url, query).failure[:2] == (Cause.DOWN, "Redis is loading its data")
        loading.client.config_set("key-load-delay", 0)
        eventually(lambda: read_once("redis", loading.url).failure is None)
