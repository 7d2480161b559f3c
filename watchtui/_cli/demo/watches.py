"""The demo's watches. They are ordinary definitions, and take the ordinary way into the store."""

import asyncio
import os

from watchtui._cli.demo.jobs import LOG, Addresses
from watchtui._cli.demo.scripts import BACKUP, DEPLOY, MIGRATE, REINDEX, UNDO, write_scripts
from watchtui._control import client
from watchtui._control.admission import Request, admit
from watchtui._control.jobs import running_jobs
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._store import queries
from watchtui._store.database import open_database
from watchtui._store.jobs import folder_of
from watchtui._targets.supervised.job_control import end_job


async def add_watches(home: Home, addresses: Addresses) -> None:
    write_scripts(home.state)
    environment = Environment(home.state, dict(os.environ))
    batch = admit(map(Request, _definitions(addresses)), home, Config(), environment, origin="demo")
    async with open_database(home) as database:
        await client.add(database, batch, start=False)


async def end_jobs(home: Home) -> None:
    async with open_database(home) as database:
        running = running_jobs(home, [watch async for watch in queries.watches(database)], leftovers=True)
    await asyncio.gather(*(end_job(folder_of(home, job.watch)) for job in running))


def _definitions(addresses: Addresses) -> list[dict[str, object]]:
    return [
        {
            "name": "release 4.2.0",
            "steps": [
                {"name": "database", "http": f"{addresses.services}/database", "until": 'status == "ready"'},
                {"name": "migrate", "exec": ["sh", MIGRATE], "undo": {"exec": ["sh", UNDO, "the schema"]}},
                {
                    "name": "fleet",
                    "each": {"host": "app{1..8}"},
                    "waves": [1, {"approve": "Is the canary well?"}, 3, 4],
                    "steps": [
                        {"name": "deploy", "exec": ["sh", DEPLOY, "{host}"], "undo": {"exec": ["sh", UNDO, "{host}"]}},
                        {"name": "healthy", "http": f"{addresses.services}/basket"},
                    ],
                },
                {"name": "smoke test", "http": f"{addresses.services}/basket"},
            ],
            "every": "0.5s",
            "timeout": "2h",
            "message": "4.2.0 is live, after {elapsed}",
        },
        {
            "name": "search upgrade",
            "steps": [
                {"name": "switch index", "exec": ["true"], "undo": {"exec": ["sh", UNDO, "the old index"]}},
                {"name": "reindex", "exec": ["sh", REINDEX]},
            ],
            "timeout": "30m",
        },
        {
            "name": "patch night",
            "each": {"host": "web{01..12}"},
            "http": f"{addresses.services}/hosts/{{host}}",
            "until": 'status == "patched"',
            "every": "1s",
            "timeout": "20m",
        },
        {"name": "nightly backup", "exec": ["sh", BACKUP], "timeout": "1h"},
        {
            "name": "mail queue",
            "http": f"{addresses.services}/queue",
            "until": "pending < 10",
            "every": "1s",
            "timeout": "25s",
            "progress": "{poll.pending} to send",
        },
        {
            "name": "build 18",
            "http": f"{addresses.services}/builds/18",
            "until": 'result == "SUCCESS" and not building',
            "fail_when": 'result in ["FAILURE", "ABORTED"]',
            "every": "1s",
            "timeout": "10m",
            "progress": "{poll.step}, {poll.tests.passed} passed",
            "fail_message": "build 18 failed in step {poll.step}: {poll.tests.failed} tests",
        },
        {
            "name": "router upgrade",
            "http": f"{addresses.router}/system",
            "stages": [
                {"name": "reboots", "until": "not reachable"},
                {"name": "is back", "until": 'version(firmware) >= version("7.10")', "stable_for": "2s"},
            ],
            "every": "1s",
            "timeout": "15m",
            "message": "The router is back, on firmware {poll.firmware}",
            "on_done": {"run": ["echo", "upgraded to {poll.firmware}"]},
        },
        {"name": "shop start-up", "log": LOG, "match": r"Started \w+ in", "fail_match": "ERROR", "timeout": "10m"},
        {"name": "billing API", "http": f"{addresses.services}/billing", "timeout": "5m"},
    ]
