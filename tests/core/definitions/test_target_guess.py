import pytest
from hypothesis import given
from hypothesis import strategies as st

from watchtui._core.definitions.target_guess import bare_kind, guess_kind, short_form
from watchtui._core.kinds import KINDS

TOOLS = ("jenkins.get_build", "docker.health")


@pytest.mark.parametrize(
    ("typed", "kind", "target"),
    [
        ("https://app.example.com/a?b=1&c=2", "http", None),
        (" HTTP://localhost ", "http", "HTTP://localhost"),
        ("{env.BASE}/health", "http", None),
        ("ftp://example.com/x", "http", None),
        ("localhost:8080/health", "http", "http://localhost:8080/health"),
        ("10.0.0.7/health", "http", "http://10.0.0.7/health"),
        ("app.example.com/version", "http", "https://app.example.com/version"),
        ("db:5432", "tcp", None),
        ("http:80", "tcp", None),
        ("[::1]:80", "tcp", None),
        (":8080", "tcp", "localhost:8080"),
        ("unix:///run/app.sock", "tcp", None),
        ("dns://10.0.0.2/app.test?type=TXT", "dns", None),
        ("TLS://ldap:636", "tls", None),
        ("tls:443", "tcp", None),
        ("grpcs://api/shop.Orders", "grpc", None),
        ("ping://nas", "ping", None),
        ("4242", "process", None),
        ("PID 4242", "process", "4242"),
        ("report.pdf", "file", None),
        ("build.out/report", "file", None),
        ("out/*.tar", "file", None),
        ("logs/*.log", "file", None),
        ("~/My Reports/q3.pdf", "file", None),
        ("'my report.pdf'", "file", "my report.pdf"),
        ("/var/log/syslog", "log", None),
        ("jenkins.log", "log", None),
        ("jenkins.get_build", "tool", None),
        ("jenkins.get_biuld", "tool", None),
        ("jenkins.d/state", "file", None),
        ("kubectl get job etl", "command", None),
        ("./check.sh --quick", "command", None),
        ("/bin/ls|wc", "command", None),
        ("$ uptime", "command", "uptime"),
        ("$ db:5432", "command", "db:5432"),
    ],
)
def test_the_kind_is_told_from_the_text(typed, kind, target):
    assert guess_kind(typed, TOOLS) == kind
    assert short_form(typed, kind) == (target or typed)


@pytest.mark.parametrize(
    ("typed", "kind", "target"),
    [("db:8080", "http", "http://db:8080"), ("8080", "tcp", "localhost:8080"), ("4242", "file", "4242")],
)
def test_a_text_is_fitted_to_the_kind_that_was_chosen(typed, kind, target):
    assert short_form(typed, kind) == target


@pytest.mark.parametrize("typed", ["4242", "pid:42", "ready", "app.log", "ftp://host/x", "example.com/x", "{env.URL}"])
def test_a_stray_word_is_no_bare_target(typed):
    assert bare_kind(typed) is None


@pytest.mark.parametrize("kind", [kind for kind in KINDS.values() if "://" in kind.example], ids=lambda kind: kind.name)
def test_every_short_form_with_a_scheme_may_be_bare(kind):
    assert bare_kind(kind.example) == kind.name


@given(st.text("abc./~*:_1", min_size=1))
def test_a_single_word_is_never_taken_for_a_command(word):
    assert guess_kind(word, TOOLS) in KINDS.keys() - {"command"}
