"""A process that adds, edits, pauses, finishes and cancels watches, and writes down what it was told."""

import asyncio
import itertools
import json
import os
import random
import signal
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from watchtui._control import client, editing
from watchtui._control.admission import Request, admit
from watchtui._core.errors import Refusal
from watchtui._home.config import load_config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._store import queries
from watchtui._store.database import open_database

# On a slow machine, runners that are killed again and again would never catch up.
BACKLOG = 40
HANDS_OFF = "hands-off"
ACTION = ["sh", "-c", 'echo "$0 $1" >> actions; sleep 0.1', "{label}"]
# Notes its start, and what the file that the steps wait for holds at that moment.
JOB = ["sh", "-c", 'echo "$0 $1 $(cat $0)" >> started; sleep 0.1']


def in_steps(name, wait):
    fleet = {"each": {"copy": ["a", "b"]}, "name": "fleet", **wait, "file": name, "progress": "{copy}"}
    return {"steps": [{"exec": [*JOB, name, "first"]}, fleet, {"exec": [*JOB, name, "last"]}]}


@asynccontextmanager
async def database_of(home, folder):
    """Its orders start no runner while the trial wants to see one come back by itself."""
    async with open_database(home) as database:
        ensure_runner = database.ensure_runner
        database.ensure_runner = lambda home: (folder / HANDS_OFF).exists() or ensure_runner(home)
        yield database


async def serve(folder, seed):
    home, chance, stopped = Home.find(), random.Random(seed), asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopped.set)

    def write_down(**entry):
        with open(folder / "told", "a") as file:
            file.write(json.dumps(entry) + "\n")

    async def one_watch(name):
        job, ending = folder / name, chance.choice(["done", "done", "failed"])
        shape = chance.choice(["plain", "edited", "steps"])
        until = 'text in ["done", "old"]' if shape == "edited" else 'text == "done"'
        wait = {"file": name, "until": until, "fail_when": 'text == "failed"'}
        keys = in_steps(name, wait) if shape == "steps" else wait
        keys |= {"name": name, "every": 0.1, "timeout": "1h", "notify": "ops"}
        keys |= {"on_done": {"run": [*ACTION, "done"]}, "on_fail": {"run": [*ACTION, "failed"]}}
        batch = admit([Request(keys)], home, config, Environment(str(folder), dict(os.environ)), origin="trial")
        write_down(job=name, ending=ending)
        [watch] = await client.add(database, batch, start=False)
        write_down(added=name)
        await client.wake_runner(database)
        await asyncio.sleep(chance.uniform(0, 0.4))
        if shape == "edited":
            await editing.edit(database, watch.id, {"until": 'text == "done"'})
            write_down(edited=name)
            job.write_text("old")
            await asyncio.sleep(0.2)
        if chance.random() < 0.3:  # half of the pauses are left to run out by themselves
            with suppress(Refusal):  # a kill may have cost its first job, which ends the group
                await client.pause(database, [watch.id], 0.5)
                write_down(paused=name)
                if chance.random() < 0.5:
                    await client.resume(database, [watch.id])
        job.write_text(ending)
        if chance.random() < 0.3:  # in a race with the verdict
            await asyncio.sleep(chance.uniform(0, 0.15))
            [watch] = (await client.cancel(database, [watch.id], keep=True)).watches
            write_down(cancelled=name, state=watch.state)

    config = load_config(home)
    async with database_of(home, folder) as database:
        for number in itertools.takewhile(lambda _: not stopped.is_set(), itertools.count()):
            counts = await queries.counts(database)
            if counts.active + counts.undelivered > BACKLOG:
                await asyncio.sleep(0.1)
                continue
            await one_watch(f"job-{seed}-{number}")


if __name__ == "__main__":
    asyncio.run(serve(Path(sys.argv[1]), int(sys.argv[2])))
