"""Rows: a command on another machine."""

import os
import shlex
from collections.abc import Iterator
from statistics import median

from tests.benchmark.figures import Figure, Peer
from tests.benchmark.installing import WATCHTUI
from tests.benchmark.trial import Trial
from tests.support.servers.sshd import sshd

_POLLS = 20
_TIMED_OUT = 124
# Stands in front of ssh, for watchtui and the peer alike, and notes how many microseconds each call takes.
_STOPWATCH = """#!/usr/bin/env bash
began=${{EPOCHREALTIME/[.,]}}
{ssh} "$@"
code=$?
echo $((${{EPOCHREALTIME/[.,]}} - began)) >>{times}
exit $code
"""


def command(trial: Trial) -> Iterator[Figure]:
    server = trial.enter_context(sshd())
    stopwatch, times = trial.folder / "ssh", trial.folder / "times"
    stopwatch.write_text(_STOPWATCH.format(ssh=shlex.quote(f"{server.folder}/bin/ssh"), times=shlex.quote(str(times))))
    stopwatch.chmod(0o755)
    trial.env["PATH"] = f"{trial.folder}{os.pathsep}{trial.env['PATH']}"

    def typical_call() -> float:
        microseconds = median(map(int, times.read_text().split()))
        times.unlink()
        return microseconds / 1000

    keys = {"command": {"run": "echo running", "ssh": server.host}, "until": 'text == "done"'}
    trial.run([WATCHTUI, "wait", "-f", trial.definitions([{**keys, "every": 0.1, "max_polls": _POLLS}])], _TIMED_OUT)
    ours, logins = typical_call(), server.logins()
    for _ in range(_POLLS):
        trial.run(["ssh", "-oBatchMode=yes", server.host, "echo running"])
    yield Figure("a command over ssh, per poll", ours, "ms", Peer("`ssh` in a loop", typical_call()))
    yield Figure(
        f"logins for {_POLLS} polls", logins, "", Peer("`ssh` in a loop", server.logins() - logins), 1, absolute=True
    )
