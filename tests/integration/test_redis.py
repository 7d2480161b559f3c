"""A real Redis: replies, the commands that are refused, and a server that is loading."""

import pytest

from tests.support.databases import fields, read_once
from tests.support.outcomes import DONE, still_waiting, verdict_of
from tests.support.servers.redis import PASSWORD
from tests.support.servers.redis import redis as start_redis
from tests.support.waiting import eventually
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


def test_a_key_that_was_never_seen_gets_a_warning(redis):
    redis.client.rpush("spelt", "a")
    assert "misspelt" in read_once("redis", redis.url, "LLEN misspelt").warnings[0]
    assert not read_once("redis", redis.url, "LLEN spelt").warnings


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
