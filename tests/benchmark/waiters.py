"""Starting a command that waits, and noting when it exits."""

import subprocess
import time

import psutil

from tests.benchmark.trial import Argv, Trial


def start_waiting(trial: Trial, argv: Argv, pause: float) -> psutil.Popen:
    waiting = trial.start(argv, stdout=subprocess.PIPE)
    time.sleep(pause)
    if waiting.poll() is not None:
        raise RuntimeError(f"{argv} didn't wait")
    return waiting


def exit_of(waiting: psutil.Popen) -> float:
    waiting.communicate()
    if waiting.returncode:
        raise RuntimeError(f"{waiting.args} exited with {waiting.returncode}")
    return time.monotonic()
