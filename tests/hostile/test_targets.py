"""Targets that misbehave, many at a time in one real process, beside a healthy watch."""

import gzip
import os
import signal

import pytest

from tests.support.web import HANG, Reply

MB = 2**20
OVER = ("unreadable", "over the limit of 32 MB")


@pytest.fixture
def expect(program, capped, web):
    """Takes, by name, a watch's keys, its reason (None if it holds), and a part of its detail."""

    def run(cases):
        healthy = {"http": web.script("/healthy", *[{"up": False}] * 4, {"up": True}), "until": "up", "max_polls": 5}
        cases["healthy"] = (healthy | {"every": 0.1}, None, "up is true")
        watches = [{"name": name, "max_polls": 1, "poll_timeout": 150, **keys} for name, (keys, _, _) in cases.items()]
        result = capped("wait", "--json", "-f", program.definition(watches))
        records = {record["name"]: record for record in result.records}
        assert {name: record["reason"] for name, record in records.items()} == {
            name: reason for name, (_, reason, _) in cases.items()
        }, [result.err, *(record["message"][:200] for record in records.values())]
        for name, (_, _, detail) in cases.items():
            assert detail in records[name]["detail"]
        return records

    return run


def test_replies_that_hang_drip_or_explode(expect, web):
    bomb = Reply(gzip.compress(bytes(16 * MB)) * 256, headers={"Content-Encoding": "gzip"})
    loop = Reply(status=302, headers={"Location": "/loop"})
    expect(
        {
            "hang": ({"http": web.script("/hang", HANG), "poll_timeout": 1}, "max-polls", "no answer in 1s"),
            "drip": (
                {"http": web.script("/drip", Reply("x" * 9999, drip=0.05)), "poll_timeout": 1},
                "max-polls",
                "1s",
            ),
            "4 GB": ({"http": web.script("/bomb", bomb), "contains": "x"}, *OVER),
            "4 GB that no condition reads": ({"http": web.url("/bomb")}, None, "HTTP 200"),
            "loop": ({"http": web.script("/loop", loop)}, "max-polls", "redirects"),
            "headers": ({"http": web.script("/headers", Reply(headers={"A": "a" * MB}))}, "max-polls", ""),
        }
    )


def test_readings_that_are_hard_to_judge(expect, web):
    def reply(path, body, until, **keys):
        return {"http": web.script(path, body), "until": until, "message": "{poll}", "progress": "{poll}", **keys}

    digits, numbers = "7" * 10_000, list(range(50_000))
    records = expect(
        {
            "deep list": (reply("/a", "[" * 100_000 + "]" * 100_000, "has(poll[0])"), "max-polls", ""),
            "deep object": (reply("/b", '{"a":' * 100_000 + "1" + "}" * 100_000, "a"), "max-polls", "not JSON"),
            "200 deep": (reply("/c", "[" * 200 + "]" * 200, "changed(poll) or len(poll) == 1"), None, ""),
            "digits": (
                reply("/d", f'{{"a": {digits}, "b": "{digits}"}}', "a == b and a > 1 and version(b) > version('1')"),
                None,
                "777",
            ),
            "exponent": (reply("/e", '{"a": 1e999999999999999999, "b": NaN}', "a < 1 or b > 1"), "max-polls", ""),
            "surrogates": (reply("/f", r'{"\ud800": 1, "a": "\udc00"}', "len(a) == 1"), None, ""),
            "backtracking": (reply("/g", "a" * 60 + "!", 'matches(text, "(a|aa)+$")'), "ambiguous", "time limit"),
            "loops": (reply("/h", numbers, "all(all(a >= 0 for a in poll) for b in poll)"), "ambiguous", "steps"),
            "template": (reply("/i", "x" * MB, "text", message="{poll._raw}" * 10_000), None, ""),
        }
    )
    assert records["digits"]["last"]["a"] == digits
    assert len(records["template"]["message"]) == 4000
    assert records["surrogates"]["last"] == {"\ud800": 1, "a": "\udc00"}


def test_commands_and_files_that_never_end(expect, program):
    os.mkfifo(program.folder / "pipe")
    cases = {
        "flood": ({"command": "yes"}, *OVER),
        "flood of errors": ({"command": "yes >&2", "poll_timeout": 1}, "max-polls", "no answer"),
        "daemon": ({"command": "sleep 600 & echo $!"}, None, ""),
    }
    for path, kind in {"pipe": "a named pipe", "/dev/zero": "a device", ".": "a folder"}.items():
        cases |= {f"{key} {path}": ({key: path, "match": "x"}, "unreadable", kind) for key in ("file", "log")}
    os.kill(expect(cases)["daemon"]["last"], signal.SIGKILL)


def test_a_reading_may_be_as_large_as_the_limit(expect, program):
    (program.folder / "full").write_bytes(b"x" * (32 * MB - 5) + b"ready")
    (program.folder / "over").write_bytes(b"x" * (32 * MB - 4) + b"ready")
    (program.folder / "log").write_bytes(b"x" * 40 * MB + b"broken\n" + b"x" * (MB - 5) + b"ready\n")
    records = expect(
        {
            "full": ({"file": "full", "until": '"ready" in text'}, None, ""),
            "over": ({"file": "over", "until": '"ready" in text'}, *OVER),
            "piped": ({"command": "cat full", "until": '"ready" in text'}, None, ""),
            "piped over": ({"command": "cat over"}, *OVER),
            "log": ({"log": "log", "match": "ready", "fail_match": "absent"}, None, "xxx"),
            "log that fails": ({"log": "log", "match": "ready", "fail_match": "broken"}, "fail-condition", ""),
        }
    )
    assert len(records["full"]["last"]["_raw"].encode()) == 64 * 1024


def test_no_escape_code_is_printed(program, web):
    code = "\x1b]0;title\x07\x1b[2J\x9b2J\x1bP\r\x08"
    url = web.script("/", {code: code, "a": code})
    (program.folder / "log").write_text(f"{code} ready\n")
    watches = program.definition(
        [
            {"http": url, "name": code, "until": "a", "message": "{poll.a}", "origin": code, "max_polls": 1},
            {"command": ["sh", "-c", 'printf %s "$0" >&2; exit 1', code], "max_polls": 1},
            {"log": "log", "match": "ready", "max_polls": 1},
        ]
    )
    commands = [["check", "-f", watches], ["list"], ["list", "--json"], ["events"]]
    commands += [["show", 1], ["show", 2], ["show", 3], ["wait", "-f", program.definition({code: 1})], [code]]
    results = [program.run("add", "--wait", "-f", watches)]
    results += [running.finish() for running in [program.start(*command) for command in commands]]
    for result in results:
        assert result.out + result.err and (result.out + result.err).replace("\n", "").isprintable(), result
