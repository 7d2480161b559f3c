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
from watchtui._cli.printing.progress import hint
from watchtui._control.admission import Admitted, Batch
from watchtui._control.new_watches import planned
from watchtui._control.trying import try_once
from watchtui._core.reports.record import record
from watchtui._core.text.printable import cut, one_line
from watchtui._core.watch import Watch, copy_with
from watchtui._home.paths import Home

_RESULTS = {True: "true", False: "false", None: "unknown"}
_NOT_TRIED = ("exec", "serve", "approve", "sleep")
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
    return run_async(_check(admit_given(given, home, stored=True, any_holds=any_holds), home, as_json))


async def _check(batch: Batch, home: Home, as_json: bool) -> int:
    code = 0
    for admitted in batch.watches:
        planned_watch = planned(admitted, batch, time.time()).watch
        watch = await _tried(planned_watch, admitted, batch, home, asyncio.Semaphore(_MAX_AT_ONCE))
        code = code if _is_readable(watch) else _UNREADABLE
        for warning in _warnings(watch):
            hint(watch.name, warning)
        if as_json:
            emit(_checked_record(watch))
        else:
            say("\n".join(_lines(watch)))
    return code


async def _tried(watch: Watch, admitted: Admitted, batch: Batch, home: Home, room: asyncio.Semaphore) -> Watch:
    """After one poll of each member, whatever its place among the steps. One that can't be tried stays queued."""
    if admitted.members:
        shown = (pair for pair in zip(watch.members, admitted.members, strict=True) if pair[0].is_shown)
        return copy_with(
            watch, members=tuple(await asyncio.gather(*(_tried(*pair, batch, home, room) for pair in shown)))
        )
    if watch.kind in _NOT_TRIED or watch.role.unwinds or admitted.add_context.template:
        return watch
    async with room:
        return copy_with((await try_once(admitted, batch, home))[0], name=watch.name, role=watch.role)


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
    return {**record(watch, ids=False), **checked, "members": list(map(_checked_record, watch.members)) or None}


def _lines(watch: Watch) -> Iterator[str]:
    if watch.members:
        yield one_line(f"{watch.name}: {watch.target}")
        yield from (f"  {line}" for member in watch.members for line in _lines(member))
    elif watch.is_job:
        yield one_line(f"{watch.name}: a job, which check doesn't run")
        yield one_line(f"  would run: {watch.target}")
    elif not watch.begun:
        yield one_line(f"{watch.name}: not tried, as only the run itself can")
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
