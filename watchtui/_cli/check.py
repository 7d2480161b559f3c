"""`watchtui check`"""

from collections.abc import Iterator
from typing import Any

import click

from watchtui._cli.definitions import admit_given, definition_options
from watchtui._cli.loop import run_async
from watchtui._cli.output import emit, json_option, say
from watchtui._cli.progress import warn
from watchtui._control.admission import Batch
from watchtui._core.reports.record import record
from watchtui._core.text.printable import cut, one_line
from watchtui._core.watch import Watch
from watchtui._home.paths import Home
from watchtui._runner.foreground import poll_once

_RESULTS = {True: "true", False: "false", None: "unknown"}
_UNREADABLE = 3


@click.command("check")
@definition_options
@json_option
def command(as_json: bool, **given: Any) -> int:
    """Try a definition: poll once, and explain each clause.

    Nothing is stored, sent or run. It exits 0 if the target is readable, 3 if not, and 2 if the definition is refused.

    \b
    Examples:
      watchtui check -f deploy.yaml
      watchtui check --file report.json --until 'state == "done"' --timeout 1h
    """
    home = Home.find()
    return run_async(_check(admit_given(given, home, outbox=True), home, as_json))


async def _check(batch: Batch, home: Home, as_json: bool) -> int:
    code = 0
    for admitted in batch.watches:
        watch, _, _ = await poll_once(admitted, batch, home)
        code = _UNREADABLE if watch.error else code
        for warning in watch.explanation.warnings:
            warn(watch.name, warning)
        if as_json:
            clauses = [
                {"key": why.role, "text": why.text, "result": why.result, "values": dict(why.values)}
                for why in watch.explanation.clauses
            ]
            emit(
                record(watch)
                | {"readable": not watch.error, "clauses": clauses, "warnings": watch.explanation.warnings}
            )
        else:
            say("\n".join(map(one_line, _explanation(watch))))
    return code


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
