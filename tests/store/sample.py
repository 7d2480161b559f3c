"""Makes a sample of the current format, to be committed beside those of the earlier ones and never made again.

python -m tests.store.sample
"""

import asyncio
import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from watchtui._control import client, editing
from watchtui._control.admission import Request, admit
from watchtui._control.new_watches import planned
from watchtui._core.reading import Cause, Reading
from watchtui._core.reports.record import record
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts.groups.polling import conclude
from watchtui._core.verdicts.lifecycle import Poll, step
from watchtui._core.verdicts.outbox import Status
from watchtui._core.watch import State
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._store import adding, outbox, progress, queries
from watchtui._store.database import open_database
from watchtui._store.schema import MIGRATIONS
from watchtui._store.stored_watches import unit_of_work

SAMPLES = Path(__file__).with_name("samples")
PLACE = Environment("/srv/jobs", {"PATH": "/usr/bin:/bin", "RELEASE": "4.2"})
CONFIG = Config(channels={"ops": "json://localhost/ops"}, connectors={"jenkins": {"base_url": "https://ci.example"}})
START = 1_767_605_400.0
# A question needs a timeout, which must not have run out when the sample is opened.
FAR_AHEAD = START + 100 * 365 * 86400


def noting(word):
    return {"run": ["sh", "-c", 'echo "$0 $1 $RELEASE" >> actions', word, "{label}"]}


def says(**fields):
    return Reading(json.dumps(fields), {"exists": True})


STAGES = [{"name": "down", "until": 'phase == "down"'}, {"name": "up", "until": "changed(build) and left <= 0"}]
REQUEST = {"url": "https://me:sample-password@app.example/job", "headers": {"Accept": "*/*"}, "ok_codes": [200, 202]}
LOG_LINE = Reading(lines=[(1, "starting")], facts={"exists": True})
NIGHT = {
    "name": "night",
    "vars": {"word": "ready"},
    "steps": [
        {"name": "first", "file": "device.json", "max_polls": 50},
        {"name": "fleet", "each": {"app": ["app", "lost"]}, "log": "{app}.log", "contains": "{word}", "max_polls": 50},
        {"name": "job", "exec": ["touch", "ran-{word}"], "max_polls": 500},
    ],
}
RUNBOOK = {
    "name": "release",
    "timeout": "1d",
    "steps": [
        {
            "name": "backup",
            "command": ["snapshot"],
            "capture": {"id": r"snapshot (\S+)"},
            "undo": {"exec": ["touch", "restored-{captured.id}"]},
            "cleanup": {"exec": ["touch", "cleaned-up"]},
        },
        {"name": "ask", "approve": "Is {steps.backup.captured.id} good?"},
        {"name": "fleet", "each": {"host": ["a", "b"]}, "waves": [1], "exec": "touch deployed-{host}; false"},
    ],
}
# Each watch's keys, and what its polls read.
WATCHES = {
    "staged": (
        {"file": "device.json", "stages": STAGES, "max_polls": 50, "notify": "ops", "on_done": noting("resumed")},
        [says(phase="down", build=1, left=9), says(phase="up", build=1, left=5), says(phase="up", build=1, left=2)],
    ),
    "overdue": ({"log": {"path": "app.log", "from": "start"}, "match": "ready", "timeout": "1h"}, [LOG_LINE]),
    "undelivered": (
        {"file": "dump.tar", "until": "file.exists", "notify": "ops", "on_done": noting("pending")},
        [says()],
    ),
    "retried": (
        {"http": REQUEST, "until": "ok", "fail_when": "broken", "notify": "ops", "on_fail": noting("cut-off")},
        [says(ok=False), says(broken=True)],
    ),
    "flapping": ({"command": ["status"], "until": "x == 3"}, [says(x=1), says(x=2)] * 3),
    "slow": ({"tcp": "db.example:5432", "max_polls": 1}, [Reading.failed(Cause.DOWN, "connection refused")]),
    "denied": ({"command": {"run": "uptime", "ssh": "db.example"}}, [Reading.failed(Cause.DENIED, "login refused")]),
    "called off": ({"tool": "jenkins.get_build", "args": {"job_path": "nightly", "build_number": 18}}, []),
    "forgotten": (
        {
            "process": 4242,
            "until": "not process.running",
            "origin": "chat:7",
            "capture": {"n": r"(\d+)"},
            "message": "é {captured.n}",
        },
        [],
    ),
}


