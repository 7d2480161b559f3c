"""The collaborators that a runner is built from. The simulation passes its own."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple

from watchtui._engine.outbox_worker import OutboxWorker
from watchtui._engine.watch_task import WatchTask
from watchtui._home import detach
from watchtui._home.lock import RunnerLock
from watchtui._home.paths import Home
from watchtui._runner.problem_log import ProblemLog
from watchtui._runner.runner_host import RunnerHost
from watchtui._store import database


class RunnerParts(NamedTuple):
    """The classes that a runner instantiates, and its ways to reach the database and other processes."""

    lock: type[RunnerLock] = RunnerLock
    problem_log: type[ProblemLog] = ProblemLog
    watch_task: type[WatchTask] = WatchTask
    outbox_worker: type[OutboxWorker] = OutboxWorker
    host: Callable[[database.Database, ProblemLog], RunnerHost] = RunnerHost
    open_database: Callable[..., AbstractAsyncContextManager[database.Database]] = database.open_database
    start_runner: Callable[[Home], None] = detach.start_runner
    # How often the runner looks for watches that other processes have added or changed.
    sync_seconds: float = 0.1
