"""`watchtui check`"""

import asyncio
import time
from collections.abc import Iterator
from typing import Any

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.arguments.definitions import admit_given, definition_options
from watchtui._cli.loop import run_async
from watchtui._cli.printing.output import emit, say
from watchtui._cli.printing.progress import warn
from watchtui._control.admission import Admitted, Batch, own_mask
from watchtui._core.reports.record import record
from watchtui._core.text.printable import cut, one_line
from watchtui._core.verdicts.lifecycle import begin
from watchtui._core.verdicts.planning import new_group
from watchtui._core.watch import Watch
from watchtui._home.paths import Home
from watchtui._runner.foreground import poll_once

_RESULTS = {True: "true", False: "false", None: "unknown"}
_UNREADABLE = 3
_MAX_AT_ONCE = 32


@click.command("check")
@definition_options
@click.option("--any", "any_holds", is_flag=True, help="As for `add`.")
@json_option
def command(any_holds: bool, as_json: bool, **given: Any) -> int:
    """Try a definition: poll once, and explain each clause.

    Nothing is stored, sent or run. It exits 0 if the target is readable, 3 if not, and 2 if the definition is refused.
    In a group, each member but a job is polled once.

    \b
    Examples:
      watchtui check -f deploy.yaml
      watchtui check --file report.json --until 'state == "done"' --timeout 1h
    """
    home = Home.find()
    return run_async(_check(admit_given(given, home, outbox=True, any_holds=any_holds), home, as_json))


async def _check(batch: Batch, home: Home, as_json: bool) -> int:
    code = 0
    for admitted in batch.watches:
        watch = await _tried(admitted, batch, home, asyncio.Semaphore(_MAX_AT_ONCE))
        code = code if _is_readable(watch) else _UNREADABLE
        for warning in _warnings(watch):
            warn(watch.name, warning)
        if as_json:
            emit(_checked_record(watch))
        else:
            say("\n".join(_lines(watch)))
    return code


async def _tried(admitted: Admitted, batch: Batch, home: Home, room: asyncio.Semaphore) -> Watch:
    """After one poll of each member, whatever its place among the steps. A job is left as it is."""
    if admitted.members:
        members = await asyncio.gather(*(_tried(member, batch, home, room) for member in admitted.members))
        return new_group(admitted.definition, members, time.time(), own_mask(admitted, batch.environment))
    if admitted.definition.kind in ("exec", "serve"):
        return begin(admitted.definition, time.time(), own_mask(admitted, batch.environment))
    async with room:
        return (await poll_once(admitted, batch, home))[0]


def _is_readable(watch: Watch) -> bool:
    return not any(each.error for each in watch.walk())


def _warnings(watch: Watch) -> list[str]:
    return list(dict.fromkeys(warning for each in watch.walk() for warning in each.explanation.warnings))


def _checked_record(watch: Watch) -> dict[str, object]:
    clauses = [
        {"key": why.role, "text": why.text, "result": why.result, "values": dict(why.values)}
        for why in watch.explanation.clauses
    ]
    checked = {"readable": _is_readable(watch), "clauses": clauses, "warnings": _warnings(watch)}
    return {**record(watch), **checked, "members": list(map(_checked_record, watch.members)) or None}


def _lines(watch: Watch) -> Iterator[str]:
    if watch.members:
        yield one_line(f"{watch.name}: {watch.target}")
        yield from (f"  {line}" for member in watch.members for line in _lines(member))
    elif watch.is_job:
        yield one_line(f"{watch.name}: a job, which check doesn't run")
        yield one_line(f"  would run: {watch.target}")
    else:
        yield from map(one_line, _explanation(watch))


def _explanation(watch: Watch) -> Iterator[str]:
    yield f"{watch.name}: " + (f"not readable: {watch.error}" if watch.error else "readable")
    if watch.last:
        yield f"  read:      {cut(watch.last, 200)}"
    if stages := watch.explanation.stages:
        yield f"  stage:     {stages[watch.memory.stage]} ({watch.memory.stage + 1} of {len(stages)})"
    for why in watch.explanation.clauses:
        values = ", ".join(f"{name} = {value}" for name, value in why.values)
        yield f"  {why.role + ':':<10} {_RESULTS[why.result]:<7}  {why.text}" + (f"    ({values})" if values else "")
    detail = watch.explanation.cause or watch.detail  # the warnings have gone to stderr
    yield "  A watch would " + ("go on waiting." if watch.active else f"end now, {watch.state}: {detail}")
