"""The demo's watches. They are ordinary definitions, and take the ordinary way into the store."""

import os

from watchtui._cli.demo.jobs import BACKUP, BACKUP_BYTES, LOG, Addresses
from watchtui._control import watches
from watchtui._control.admission import Request, admit
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._store.database import open_database


async def add_watches(home: Home, addresses: Addresses) -> None:
    environment = Environment(home.state, dict(os.environ))
    batch = admit(map(Request, _definitions(addresses)), home, Config(), environment, origin="demo")
    async with open_database(home) as database:
        await watches.add(database, batch, start=False)


def _definitions(addresses: Addresses) -> list[dict[str, object]]:
    return [
        {
            "name": "nightly backup",
            "file": BACKUP,
            "until": f"file.size >= {BACKUP_BYTES}",
            "timeout": "5m",
            "message": "The backup is complete, after {elapsed}",
        },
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
        {
            "name": "shop start-up",
            "log": LOG,
            "match": r"Started \w+ in [\d.]+ seconds",
            "fail_match": "ERROR|FATAL",
            "timeout": "5m",
        },
        {
            "name": "search service",
            "http": f"{addresses.services}/health",
            "until": 'status == "healthy"',
            "every": "2s",
            "timeout": "5m",
        },
        {"name": "billing API", "http": f"{addresses.services}/billing", "timeout": "5m"},
    ]
