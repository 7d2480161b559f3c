"""A watch taken through its polls by hand, on a clock that only the test moves."""

import json

from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.parse import define
from watchtui._core.kinds import KINDS
from watchtui._core.reading import Cause, Reading
from watchtui._core.reports.record import record
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts.lifecycle import Poll, begin, step

START = 1_800_000_000.0

DOWN = Reading.failed(Cause.DOWN, "connection refused")
MISSING = Reading.failed(Cause.MISSING, "HTTP 404", status=404)
DENIED = Reading.failed(Cause.DENIED, "HTTP 401", status=401)
CUT_SHORT = object()


def lines(*texts, first=1, more=False):
    return Reading(lines=list(enumerate(texts, first)), facts={"exists": True}, more=more)


class Story:
    """Polls come `every` apart. A reading may be given as its text, or as data to be spelled as JSON."""

    def __init__(self, add_context=None, mask=None, **keys):
        target = {} if keys.keys() & KINDS.keys() else {"http": "http://app.example/job"}
        keys = {"name": "job", "every": 1, "timeout": "1d", **target, **keys}
        self.definition = define(keys, add_context or AddContext())
        self.mask = mask or Mask()
        self.now = START
        self.watch = begin(self.definition, START, self.mask)

    def poll(self, *readings, takes=0, **how):
        for reading in readings:
            assert self.watch.active, f"it had ended already: {self.watch.message}"
            if reading is CUT_SHORT:
                reading = None
            elif not isinstance(reading, Reading):
                reading = Reading(reading if isinstance(reading, str) else json.dumps(reading), {"status": 200})
            self.watch = step(self.definition, self.watch, Poll(self.now, reading, **how), self.now + takes, self.mask)
            if not (reading and reading.more):
                self.now += max(self.definition.every, takes)
        return self

    def skip(self, seconds):
        self.now += seconds
        return self

    def to_deadline(self, past=0):
        self.now = self.watch.deadline + past
        return self

    @property
    def record(self):
        return record(self.watch)

    @property
    def ending(self):
        """The reason, or else the state."""
        return self.record["reason"] or self.record["state"]
