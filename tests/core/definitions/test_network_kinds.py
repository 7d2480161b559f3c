"""How the network kinds' targets may be written."""

import pytest

from watchtui._core.errors import Refusal
from watchtui._core.kinds import read_target


@pytest.mark.parametrize(
    ("kind", "node", "spec"),
    [
        ("dns", " app.test ", ("app.test", "A", None)),
        ("dns", "dns:///app.test", ("app.test", "A", None)),
        ("dns", "DNS://app.test/", ("app.test", "A", None)),
        ("dns", "dns://[::1]:5353/_x.app.test.?TYPE=txt", ("_x.app.test.", "TXT", ("::1", 5353))),
        ("dns", {"host": "10.0.0.7", "resolver": "@ns1"}, ("10.0.0.7", "PTR", ("ns1", 53))),
        ("tls", "https://app.test/login?next=1", (("app.test", 443), None, True)),
        ("tls", {"address": "tls://[::1]:636", "server_name": "ldap", "verify": "no"}, (("::1", 636), "ldap", False)),
        ("grpc", "api:50051", (("api", 50051), "", False, True)),
        ("grpc", {"address": "api:1", "service": ""}, (("api", 1), "", False, True)),
        ("grpc", "grpcs://api/shop.Orders", (("api", 443), "shop.Orders", True, True)),
        ("ping", "ping://fe80::1%eth0", ("fe80::1%eth0",)),
        ("tcp", "tcp://db:5432/", ("db", 5432, None)),
        ("tcp", "unix:80", ("unix", 80, None)),
        ("tcp", "unix:/run/a.sock", ("", 0, "/run/a.sock")),
        ("tcp", "unix://a.sock", ("", 0, "a.sock")),
    ],
)
def test_a_target_is_read_as_people_write_it(kind, node, spec):
    assert read_target(kind, node) == spec


@pytest.mark.parametrize(
    ("kind", "node", "words"),
    [
        ("dns", "dns://app.test?type=TXTT", 'did you mean "TXT"'),
        ("dns", "dns://app.test?record=TXT", "?type=TXT"),
        ("dns", {"host": "dns://app.test?type=TXT", "record": "A"}, "give it once"),
        ("dns", "dns://10.0.0.2?type=TXT", "dns://RESOLVER/NAME"),
        ("dns", "app..test", "not valid"),
        ("dns", "https://app.test", "dns://"),
        ("tls", "tls://me:hunter2@app.test", "no user or password"),
        ("tls", "{env.HOST}:443", "not filled in"),
        ("tls", "app.test:70000", "between 1 and 65535"),
        ("tls", "a" * 5000, "longer than"),
        ("grpc", "grpc://api", "port is missing"),
        ("grpc", {"address": "api:1", "verify": "ca.pem"}, "grpcs://"),
        ("ping", "nas:22", "no port"),
        ("tcp", "unix://", "path is missing"),
    ],
)
def test_a_target_that_cannot_be_meant_is_refused(kind, node, words):
    with pytest.raises(Refusal) as refusal:
        read_target(kind, node)
    assert words in str(refusal.value)
    assert "hunter2" not in str(refusal.value)