async def added(database, *definitions):
    """With no baseline and no first poll."""
    batch = admit(map(Request, definitions), database.home, CONFIG, PLACE, origin="cli")
    new = [planned(each, batch, database.now()) for each in batch.watches]
    return batch, await queries.several(database, await adding.add(database, new, batch.environment, CONFIG.max_active))


async def poll(database, batch, admitted, watch, readings, start=START):
    for second, reading in enumerate(readings):
        database.now = lambda now=start + second: now
        mask = Mask(batch.environment.hidden.values())
        watch = step(admitted.definition, watch, Poll(database.now(), reading), database.now(), mask)
        if watch.active:
            await progress.save_progress(database, [watch], [(watch.id, progress.change_in(watch, database.now()))])
        else:
            await save_verdict(database, watch)


async def save_verdict(database, watch):
    async with unit_of_work(database) as (work, _):
        assert await conclude(work, watch)


async def fill(database):
    database.now, database.ensure_runner = lambda: START, lambda _: None
    definitions = [
        {"name": name, "every": 1, **({} if "max_polls" in keys else {"timeout": "1h"}), **keys}
        for name, (keys, _) in WATCHES.items()
    ]
    batch, watches = await added(database, *definitions)
    for admitted, watch in zip(batch.watches, watches, strict=True):
        await poll(database, batch, admitted, watch, WATCHES[watch.name][1])
    database.now = lambda: START + 60
    await client.cancel(database, [8, 9])
    await client.mark_seen(database, [5])
    message, action = await queries.deliveries(database, 4)
    await outbox.settle(database, message, Status.PENDING, "connection refused", START + 3)
    await outbox.claim(database, action)
    await fill_runbook(database)
    await fill_night(database)


async def fill_runbook(database):
    """It waits for an approval, with a value captured, and an undo and a cleanup to come."""
    database.now = lambda: FAR_AHEAD
    batch, [release] = await added(database, RUNBOOK)
    backup = Reading("snapshot s-17", {"exit_code": 0})
    await poll(database, batch, batch.watches[0].members[0], release.members[0], [backup], FAR_AHEAD)


async def fill_night(database):
    """A group in its second step, with a skipped member and a short pause, and a watch that comes after it."""
    database.now = lambda: START
    _, [night] = await added(database, NIGHT)
    first, fleet, _ = night.members
    await save_verdict(
        database, replace(first, state=State.DONE, message="first: done", detail="ready", ended_at=START)
    )
    await client.skip(database, [fleet.members[1].id])
    await client.pause(database, [night.id], 1)
    await editing.add_note(database, night.id, "asked the network team")
    await added(database, {"name": "afterwards", "file": "app.log", "max_polls": 50, "after": night.id})


async def make(sample):
    with tempfile.TemporaryDirectory() as folder:
        home = Home(folder, folder)
        async with open_database(home) as database:
            await fill(database)
            records = [json.dumps(record(watch)) + "\n" async for watch in queries.watches(database)]
        with closing(sqlite3.connect(home.database)) as connection:
            connection.execute("VACUUM")
        sample.mkdir(parents=True)
        shutil.copy(home.database, sample)
        shutil.copytree(home.environment, sample / "surroundings")
        (sample / "records.jsonl").write_text("".join(records))


if __name__ == "__main__":
    asyncio.run(make(SAMPLES / f"format-{len(MIGRATIONS)}"))
