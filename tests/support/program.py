"""The real `watchtui` command, in a home and a working folder of its own."""

import json
import os
import subprocess
import sys
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.support.processes import family, kill
from watchtui._home.lock import mark_stopped, runner_pid
from watchtui._home.paths import Home

COMMAND = [sys.executable, "-m", "watchtui"]
PATIENCE = 60


def clean_environment():
    """Our environment, less whatever would lead a child to the developer's proxy or tmux."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.lower().endswith("_proxy") and name not in ("TMUX", "TMUX_PANE")
    }


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str

    def __post_init__(self):
        assert "Traceback (most recent call last)" not in self.out + self.err, self.out + self.err

    @property
    def records(self):
        """What `--json` printed: one object a line."""
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def record(self):
        assert len(self.records) == 1, self
        return self.records[0]


@dataclass(frozen=True)
class Running:
    """A command in the background. Its output goes to files, so it can be read while it runs."""

    process: subprocess.Popen
    out_file: Path
    err_file: Path

    @property
    def pid(self):
        return self.process.pid

    @property
    def out(self):
        return self.out_file.read_text()

    @property
    def err(self):
        return self.err_file.read_text()

    @property
    def running(self):
        return self.process.poll() is None

    def signal(self, number):
        self.process.send_signal(number)

    def finish(self, seconds=PATIENCE):
        return Result(self.process.wait(seconds), self.out, self.err)


class Program:
    """A context manager; leaving it ends everything that was started through it."""

    def __init__(self, home, folder):
        self.home = home
        self.folder = folder
        self.env = clean_environment() | {"WATCHTUI_HOME": str(home)}
        self._started = []
        folder.mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._end([member for process in self._started if process.poll() is None for member in family(process.pid)])
        for process in self._started:
            process.wait()
        for log in self.home.glob("*.log"):
            # Shown only if the test fails.
            print(log.read_text(errors="replace"))

    def _end(self, processes):
        kill(processes)
        if not (self.home / "watchtui.db").exists():
            return
        # A test may have left a broken config on purpose, which must not keep the runner alive.
        (self.home / "config.yaml").unlink(missing_ok=True)
        status = self.run("status", "--json")
        if status.code == 0 and (status.record["active"] or status.record["jobs_left"]):
            # The watches that have ended too, since their jobs and servers may still run.
            self.run("cancel", "--kill", "--now", *(watch["id"] for watch in self.records("list")))
        home = Home(str(self.home), str(self.home))
        with suppress(OSError):
            mark_stopped(home)  # a runner that the test has killed would come back
            # A test may also hold the runner's lock itself.
            if (runner := runner_pid(home)) not in (None, os.getpid()):
                kill(family(runner))

    def run(self, *args, stdin="", env=None, cwd=None, seconds=PATIENCE):
        """Run a command to its end."""
        process = self._spawn(args, env, cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        out, err = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin, timeout=seconds)
        return Result(process.returncode, out.decode(), err.decode())

    def start(self, *args, stdin=subprocess.DEVNULL, env=None, cwd=None):
        """Start a command in the background."""
        out_file, err_file = (self.folder.with_name(f"{self.folder.name}-{len(self._started)}.{n}") for n in (1, 2))
        with out_file.open("wb") as out, err_file.open("wb") as err:
            return Running(self._spawn(args, env, cwd, stdin=stdin, stdout=out, stderr=err), out_file, err_file)

    def _spawn(self, args, env, cwd, **streams):
        argv = [*COMMAND, *map(str, args)]
        env = self.env | (env or {})
        self._started.append(subprocess.Popen(argv, env=env, cwd=cwd or self.folder, start_new_session=True, **streams))
        return self._started[-1]

    def records(self, *args, **options):
        """The records of a command run with `--json`, whatever its exit code."""
        return self.run(*args, "--json", **options).records

    def record(self, *args, **options):
        return self.run(*args, "--json", **options).record

    def wait(self, **keys):
        """Run `wait --json` on a definition."""
        return self.run("wait", "--json", "-f", self.definition(keys))

    def start_wait(self, **keys):
        return self.start("wait", "--json", "-f", self.definition(keys))

    def add(self, *flags, **keys):
        """Store a watch and return its id."""
        result = self.run("add", "--json", "-f", self.definition(keys), *flags)
        assert result.code == 0, result
        return result.record["id"]

    def show(self, watch_id):
        """A watch's record, without marking its verdict as seen."""
        return next(watch for watch in self.records("list") if watch["id"] == watch_id)

    def runner(self):
        """The pid of the runner, or None."""
        return self.record("status")["runner"]

    def definition(self, content, name=None):
        return _write(self.folder / (name or f"watch-{len(list(self.folder.glob('watch-*')))}.yaml"), content)

    def config(self, content=None, **keys):
        return _write(self.home / "config.yaml", keys if content is None else content)

    def connector(self, name, content):
        return _write(self.home / "connectors" / f"{name}.yaml", content)


def _write(path, content):
    """Write text (dedented) or bytes as they are, and anything else as YAML."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = yaml.safe_dump(json.loads(json.dumps(content, default=str)), sort_keys=False)
    path.write_bytes(textwrap.dedent(content).encode() if isinstance(content, str) else content)
    return path
