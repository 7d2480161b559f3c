"""A scratch folder and a watchtui home, and every process that is started in them."""

import json
import random
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from tests.benchmark.installing import WATCHTUI
from tests.support.processes import family, kill
from tests.support.program import clean_environment
from tests.support.waiting import eventually

Argv = Sequence[str | Path]
Keys = Mapping[str, object]

PATIENCE = 120
# By default, a stored watch would wait for a new file once this one is a minute old.
HOLDS_AT_ONCE: Keys = {"file": ".", "until": "file.exists"}


class Trial(ExitStack):
    """Leaving it ends all that was started. Its runner is never a detached one, which would outlive it."""

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="benchmark-")))
        self.home = self.folder / "home"
        self.home.mkdir()
        (self.home / "config.yaml").write_text("max_active: 20000\ndefault_timeout: 20m\n")
        self.env = clean_environment() | {"WATCHTUI_HOME": str(self.home)}

    def start(self, argv: Argv, **options: Any) -> psutil.Popen:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        process = psutil.Popen(argv, env=self.env, cwd=self.folder, start_new_session=True, **streams | options)
        self.callback(stop, process)
        return process

    def run(self, argv: Argv, code: int = 0) -> str:
        done = subprocess.run(
            argv,
            env=self.env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        if done.returncode != code:
            raise RuntimeError(f"{argv} exited with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return done.stdout

    def milliseconds(self, argv: Argv) -> float:
        began = time.perf_counter()
        self.run(argv)
        return (time.perf_counter() - began) * 1000

    def cpu_milliseconds(self, argv: Argv) -> float:
        """With that of the children that it has waited for."""
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        self.run(argv)
        return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) * 1000

    def race(self, commands: Sequence[Argv], rounds: int) -> list[float]:
        """Each command's median time in ms. They take turns, so that a busy spell slows them all alike.

        The order changes each round, because a command that follows an idle second takes about a tenth longer.
        """
        times: list[list[float]] = [[] for _ in commands]
        shuffler = random.Random(0)
        for _ in range(rounds):
            for index in shuffler.sample(range(len(commands)), len(commands)):
                times[index].append(self.milliseconds(commands[index]))
        return [median(each) for each in times]

    def definitions(self, watches: Iterable[Keys]) -> Path:
        path = self.folder / "watches.json"
        path.write_text(json.dumps(list(watches)))
        return path

    def add(self, watches: Iterable[Keys]) -> list[int]:
        added = self.run([WATCHTUI, "add", "--no-start", "--json", "-f", self.definitions(watches)])
        return [json.loads(line)["id"] for line in added.splitlines()]

    def add_ended(self, count: int) -> None:
        self.add({"name": f"job {number}", **HOLDS_AT_ONCE} for number in range(count))
        self.run([WATCHTUI, "run", "--until-idle"])

    def require_done(self, watch_id: int) -> None:
        record = json.loads(self.run([WATCHTUI, "show", "--json", str(watch_id)]))
        if record["state"] != "done":
            raise RuntimeError(f"watch {watch_id} is {record['state']}: {record['detail']}")

    def start_runner(self) -> psutil.Popen:
        runner = self.start([WATCHTUI, "run"])
        self.await_runner(runner)
        return runner

    def await_runner(self, process: psutil.Process) -> None:
        eventually(lambda: json.loads(self.run([WATCHTUI, "status", "--json"]))["runner"] == process.pid, PATIENCE)

    def database_megabytes(self) -> float:
        """With its write-ahead log."""
        return sum(path.stat().st_size for path in self.home.glob("watchtui.db*")) / 1e6


def stop(process: psutil.Popen) -> None:
    # Killed, because a dashboard that is asked to leave hands its watches to a detached runner.
    if process.poll() is None:
        kill(family(process.pid))
    process.wait()
