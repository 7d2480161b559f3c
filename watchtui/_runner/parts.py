"""The collaborators that a runner is built from. The simulation passes its own."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple

from watchtui._home import detach
from watchtui._home.lock import RunnerLock
from watchtui._home.paths import Home
from watchtui._runner.job_starter import JobStarter
from watchtui._runner.outbox_worker import OutboxWorker
from watchtui._runner.problem_log import ProblemLog
from watchtui._runner.watch_task import WatchTask
from watchtui._store import database
from watchtui._targets.supervised.launch import Supervisors


class RunnerParts(NamedTuple):
    """The classes that a runner instantiates, and its ways to reach the database and other processes."""

    lock: type[RunnerLock] = RunnerLock
    problem_log: type[ProblemLog] = ProblemLog
    watch_task: type[WatchTask] = WatchTask
    outbox_worker: type[OutboxWorker] = OutboxWorker
    job_starter: type[JobStarter] = JobStarter
    supervisors: Supervisors = Supervisors()
    open_database: Callable[..., AbstractAsyncContextManager[database.Database]] = database.open_database
    start_runner: Callable[[Home], None] = detach.start_runner
    # How often the runner looks for watches that other processes have added or changed.
    sync_seconds: float = 0.1
