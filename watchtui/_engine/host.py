"""The process around an engine: how it reaches targets, jobs and channels, and what it does about trouble."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from watchtui._control.readers import Readers
from watchtui._control.resource_errors import resource_error_behind
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts.outbox import Delivery, Status
from watchtui._core.watch import Watch
from watchtui._home.secrets import Secrets

if TYPE_CHECKING:
    from watchtui._store.database import Database
    from watchtui._targets.supervised.polling import Supervision

T = TypeVar("T")


class Host(ABC):
    """`wait`, the runner and the simulation each have one. The defaults are those of a process that keeps nothing."""

    # Where the tool of an action registers its own watch.
    database: "Database | None" = None

    # A task that has failed is started again later. Otherwise its error stops the engine.
    restarts_tasks = False

    def __init__(self, readers: Readers) -> None:
        self.readers = readers

    @abstractmethod
    async def secrets(self, environment: str) -> Secrets | None:
        """Of the environment with this name. None if that is lost."""

    @abstractmethod
    def supervision(self, watch: Watch) -> "Supervision":
        """For a job or a stream."""

    async def send(self, message: Delivery) -> tuple[Status, str]:
        """One attempt. PENDING means that it is to be tried again."""
        from watchtui._engine.delivering import send

        secrets = await self.secrets(message.environment or "")
        try:
            return await send(message, secrets, self.readers)
        except Exception as error:
            return Status.PENDING, resource_error_behind(error) or self.bug(error, secrets.mask if secrets else Mask())

    async def perform(self, action: Delivery, secrets: Secrets) -> tuple[Status, str]:
        """Run an action. PENDING means that it never started."""
        from watchtui._engine.delivering import perform

        return await perform(action, secrets, self.readers, self.database)

    async def retry(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Use the store, as often as it takes."""
        return await attempt()

    def transient_problem(self, error: Exception) -> str | None:
        """The error in words, if it may pass."""
        return resource_error_behind(error)

    def is_fatal(self, error: BaseException) -> bool:
        """Whether an error shows the store to be of no use, so that no watch can be ended for it."""
        return False

    def bug(self, error: Exception, mask: Mask) -> str:
        """Take note of an unexpected exception. Returns a short, masked description."""
        return mask.text(f"internal error: {type(error).__name__}: {error}")[:500]

    def log(self, text: str) -> None:  # noqa: B027 - most have no log
        """Note something that no watch can hold."""

    def is_outdated(self) -> bool:
        """Its install has changed, so a failure may be none of the target's or the channel's."""
        return False

    async def is_to_blame(self, error: Exception | None) -> bool:
        """Whether a watch that is about to end blocked is to be left to the next process instead."""
        return False

    def job_started(self, watch: Watch) -> None:  # noqa: B027 - most have nothing to do
        """The job has been told to start."""

    def schedule_changed(self) -> None:  # noqa: B027
        """A watch may have begun or ended, by this engine's doing or another process's."""
