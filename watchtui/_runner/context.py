"""What the parts of a runner share for as long as it holds the lock."""

from weakref import WeakValueDictionary

from watchtui._core.kinds import KINDS
from watchtui._core.watch import Watch
from watchtui._home.config import LiveConfig
from watchtui._home.environment import load_environment
from watchtui._home.secrets import Secrets
from watchtui._runner.clock_jumps import ClockJumps
from watchtui._runner.extra_polls import ExtraPollBudget
from watchtui._runner.job_clearer import JobClearer
from watchtui._runner.job_starter import JobStarter
from watchtui._runner.problem_log import ProblemLog
from watchtui._runner.progress_writer import ProgressWriter
from watchtui._runner.retry import Retrier
from watchtui._store.batch_loader import BatchLoader
from watchtui._store.database import Database
from watchtui._store.format import store_error
from watchtui._store.jobs import folder_of
from watchtui._store.sync_reads import ChangeCounters
from watchtui._targets.supervised.launch import Supervisors
from watchtui._targets.supervised.polling import Supervision

LOST_ENVIRONMENT = "the private file with its folder and environment is lost"


class RunnerContext:
    """The database, config, log and caches that a runner's tasks share."""

    def __init__(
        self, database: Database, problem_log: ProblemLog, job_starter: type[JobStarter], supervisors: Supervisors
    ) -> None:
        self.database = database
        self.home = database.home
        self.problem_log = problem_log
        retrier = Retrier(problem_log)
        self.retry = retrier.retry
        self.config = LiveConfig(self.home)
        self.batch_loader = BatchLoader(database)
        self.progress_writer = ProgressWriter(database, problem_log, retrier)
        self.job_starter = job_starter(database, retrier, supervisors)
        self.job_clearer = JobClearer(database)
        self.change_counters = ChangeCounters(self.home, strict=True)
        self.clock = ClockJumps()
        self.extra_poll_budget = ExtraPollBudget()
        self._secrets: WeakValueDictionary[str, Secrets] = WeakValueDictionary()

    async def secrets(self, environment: str) -> Secrets | None:
        """The secrets for a stored environment, or None if its file is lost."""

        async def load() -> Secrets | None:
            try:
                return Secrets(load_environment(self.home, environment), self.config)
            except (FileNotFoundError, IsADirectoryError, ValueError):
                return None
            except OSError as error:
                raise store_error(environment, error) from None

        if secrets := self._secrets.get(environment) or await self.retry(load):
            self._secrets[environment] = secrets
        return secrets

    def supervision(self, watch: Watch) -> Supervision | None:
        """For a job or a stream."""
        is_supervised = watch.kind in KINDS and KINDS[watch.kind].supervised
        return Supervision(folder_of(self.home, watch), self.job_starter.supervisors) if is_supervised else None

    def close(self) -> None:
        self.clock.close()
        self.change_counters.close()
