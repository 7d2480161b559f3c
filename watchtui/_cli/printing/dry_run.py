"""Printing what would happen, for `--dry-run`."""

import time

from watchtui._cli.printing.output import emit, note, say
from watchtui._control.admitted import Batch
from watchtui._control.new_watches import planned
from watchtui._core.reports.plan import Definitions, plan_lines
from watchtui._core.reports.record import record
from watchtui._core.watch import Watch


def print_batch_plan(batch: Batch, as_json: bool) -> int:
    for new in [planned(admitted, batch, time.time()) for admitted in batch.watches]:
        print_plan(new.watch, dict(enumerate(new.definitions, 1)), as_json)
    return 0


def print_plan(watch: Watch, definitions: Definitions, as_json: bool) -> int:
    lines = plan_lines(watch, definitions)
    if as_json:
        emit(record(watch, ids=False) | {"plan": lines})
    else:
        say("\n".join(lines))
        note("dry run: nothing was run, polled or stored")
    return 0
