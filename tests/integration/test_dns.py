"""The `dns` kind against dnsmasq."""

import json

import pytest

from tests.support.outcomes import DONE, ending, still_waiting, verdict_of
from tests.support.servers.dnsmasq import LONG_TEXT, TTL
from tests.targets.conftest import out_of_descriptors, targets  # noqa: F401
from watchtui._core.kinds import read_target
from watchtui._core.reading import Cause, Failure


@pytest.fixture
def ask(targets, dnsmasq):  # noqa: F811
    return lambda question: targets.read(read_target("dns", dnsmasq.url(question)))


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("web.test", ["127.0.0.11", "127.0.0.12"]),
        ("www.test?type=AAAA", ["::1"]),
        ("www.test?type=CNAME", ["web.test"]),
        ("mail.test?type=MX", ["10 web.test"]),
        ("_ldap._tcp.test?type=SRV", ["0 0 389 web.test"]),
        ("spf.test?type=TXT", ["v=spf1 -all"]),
        pytest.param("long.test?type=TXT", [LONG_TEXT], id="long"),
        ("127.0.0.11", ["web.test"]),
    ],
)
async def test_the_answers_are_sorted_texts(ask, question, answers):
    reading = await ask(question)
    assert (json.loads(reading.text), reading.facts) == ({"answers": answers}, {"status": "NOERROR", "ttl": TTL})


@pytest.mark.parametrize(
    ("question", "status", "absent"),
    [("no.test", "NXDOMAIN", True), ("web.test?type=TXT", "NOERROR", False), ("www.test?type=TXT", "NOERROR", False)],
)
async def test_only_a_name_that_does_not_exist_is_absent(ask, question, status, absent):
    reading = await ask(question)
    assert (reading.text, reading.facts, reading.absent) == ('{"answers": []}', {"status": status}, absent)


async def test_a_resolver_that_refuses_is_unreadable(ask):
    reading = await ask("app.invalid")
    assert (reading.failure, reading.absent) == (
        Failure(Cause.DOWN, "the resolver answered REFUSED", answered=True),
        False,
    )


async def test_an_alias_that_the_resolver_does_not_follow_is_unreadable(ask):
    assert "an alias of shop.cdn.invalid" in (await ask("shop.test")).failure.text
    assert (await ask("shop.test?type=CNAME")).summary == "CNAME shop.cdn.invalid"


@pytest.mark.parametrize(
    ("question", "keys", "holds"),
    [
        ("web.test", {"match": r"^127\.0\.0\.12$"}, True),
        ("no.test", {"contains": "answers"}, False),
        ("shop.test", {"until": '"127.0.0.11" not in answers'}, False),
        ("app.invalid", {"until": "not reachable"}, False),
    ],
)
def test_a_condition_is_about_the_answers_alone(program, dnsmasq, question, keys, holds):
    assert (ending(program.wait(dns=dnsmasq.url(question), max_polls=1, **keys)) == DONE) is holds


async def test_our_own_shortage_is_not_the_resolvers(targets, dnsmasq, out_of_descriptors):  # noqa: F811
    target = targets.open(read_target("dns", dnsmasq.url("web.test")))
    await target.read()
    with out_of_descriptors():
        reading = await target.read()
    assert reading.failure.cause is Cause.LOCAL


def test_a_name_is_waited_for_until_it_is_published(program, dnsmasq):
    watch = program.add(dns={"host": "new.test", "resolver": dnsmasq.address}, every=0.1, timeout="2m")
    still_waiting(program, watch)
    dnsmasq.publish(new="127.0.0.13")
    assert verdict_of(program, watch) == DONE


def test_a_bare_url_takes_the_flags_of_its_kind(program, dnsmasq):
    flags = ("--record", "txt", "--until", '"v=spf1 -all" in answers', "--max-polls", "1", "--json")
    assert ending(program.run("wait", dnsmasq.url("spf.test"), *flags)) == DONE
