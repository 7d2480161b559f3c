"""Working with the store in the test's own process."""

import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from watchtui._control import client
from watchtui._control.admission import Request, admit
from watchtui._core.verdicts.groups.polling import conclude
from watchtui._core.verdicts.outbox import Delivery
from watchtui._core.watch import State
from watchtui._home.config import load_config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._store.stored_watches import unit_of_work


async def add(database, **keys):
    """Store a watch, with no runner. Unless the keys say otherwise, it waits for a file that never comes."""
    keys = {"file": f"{database.home.state}/never", "timeout": "1h", "every": 0.1} | keys
    place = Environment(database.home.state, {"PATH": "/usr/bin:/bin"})
    batch = admit([Request(keys)], database.home, load_config(database.home), place, origin="test")
    return (await client.add(database, batch, start=False))[0]


async def end(database, watch, state=State.DONE, channels=(), at=None):
    """Write a verdict as a runner would, with a delivery for each channel; None stands for an action."""
    now, action = at or time.time(), {"notify": list(filter(None, channels))}
    async with unit_of_work(database) as (work, _):
        if stands := await conclude(work, replace(watch, state=state, message="ended", ended_at=now)):
            work.deliveries.clear()  # those of its definition
            work.deliver(watch, [Delivery(channel, {} if channel else action, now, now) for channel in channels])
    return stands


def sql(statement, *values):
    """Go behind the product's back."""
    with closing(sqlite3.connect(Home.find().database, isolation_level=None, timeout=30)) as connection:
        return connection.execute(statement, values).fetchall()


def private_files():
    return list(Path(Home.find().environment).iterdir())
