"""sacct's rows."""

from dataclasses import replace

from watchtui._connectors.adapters.base import Adapter
from watchtui._core.reading import Reading
from watchtui._targets.target import Context


class LastRows(Adapter):
    """Keeps the last row of each job or task. A resized job keeps an earlier one, which says RESIZING for ever."""

    async def adapt(self, reading: Reading, context: Context) -> Reading:
        last = {row.partition("|")[0]: row for row in (reading.text or "").splitlines()}
        return replace(reading, text="".join(f"{row}\n" for row in last.values()))
