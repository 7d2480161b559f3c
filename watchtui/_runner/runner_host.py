"""The engine's host in a runner: environments in files, jobs in the state folder, a log, and retries."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import TypeVar
from weakref import WeakValueDictionary

from watchtui._control.readers import Readers
from watchtui._core.secrets.masking import Mask
from watchtui._core.watch import Watch
from watchtui._engine.host import Host
from watchtui._home.config import LiveConfig
from watchtui._home.environment import load_environment
from watchtui._home.install import THIS_INSTALL
from watchtui._home.secrets import Secrets
from watchtui._runner.broken_install import install_is_to_blame
from watchtui._runner.problem_log import ProblemLog
from watchtui._runner.retry import Retrier, transient_problem
from watchtui._store.database import Database
from watchtui._store.format import UnusableStore, store_error
from watchtui._store.jobs import folder_of
from watchtui._targets.supervised.launch import Supervisors
from watchtui._targets.supervised.polling import Supervision

T = TypeVar("T")

# The engine loads these on first use, for the sake of `wait`. By then a runner may be out of descriptors, or its
# install may have been removed, and an action has only one try.
_LOADED_AHEAD = ("_engine.delivering", "_engine.job_starter", "_engine.jobs", "_core.verdicts.groups.clocks")


class RunnerHost(Host):
    """It lasts for as long as its runner holds the lock."""

    database: Database
    restarts_tasks = True

    def __init__(self, database: Database, problem_log: ProblemLog) -> None:
        super().__init__(Readers(database.home, LiveConfig(database.home), database.now))
        for module in _LOADED_AHEAD:
            import_module(f"watchtui.{module}")
        self.database = database
        self.problem_log = problem_log
        self.retrier = Retrier(problem_log)
        self.supervisors = Supervisors()
        # It is set whenever there may be something to clear up.
        self.changed = asyncio.Event()
        self.on_schedule_change: Callable[[], None] = lambda: None
        self._secrets: WeakValueDictionary[str, Secrets] = WeakValueDictionary()
        # Steps run one at a time, and each would otherwise read the file again.
        self._latest_secrets: Secrets | None = None

    async def secrets(self, environment: str) -> Secrets | None:
        async def load() -> Secrets | None:
            try:
                return Secrets(load_environment(self.database.home, environment), self.readers.config)
            except (FileNotFoundError, IsADirectoryError, ValueError):
                return None
            except OSError as error:
                raise store_error(environment, error) from None

        if secrets := self._secrets.get(environment) or await self.retry(load):
            self._secrets[environment] = self._latest_secrets = secrets
        return secrets

    def supervision(self, watch: Watch) -> Supervision:
        return Supervision(folder_of(self.database.home, watch), self.supervisors)

    async def retry(self, attempt: Callable[[], Awaitable[T]]) -> T:
        return await self.retrier.retry(attempt)

    def transient_problem(self, error: Exception) -> str | None:
        return transient_problem(error)

    def is_fatal(self, error: BaseException) -> bool:
        return isinstance(error, UnusableStore)

    def bug(self, error: Exception, mask: Mask) -> str:
        return self.problem_log.bug(error, mask)

    def log(self, text: str) -> None:
        self.problem_log.log(text)

    def is_outdated(self) -> bool:
        return THIS_INSTALL.changed()

    async def is_to_blame(self, error: Exception | None) -> bool:
        return await install_is_to_blame(error)

    def schedule_changed(self) -> None:
        self.changed.set()
        self.on_schedule_change()
