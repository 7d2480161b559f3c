"""Starting a command that waits, and noting when it exits."""

import subprocess
import time

import psutil

from tests.benchmark.trial import Argv, Trial

# How long a command is left to wait in each round. The steps spread the rounds evenly over a beat of 100 or 250 ms.
PAUSES = [0.8 + 0.091 * number for number in range(11)]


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
