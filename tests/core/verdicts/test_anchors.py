"""`^` and `$` match at each line in every regex, and colour codes are no part of a text."""

import pytest

from tests.support.story import Story


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        ("^ready$", "booting\nready\nserving", True),
        ("^ready$", "booting\r\nready \r\nserving", True),
        ("^100%$", "10%\r100%\rdone", True),
        ("^ready$", "booting\n\x1b[32mready\x1b(B\x1b[m\nserving", True),
        (r"^ready\r$", "booting\r\nready\r\nserving", True),
        ("^ready$", "not ready\nready soon", False),
        (r"\Aready", "booting\nready", False),
        (r"ready\Z", "ready\nstopping", False),
        ("^(?!ok)", "ok\nmore", False),
        (r"^\s*$", "job1\n\njob2", False),
    ],
)
def test_every_regex_has_the_same_anchors(pattern, text, found):
    ways = [
        ({"match": pattern}, text),
        ({"stages": [{"match": pattern}]}, text),
        ({"until": f'matches(text, "{pattern}")'}, text),
        ({"until": "has(captured.x)", "capture": {"x": pattern}}, text),
        ({"until": "not reachable", "fail_match": pattern}, text),
    ]
    if "\x1b" not in text:
        ways.append(({"until": f'matches(notes, "{pattern}")'}, {"notes": text}))
    assert [not Story(**keys).poll(reply).watch.active for keys, reply in ways] == [found] * len(ways)


def test_a_capture_ends_with_its_line():
    assert Story(match="z", capture={"id": "^id=(.*)$"}).poll("a\r\nid=7\r\nb").watch.memory.captured == {"id": "7"}


def test_coloured_json_has_fields():
    assert Story(until="ok").poll('\x1b[1;39m{\x1b[34m"ok"\x1b[0m: true}\x1b[0m').record["last"] == {"ok": True}
