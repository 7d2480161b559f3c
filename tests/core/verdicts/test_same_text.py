"""The same text gives the same verdict, whichever kind of target it comes from."""

import random
import re

LINES = ["ready", "not ready", "ready to stop", "FAILED: disk", "step 2 FAILED", "100%", "booting"]
SEARCHES = [
    ("match", "^ready$"),
    ("match", "FAILED$"),
    ("match", r"^\d+%$"),
    ("match", "(?i)^failed: d"),
    ("contains", "FAILED: disk"),
    ("contains", "not ready"),
]


def as_printed(dice, line):
    """A line with colour codes inside it, and one of the ways in which a line can end."""
    start, end = sorted(dice.randint(0, len(line)) for _ in range(2))
    on, off = dice.choice([("", ""), ("\x1b[1;31m", "\x1b[0m"), ("\x1b[32m", "\x1b(B\x1b[m")])
    return line[:start] + on + line[start:end] + off + line[end:] + dice.choice(["\n", "\r\n", " \n", "\r"])


def test_a_search_finds_the_same_in_a_file_a_command_a_page_a_log_a_stream_and_a_job(program, web):
    dice, definitions, expected = random.Random(15), [], {}
    for case in range(8):
        lines, (key, sought) = dice.sample(LINES, 3), dice.choice(SEARCHES)
        text = "".join(as_printed(dice, line) for line in lines) + "END\n"
        (path := program.folder / f"{case}.txt").write_bytes(text.encode())
        found = any(re.search(sought, line) if key == "match" else sought in line for line in lines)
        # Either way the watch ends by what it reads, so that no case waits for a time-out.
        as_success = found and case % 2
        keys = {key: sought} if as_success else {"contains": "END", f"fail_{key}": sought}
        targets = {
            "file": str(path),
            "command": f"cat {path}",
            "http": web.script(f"/{case}", text),
            "log": {"path": str(path), "from": "start"},
            "stream": f"cat {path}; sleep 60",
            "exec": f"cat {path}",
        }
        for kind, target in targets.items():
            definitions.append(
                {"name": (name := f"{case} {kind} {keys} {text!r}"), kind: target, "timeout": 40, **keys}
            )
            expected[name] = "failed" if found and not as_success else "done"
    assert len(set(expected.values())) == 2 and any("fail_" not in name for name in expected)
    records = program.records("add", "--wait", "-f", program.definition(definitions))
    assert {record["name"]: record["state"] for record in records} == expected
