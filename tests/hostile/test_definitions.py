"""Definitions at and past their limits, through the real command."""

import pytest

BASE = "file: .\nmax_polls: 1\n"
LAUGHS = "- &a0 [x]\n" + "".join(f"- &a{level + 1} [{f'*a{level}, ' * 9}]\n" for level in range(30))
PAST = {
    "size": (BASE + "#" * 5 * 2**20, "5 MB"),
    "aliases": (LAUGHS, "aliases expand"),
    "nesting": (BASE + "name: " + "[" * 100_000, "nest"),
    "condition's length": (BASE + "until: " + "a or " * 800 + "a", "4,000"),
    "condition's depth": (BASE + "until: " + "not " * 60 + "a", "50 levels"),
    "regex": (BASE + "match: ((a{999}){999}){999}", "repeats"),
    "digits": (BASE + "max_errors: " + "9" * 10_000, "max_errors"),
    "passwords": (BASE + "name: " + " ".join(f"a://b:password-{n}@c" for n in range(50_000)), "more passwords"),
    "watches": ("- {file: ., max_polls: 1}\n" * 1001, "max_active"),
}


@pytest.mark.parametrize("limit", PAST)
def test_past_a_limit_a_definition_is_refused(program, capped, limit):
    content, cause = PAST[limit]
    result = capped("add", "-f", program.definition(content.encode()))
    assert result.code == 2 and cause in result.err and len(result.err) < 1000, result.err[:1000]


def test_an_endless_file_is_refused(capped):
    result = capped("wait", "-f", "/dev/zero")
    assert result.code == 2 and "5 MB" in result.err


def test_at_the_limits_a_definition_is_watched(program, capped):
    until = "not " * 48 + "file.exists" + " or file.exists" * 253
    content = f"{BASE}until: {until}\nmessage: x".ljust(5 * 2**20, "x")
    assert capped("wait", "-f", program.definition(content.encode())).code == 0


def test_a_thousand_watches_may_each_have_a_password(program, capped):
    watches = [{"http": f"http://me:password-{number}@localhost:1", "timeout": 600} for number in range(1000)]
    assert len(capped("add", "--no-start", "--json", "-f", program.definition(watches)).records) == 1000
    assert not any(b"password-" in path.read_bytes() for path in program.home.glob("watchtui.db*"))
