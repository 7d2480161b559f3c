"""How cost grows below the limits: `python -m tests.hostile.growth [WORD]`.

Each case runs the real command on a tenth of its full size and on the whole, and prints the ratios of CPU time and of
peak memory, both less those of an empty run. Linear cost gives about 10. The last column is the longest pause that a
healthy watch, polled every 0.1 s, suffered in the same process at the full size. It is counted in that process's CPU
time, so that other work on the machine doesn't show.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from tests.support.program import COMMAND
from tests.support.web import Web

MB = 2**20
ONCE = {"max_polls": 1, "poll_timeout": "10m"}


def reading(make, **keys):
    """A case that watches a file whose content is `make(bytes)`."""

    def case(share, folder):
        (folder / "reading").write_text(make(int(31.9 * MB * share)))
        return [{"file": "reading", "until": "len(poll) > 0", **ONCE, **keys}]

    return case


def array_of(item):
    return lambda size: "[" + ",".join([item] * (size // (len(item) + 1) - 1)) + "]"


def long_lines(share, folder):
    (folder / "log").write_text(("x" * int(MB * share - 1) + "\n") * 100)
    return [{"log": "log", "until": 'lower(text) == "ready"', **ONCE}]


def many_passwords(share, folder):
    (folder / "reading").write_text(json.dumps({"echo": "password-0007", "padding": "word " * 2000}))
    return [
        {"file": "reading", "name": f"https://me:password-{n:04}@example.com", "until": "echo", **ONCE}
        for n in range(int(1000 * share))
    ]


def in_definition(make):
    return lambda share, folder: [{"file": ".", **ONCE, **make(int(4.9 * MB * share))}]


RECORD = '{"name": "pod-1", "status": {"phase": "Running", "ready": true, "restarts": 0}}'
CASES = {
    "JSON records, all()": reading(array_of(RECORD), until='all(p.status.phase == "Running" for p in poll)'),
    "JSON records, changed()": reading(array_of(RECORD), until="changed(poll)"),
    "JSON records in a message": reading(array_of(RECORD), message="{poll}" * 1000),
    "JSON list of texts": reading(array_of('"abc"')),
    "JSON list of lists": reading(array_of('["a",true]')),
    "JSON list of decimals": reading(array_of("1234.5678")),
    "one number": reading(lambda size: "7" * size, until="poll > 1"),
    "text full of passwords": reading(lambda size: "é http://a:bcdefgh@c Authorization: Bearer abc " * (size // 49)),
    "text, captured whole": reading(lambda size: "é a://b " * (size // 9), capture={"all": "(?s).*"}),
    "log lines of 1 MB": long_lines,
    "1,000 watches with passwords": many_passwords,
    "definition: a template": in_definition(lambda size: {"message": "{label} " * (size // 8)}),
    "definition: full of passwords": in_definition(
        lambda size: {"message": " ".join(f"a://b:pw-{n % 100:08}@c" for n in range(size // 20))}
    ),
    "definition: many captures": in_definition(lambda size: {"capture": {f"c{n:07}": "a" for n in range(size // 17)}}),
}


def start(watches, folder, output):
    (folder / "watches.yaml").write_text(json.dumps(watches))
    argv = [*COMMAND, "wait", "--json", "-f", "watches.yaml"]
    return subprocess.Popen(argv, cwd=folder, env=os.environ | {"WATCHTUI_HOME": str(folder)}, stdout=output)


def cost(watches, folder):
    """CPU seconds and peak megabytes."""
    process = start(watches, folder, subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in (0, 3, 124), process.returncode
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (MB if sys.platform == "darwin" else 1024)


def longest_pause(watches, folder):
    moments = []

    def note_the_moment(_):
        moments.append(sum(psutil.Process(process.pid).cpu_times()[:2]))
        return {"up": True}

    with Web() as web:
        healthy = {"http": web.script("/", note_the_moment), "until": "not up", "every": 0.1, "timeout": "10m"}
        with start([healthy, *watches], folder, subprocess.PIPE) as process:
            for _ in watches:
                process.stdout.readline()
            web.script("/", note_the_moment, {"up": False})
    return max((later - earlier for earlier, later in itertools.pairwise(moments)), default=0)


def prepare(name, share, folder):
    """In a process of its own, because a child's peak memory starts from its parent's."""
    call = f"CASES[{name!r}]({share}, Path({str(folder)!r}))"
    code = f"from tests.hostile.growth import *; print(json.dumps({call}))"
    return json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)


def main():
    print(f"{'':32}{'CPU':>8}{'ratio':>7}{'memory':>10}{'ratio':>7}{'pause':>8}")
    with tempfile.TemporaryDirectory(prefix="watchtui-growth-") as name:
        folder = Path(name)
        empty = min(cost([{"file": ".", **ONCE}], folder) for _ in range(3))
        for name in (name for name in CASES if "".join(sys.argv[1:]) in name):
            small = cost(prepare(name, 0.1, folder), folder)
            full = cost(watches := prepare(name, 1, folder), folder)
            cpu, memory = (
                (f - e) / max(s - e, least) for f, s, e, least in zip(full, small, empty, (0.02, 1), strict=True)
            )
            pause = longest_pause(watches, folder)
            print(f"{name:32}{full[0]:7.1f}s{cpu:7.1f}{full[1]:7.0f} MB{memory:7.1f}{pause:7.2f}s", flush=True)


if __name__ == "__main__":
    main()
