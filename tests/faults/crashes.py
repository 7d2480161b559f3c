"""Real runners and dashboards, killed with SIGKILL at random moments while other processes add, edit, pause and cancel.

    python -m tests.faults.crashes --rounds 200

Each round kills the lock's holder, and now and then also the other dashboard or a process that adds.
Others run releases meanwhile. Nothing here starts a runner after a kill. As in use, that is left to a dashboard, to an
`add` or `events --follow`, or in one phase of three to the killed runner's own keeper.
"""

import argparse
import fcntl
import json
import math
import os
import pty
import random
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import psutil

from tests.faults.accounts import MUST_BE_ZERO, count_up, finish_jobs
from tests.faults.customer import HANDS_OFF
from tests.support.program import COMMAND, Program
from tests.support.waiting import alive, eventually
from tests.support.web import Reply, Web
from watchtui._home.lock import lock_holder
from watchtui._home.paths import Home
from watchtui._store.sync_reads import read_counts

_ROUNDS_PER_PHASE = 10
_PHASES = ("alone", "dashboards", "commands")
_CUSTOMERS, _RELEASERS = 2, 2


class Dashboard:
    """The real dashboard, on a terminal whose output is read and thrown away."""

    def __init__(self, program):
        self._terminal, inside = pty.openpty()
        fcntl.ioctl(inside, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), inside)
        self.process = subprocess.Popen(COMMAND, env=program.env | {"TERM": "xterm"}, start_new_session=True, **streams)
        os.close(inside)
        threading.Thread(target=self._drain, daemon=True).start()

    def _drain(self):
        with suppress(OSError):
            while os.read(self._terminal, 65536):
                pass
        os.close(self._terminal)


