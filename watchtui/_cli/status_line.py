"""The work of `watchtui status`, kept apart because it must start quickly."""

import sys

from watchtui._core.errors import WatchtuiError
from watchtui._home.lock import runner_pid
from watchtui._home.paths import Home
from watchtui._store.glance import read_counts


def report_status(*, as_json: bool) -> int:
    home = Home.find()
    try:
        counts, runner = read_counts(home), runner_pid(home)
    except (WatchtuiError, OSError) as error:
        print(f"watchtui: {error}", file=sys.stderr)
        if not as_json:
            print("ERROR: run watchtui doctor")  # a status bar shows only stdout
        return 2
    if as_json:
        print(f'{{"active": {counts.active}, "unseen": {counts.unseen}, "runner": {runner or "null"}}}')
    else:
        parts = [f"{counts.active} active", counts.unseen and f"{counts.unseen} unseen"]
        print(", ".join(part for part in (*parts, counts.work and not runner and "NO RUNNER") if part))
    return 0
