"""A process that runs releases, and approves, rejects, cancels, retries and rolls back, as an operator would.

It and the releases' jobs write what they do into one trace file for each release, which `release_traces` judges.
"""

import asyncio
import itertools
import os
import random
import signal
import sys
from contextlib import suppress
from pathlib import Path

from tests.faults.customer import database_of
from tests.faults.release_traces import HOSTS, PARALLEL
from watchtui._control import client, reruns
from watchtui._control.admission import Request, admit
from watchtui._core.errors import Refusal
from watchtui._home.config import load_config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._store import queries

# It is given the trace, its own name and perhaps a value. It fails once if there is a file that says so.
_SCRIPT = """echo "begin $1 ${2:-$$}" >> $0; echo "id $$"; sleep 0.1
if rm "$0.$1" 2>/dev/null; then echo "failed $1" >> $0; exit 1; fi; echo "held $1" >> $0"""
_MOST_RUNS = 3


def release(trace):
    def job(name, *value, **keys):
        return {"exec": ["sh", "-c", _SCRIPT, trace, name, *value], **keys}

    fleet = {"each": {"host": list(HOSTS)}, "waves": [1, {"approve": "Go on?"}, 3], "parallel": PARALLEL}
    steps = [
        job("banner", cleanup=job("banner-off")),
        job("backup", capture={"id": r"id (\d+)"}) | {"name": "backup"},
        job("migrate", undo=job("undo-migrate", "{steps.backup.captured.id}")),
        fleet | job("{host}", undo=job("undo-{host}")),
        job("smoke"),
    ]
    return {"name": trace, "timeout": "1h", "steps": steps}


class Operator:
    def __init__(self, database, folder, chance):
        self._database, self._folder, self._chance = database, folder, chance
        self._config = load_config(database.home)

    async def run(self, trace):
        self._trace = self._folder / trace
        mishap = self._chance.choice([None, "reject", "cancel", "smoke", *HOSTS[:2]])
        if mishap not in (None, "reject", "cancel"):
            (self._folder / f"{trace}.{mishap}").touch()
        place = Environment(str(self._folder), dict(os.environ))
        self._write_down("run add")
        batch = admit([Request(release(trace))], self._database.home, self._config, place, origin="release")
        [watch] = await client.add(self._database, batch)
        for number in itertools.count(1):
            watch = await self._attend(watch.id, mishap if number == 1 else None)
            verb = self._chance.choice(["retry", "retry", "rollback"] if watch.state != "done" else ["rollback", None])
            if not verb or number == _MOST_RUNS:
                return
            try:
                consent = {"yes": True} if verb == "retry" else {}
                rerun = await getattr(reruns, f"plan_{verb}")(self._database, self._config, watch.id, **consent)
            except Refusal:  # nothing is left to undo, or a job that was cancelled still runs
                return
            self._write_down(f"run {verb}")
            watch = await reruns.start(self._database, self._config, rerun)

    async def _attend(self, watch_id, mishap):
        cancel_at = self._chance.randrange(3, 14) if mishap == "cancel" else None
        while (watch := await queries.watch(self._database, watch_id)).active:
            if cancel_at and len(self._trace.read_text().splitlines()) >= cancel_at:
                cancel_at = None
                await client.cancel(self._database, [watch_id], keep=True)
            elif watch.counts.questions:
                await asyncio.sleep(self._chance.uniform(0, 0.5))
                self._write_down("reject" if mishap == "reject" else "approve")
                with suppress(Refusal):
                    await client.answer(self._database, watch_id, approved=mishap != "reject")
            await asyncio.sleep(0.15)
        self._write_down(f"ended {watch.state} {watch.rollback}")
        return watch

    def _write_down(self, line):
        with open(self._trace, "a") as file:
            file.write(f"{line}\n")


async def serve(folder, seed):
    stopped = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopped.set)
    async with database_of(Home.find(), folder) as database:
        operator = Operator(database, folder, random.Random(seed))
        for number in itertools.takewhile(lambda _: not stopped.is_set(), itertools.count()):
            await operator.run(f"release-{seed}-{number}.trace")


if __name__ == "__main__":
    asyncio.run(serve(Path(sys.argv[1]), int(sys.argv[2])))
