"""The work of `watchtui status`, kept apart because it must start quickly."""

from watchtui._cli.printing.streams import stdout_failed, warn
from watchtui._core.errors import WatchtuiError
from watchtui._core.text.plurals import counted
from watchtui._home.lock import runner_pid
from watchtui._home.paths import Home
from watchtui._store.sync_reads import read_counts


def report_status(*, as_json: bool) -> int:
    try:
        home = Home.find()
        counts, runner = read_counts(home), runner_pid(home)
    except (WatchtuiError, OSError) as error:
        warn(f"watchtui: {error}")
        if not as_json:
            _say("ERROR: run watchtui doctor")  # a status bar shows only stdout
        return 2
    failed = counts.failed_actions
    if as_json:
        watches = f'"active": {counts.active}, "unseen": {counts.unseen}, "failed_actions": {failed}'
        _say(f'{{{watches}, "failed": {counts.failed}, "paused": {counts.paused}, "runner": {runner or "null"}}}')
    else:
        parts = [
            f"{counts.active} active",
            counts.paused and f"{counts.paused} paused",
            counts.unseen and f"{counts.unseen} unseen",
            counts.failed and f"{counts.failed} FAILED",
            failed and f"{counted(failed, 'action')} failed",
            counts.work and not runner and "NO RUNNER",
        ]
        _say(", ".join(part for part in parts if part))
    return 0


def _say(line: str) -> None:
    try:
        print(line, flush=True)
    except OSError as error:
        raise stdout_failed(error) from None