class Trial:
    def __init__(self, program, web, seed):
        self.program, self.web = program, web
        self.home = Home(str(program.home), str(program.home))
        self.random = random.Random(seed)
        self.kills, self.dismissed = Counter(), set()
        self.dashboards, self.customers, self.releasers, self.followers, self.crashes = [], [], [], [], []
        self.phase = None
        # A slow answer leaves time for a kill between a message's arrival and its being marked as sent.
        web.script("/messages", Reply(delay=0.03))
        (program.folder / "actions").touch()
        (program.folder / "told").touch()
        (program.folder / "started").touch()
        program.config(channels={"ops": f"json://{web.address}/messages"})

    def play(self, rounds, per_phase, minutes):
        give_up, folder = time.monotonic() + minutes * 60, self.program.folder
        # It keeps a runner at work while no command may start one.
        self.program.add(file="the-end", until="file.exists", timeout="1d", every=1, origin="anchor")
        self.releasers = [self._helper("releaser") for _ in range(_RELEASERS)]
        try:
            for number in takewhile(lambda _: time.monotonic() < give_up, range(rounds)):
                self._staff(_PHASES[number // per_phase % len(_PHASES)])
                self._kill_one()
            self._staff("commands")
            self._end([*self.customers, *self.releasers], signal.SIGTERM)
            finish_jobs(folder)
            (folder / "the-end").touch()
            with suppress(AssertionError):  # what is left over is counted as stranded
                eventually(lambda: not read_counts(self.home).work and not lock_holder(self.home), 90)
            records = self.program.records("list")
            with suppress(AssertionError):
                eventually(lambda: len(self._events()) >= len(records))
            return count_up(self.program, self.web, records, self._events(), self.crashes) | self.kills
        finally:
            everyone = [*self.customers, *self.releasers, *(dashboard.process for dashboard in self.dashboards)]
            self._end(everyone, signal.SIGKILL)

    def _helper(self, module):
        argv = [sys.executable, "-m", f"tests.faults.{module}", self.program.folder, self.random.getrandbits(32)]
        return subprocess.Popen(list(map(str, argv)), env=self.program.env, cwd=Path(__file__).parents[2])

    def _events(self):
        return [json.loads(line) for follower in self.followers for line in follower.out.split("\n")[:-1]]

    def _staff(self, phase):
        self.phase, dashboards = phase, 2 * (phase == "dashboards")
        self.customers = [customer for customer in self.customers if customer.poll() is None]
        self.customers += [self._helper("customer") for _ in range(_CUSTOMERS - len(self.customers))]
        self.dashboards = [dashboard for dashboard in self.dashboards if dashboard.process.poll() is None]
        self._end([dashboard.process for dashboard in self.dashboards[dashboards:]], signal.SIGHUP)
        self.dashboards += [Dashboard(self.program) for _ in range(dashboards - len(self.dashboards))]
        self._leave_alone(phase == "alone")
        if dashboards:
            eventually(self._dashboard_has_lock, 60)

    def _leave_alone(self, alone):
        """`events --follow` starts runners too, so it is stopped meanwhile, and then goes on from its last event."""
        hands_off, is_followed = self.program.folder / HANDS_OFF, self.followers and self.followers[-1].running
        if alone:
            hands_off.touch()
            if is_followed:
                self.followers[-1].signal(signal.SIGKILL)
                eventually(lambda: not self.followers[-1].running)
        elif not is_followed:
            hands_off.unlink(missing_ok=True)
            since = max((event["seq"] for event in self._events()), default=0)
            self.followers.append(self.program.start("events", "--follow", "--json", "--since", str(since)))

    def _dashboard_has_lock(self):
        """An `add` may have been quicker with a detached runner, which is then asked to make way."""
        if (holder := lock_holder(self.home)) and not holder.dashboard and holder.pid not in self.dismissed:
            self.dismissed.add(holder.pid)
            self._signal_holder(holder, signal.SIGTERM)
        return holder and holder.dashboard

    def _kill_one(self):
        holder = eventually(lambda: lock_holder(self.home), 60)
        self._wait_for_a_moment()
        viewers = [each.process for each in self.dashboards if each.process.pid != holder.pid]
        # A runner that keeps dying is slowed down to one start a minute.
        (self.program.home / "runner.deaths").unlink(missing_ok=True)
        holder = eventually(self._kill_holder, 60)
        eventually(lambda: not alive(holder.pid))
        self.kills["kills of dashboards" if holder.dashboard else "kills of runners"] += 1
        if self.phase == "alone":
            eventually(lambda: lock_holder(self.home), 60)
            self.kills["runners that came back by themselves"] += 1
        if self.random.random() < 0.1:
            self._end([self.random.choice(self.customers)], signal.SIGKILL)
            self.kills["kills of adders, besides"] += 1
            finish_jobs(self.program.folder)
        if viewers and self.random.random() < 0.1:
            self._end([viewers[0]], signal.SIGKILL)
            self.kills["kills of second dashboards, besides"] += 1
        print(".", end="", file=sys.stderr, flush=True)

    def _wait_for_a_moment(self):
        """Any moment, or one just after a message, an action or a job has begun, which chance would seldom hit."""
        actions, jobs = self.program.folder / "actions", self.program.folder / "started"
        traces = list(self.program.folder.glob("*.trace"))
        signs = [None, lambda: len(self.web.requests()), lambda: actions.stat().st_size, lambda: jobs.stat().st_size]
        sign = self.random.choice([*signs, *[lambda: sum(each.stat().st_size for each in traces)] * 2])
        if sign is None:
            return time.sleep(self.random.uniform(0, 0.8))
        before, give_up = sign(), time.monotonic() + 5
        while sign() == before and time.monotonic() < give_up:
            time.sleep(0.005)
        return time.sleep(self.random.uniform(0, 0.06))

    def _kill_holder(self):
        self.crashes.append(time.monotonic())
        return (holder := lock_holder(self.home)) and self._signal_holder(holder, signal.SIGKILL) and holder

    def _signal_holder(self, holder, number):
        with suppress(psutil.Error):
            process = psutil.Process(holder.pid)
            if process.environ().get("WATCHTUI_HOME") == self.home.state:  # the pid has not been reused
                process.send_signal(number)
                return True
        return False

    def _end(self, processes, number):
        for process in processes:
            process.send_signal(number)
        for process in processes:
            process.wait(180)


def crash(rounds, seed=1, per_phase=_ROUNDS_PER_PHASE, minutes=math.inf):
    """Returns the counts."""
    with tempfile.TemporaryDirectory() as top, Web() as web, Program(Path(top, "home"), Path(top, "work")) as program:
        return Trial(program, web, seed).play(rounds, per_phase, minutes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="a new one by default")
    parser.add_argument("--minutes", type=float, default=math.inf, help="begin no round after this long")
    given = parser.parse_args()
    print(f"seed {given.seed}", flush=True)
    counts = crash(given.rounds, given.seed, minutes=given.minutes)
    for name, count in counts.items():
        print(f"{count:>7}  {name}")
    sys.exit(any(counts[name] for name in MUST_BE_ZERO))


if __name__ == "__main__":
    main()
