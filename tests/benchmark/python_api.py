"""Rows: `watchtui.wait` in a Python program, beside a bare request and beside tenacity."""

from collections.abc import Iterator
from statistics import median

from tests.benchmark.figures import Figure, Peer
from tests.benchmark.installing import PEERS_PYTHON, PYTHON
from tests.benchmark.site import site
from tests.benchmark.trial import Argv, Trial

_ROUNDS = 11

_IMPORT = """
import time
began = time.perf_counter()
from watchtui import wait
print((time.perf_counter() - began) * 1000)
"""

_BESIDE_URLLIB = """
import statistics, sys, timeit, urllib.request, watchtui
calls = [lambda: watchtui.wait(sys.argv[1], timeout=30), lambda: urllib.request.urlopen(sys.argv[1]).read()]
rounds = [[timeit.timeit(call, number=1) * 1000 for call in calls] for _ in range(301)]
print(*map(statistics.median, zip(*rounds[1:])))
"""

_URL_BY_WATCHTUI = "import sys, watchtui; watchtui.wait(sys.argv[1], timeout=30)"
_URL_BY_TENACITY = """
import sys, urllib.request
from tenacity import Retrying, stop_after_delay, wait_fixed
Retrying(stop=stop_after_delay(30), wait=wait_fixed(0.1))(urllib.request.urlopen, sys.argv[1])
"""

# The clock starts at the second call, so that loading is left out.
_POLLED = """
import time
calls = []
def state():
    calls.append(time.process_time())
    return {{"state": "done" if len(calls) == 32 else "running"}}
{}
print((calls[-1] - calls[1]) * 1000 / 30)
"""
_POLLS_BY_WATCHTUI = """
import watchtui
watchtui.wait(call=state, until='state == "done"', every=0.1, timeout=30)
"""
_POLLS_BY_TENACITY = """
from tenacity import Retrying, retry_if_result, stop_after_delay, wait_fixed
not_done = retry_if_result(lambda reply: reply["state"] != "done")
Retrying(retry=not_done, stop=stop_after_delay(30), wait=wait_fixed(0.1))(state)
"""


def calls(trial: Trial) -> Iterator[Figure]:
    url = trial.enter_context(site()).url("/up")
    importing = median(float(trial.run([PYTHON, "-c", _IMPORT])) for _ in range(_ROUNDS))
    yield Figure("`from watchtui import wait`", importing, "ms", limit=20)

    ours, bare = map(float, trial.run([PYTHON, "-c", _BESIDE_URLLIB, url]).split())
    yield Figure("`watchtui.wait`, URL up, after the first call", ours, "ms", Peer("`urllib`", bare), 6)

    scripts: list[Argv] = [[PYTHON, "-c", _URL_BY_WATCHTUI, url], [PEERS_PYTHON, "-c", _URL_BY_TENACITY, url]]
    ours, peer = trial.race(scripts, _ROUNDS)
    yield Figure("a Python script, start to exit, URL up", ours, "ms", Peer("tenacity", peer))

    ours = float(trial.run([PYTHON, "-c", _POLLED.format(_POLLS_BY_WATCHTUI)]))
    peer = float(trial.run([PEERS_PYTHON, "-c", _POLLED.format(_POLLS_BY_TENACITY)]))
    yield Figure("a Python function at 0.1 s: CPU per poll", ours, "ms", Peer("tenacity", peer))
