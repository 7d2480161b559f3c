"""The reader of `approve` and `sleep`, which only `check` and the form's preview open."""

from watchtui._core.kinds import Spec
from watchtui._core.reading import Cause, Reading
from watchtui._targets.target import Context


class UnpolledTarget:
    """Says that there is nothing to read, in a way that can never pass for an answer."""

    def __init__(self, spec: Spec, context: Context) -> None:
        pass

    async def read(self) -> Reading:
        return Reading.failed(Cause.HELD_BACK, "not tried: it waits only once the watch runs")

    async def close(self) -> None:
        pass
