"""What the tasks of one engine share."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from watchtui._engine.clock import Clock
from watchtui._engine.extra_polls import ExtraPollBudget
from watchtui._engine.host import Host
from watchtui._engine.step_baselines import StepBaselines
from watchtui._engine.store import Apply, Store

if TYPE_CHECKING:
    from watchtui._engine.job_starter import JobStarter


class TaskContext:
    """The engine as a watch's task sees it."""

    def __init__(self, store: Store, clock: Clock, host: Host, apply: Apply, sync: Callable[[], None]) -> None:
        self.store, self.clock, self.host, self.apply, self.sync = store, clock, host, apply, sync
        self.extra_poll_budget = ExtraPollBudget()
        self.baselines = StepBaselines(store, host, apply)

    @cached_property
    def job_starter(self) -> "JobStarter":
        from watchtui._engine.job_starter import JobStarter

        return JobStarter(self.clock, self.host, self.apply)

    async def close(self) -> None:
        if "job_starter" in vars(self):
            self.job_starter.close()
        await self.baselines.close()
