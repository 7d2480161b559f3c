"""The work of `watchtui status`, kept apart because it must start quickly."""

import time

from watchtui._cli.printing.streams import stdout_failed, warn
from watchtui._core.errors import WatchtuiError
from watchtui._core.text.plurals import counted
from watchtui._home.deaths import recent_deaths
from watchtui._home.lock import runner_pid
from watchtui._home.paths import Home
from watchtui._store.sync_reads import read_counts

_IN_JSON = ("active", "unseen", "failed_actions", "failed", "paused", "approvals", "jobs_left")


def report_status(*, as_json: bool) -> int:
    try:
        home = Home.find()
        counts, runner, deaths = read_counts(home), runner_pid(home), recent_deaths(home, time.time())
    except (WatchtuiError, OSError) as error:
        warn(f"watchtui: {error}")
        if not as_json:
            _say("ERROR: run watchtui doctor")  # a status bar shows only stdout
        return 2
    failed = counts.failed_actions
    if as_json:
        fields = {name: getattr(counts, name) for name in _IN_JSON}
        fields |= {"runner_deaths": len(deaths.times), "runner": runner or "null"}
        _say("{" + ", ".join(f'"{name}": {value}' for name, value in fields.items()) + "}")
    else:
        parts = [
            f"{counts.active} active",
            counts.approvals and f"{counts.approvals} TO APPROVE",
            counts.jobs_left and f"{counted(counts.jobs_left, 'job')} left running",
            counts.paused and f"{counts.paused} paused",
            counts.unseen and f"{counts.unseen} unseen",
            counts.failed and f"{counts.failed} FAILED",
            failed and f"{counted(failed, 'action')} failed",
            counts.work and not runner and "NO RUNNER",
            deaths.warning,
        ]
        _say(", ".join(part for part in parts if part))
    return 0


def _say(line: str) -> None:
    try:
        print(line, flush=True)
    except OSError as error:
        raise stdout_failed(error) from None
