"""Makes a sample of the current format, to be committed beside those of the earlier ones and never made again.

python -m tests.store.sample
"""

import asyncio
import json
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from watchtui._control import editing, watches
from watchtui._control.admission import Request, admit
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.reading import Cause, Reading
from watchtui._core.reports.record import record
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts.lifecycle import Poll, begin, step
from watchtui._core.verdicts.outbox import Status, deliveries
from watchtui._core.watch import State
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._store import adding, outbox, queries, runner_writes, user_writes
from watchtui._store.database import open_database
from watchtui._store.schema import MIGRATIONS

SAMPLES = Path(__file__).with_name("samples")
PLACE = Environment("/srv/jobs", {"PATH": "/usr/bin:/bin", "RELEASE": "4.2"})
CONFIG = Config(channels={"ops": "json://localhost/ops"}, connectors={"jenkins": {"base_url": "https://ci.example"}})
START = 1_767_605_400.0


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
# Each watch's keys, and what its polls read.
WATCHES = {
    "staged": (
        {"file": "device.json", "stages": STAGES, "max_polls": 50, "notify": "ops", "on_done": noting("resumed")},
        [says(phase="down", build=1, left=9), says(phase="up", build=1, left=5), says(phase="up", build=1, left=2)],
    ),
    "overdue": ({"log": {"path": "app.log", "from": "start"}, "match": "ready", "timeout": "1h"}, [LOG_LINE]),
    "undelivered": ({"file": "dump.tar", "notify": "ops", "on_done": noting("pending")}, [says()]),
    "retried": (
        {"http": REQUEST, "until": "ok", "fail_when": "broken", "notify": "ops", "on_fail": noting("cut-off")},
        [says(ok=False), says(broken=True)],
    ),
    "flapping": ({"command": ["status"], "until": "x == 3"}, [says(x=1), says(x=2)] * 3),
    "slow": ({"tcp": "db.example:5432", "max_polls": 1}, [Reading.failed(Cause.DOWN, "connection refused")]),
    "denied": ({"command": {"run": "uptime", "ssh": "db.example"}}, [Reading.failed(Cause.DENIED, "login refused")]),
    "called off": ({"tool": "jenkins.get_build", "args": {"job_path": "nightly", "build_number": 18}}, []),
    "forgotten": ({"process": 4242, "origin": "chat:7", "capture": {"n": r"(\d+)"}, "message": "é {captured.n}"}, []),
}


async def fill(database):
    requests = [
        Request({"name": name, "every": 1, **({} if "max_polls" in keys else {"timeout": "1h"}), **keys})
        for name, (keys, _) in WATCHES.items()
    ]
    batch = admit(requests, database.home, CONFIG, PLACE, origin="cli")
    mask = Mask(batch.environment.hidden.values())
    new = [
        (begin(each.definition, START, mask), StoredDefinition(each.keys, each.add_context, PLACE.folder))
        for each in batch.watches
    ]
    added = await adding.add(
        database, [adding.NewWatch(*each) for each in new], batch.environment, CONFIG.max_active, START
    )
    for admitted, watch in zip(batch.watches, added, strict=True):
        for second, reading in enumerate(WATCHES[watch.name][1]):
            watch = step(admitted.definition, watch, Poll(START + second, reading), START + second, mask)
            changes = [(watch.id, runner_writes.change_in(watch, START + second))]
            if watch.active:
                await runner_writes.save_progress(database, [watch], changes)
            else:
                due = deliveries(admitted.definition, admitted.keys, watch)
                await runner_writes.save_verdict(database, watch, due, changes)
    await user_writes.cancel(database, [8, 9], START + 60)
    await user_writes.mark_seen(database, [5])
    message, action = await queries.deliveries(database, 4)
    await outbox.settle(database, message, Status.PENDING, "connection refused", START + 3)
    await outbox.claim(database, action)
    await fill_night(database)


async def fill_night(database):
    """A group in its second step, with a skipped member and a short pause, and a watch that comes after it."""

    async def added(keys):
        batch = admit(
            [Request({"max_polls": 50} | keys if "file" in keys else keys)], database.home, CONFIG, PLACE, origin="cli"
        )
        return (await watches.add(database, batch, start=False))[0]

    night = await added(NIGHT)
    first, fleet, _ = night.members
    ended = replace(first, state=State.DONE, message="first: done", detail="file exists", ended_at=time.time())
    await runner_writes.save_verdict(database, ended, [])
    await user_writes.skip(database, [fleet.members[1].id], time.time())
    await user_writes.pause(database, [night.id], time.time(), 1)
    await editing.add_note(database, night.id, "asked the network team")
    await added({"name": "afterwards", "file": "app.log", "after": night.id})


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
