"""The output that explains a bad verdict, for whoever has not seen it pass."""

from collections.abc import Iterator
from itertools import islice

from watchtui._core.reports.record import record
from watchtui._core.watch import Watch

_MOST_WATCHES = 3


def last_lines(ended: Watch) -> Iterator[str]:
    """A paragraph for each of the first few that went badly, and for their servers, unless the message says it all."""
    suspects = (each for each in ended.walk() if not each.is_group and (each.went_badly or each.kind == "serve"))
    outputs = ((each, str(record(each)["output"] or "")) for each in suspects)
    unsaid = ((each, output) for each, output in outputs if output not in (ended.message or ""))
    for watch, output in islice(unsaid, _MOST_WATCHES if ended.went_badly else 0):
        yield "\n  ".join([f"the last lines of {watch.name}:", *output.split("\n")])
