"""`watchtui wait`"""

from functools import partial
from typing import Any

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.arguments.definitions import admit_given, anything_given, definition_options
from watchtui._cli.loop import run_async, with_database
from watchtui._cli.printing.verdicts import report_stored, report_verdicts
from watchtui._home.paths import Home
from watchtui._runner.foreground import watch_all


@click.command("wait")
@definition_options
@click.option("--id", "watch_ids", metavar="ID", type=int, multiple=True, help="Wait for a stored watch instead.")
@click.option("--any", "any_holds", is_flag=True, help="Of several targets or watches, one that holds is enough.")
@json_option
def command(watch_ids: tuple[int, ...], any_holds: bool, as_json: bool, **given: Any) -> int:
    """Poll in the foreground, and exit with the verdict's code.

    Nothing is stored. The codes: 0 the condition holds, 1 failed, 124 timed out, 3 blocked, 4 cancelled, 2 refused.

    \b
    Examples:
      watchtui wait --tcp localhost:8080 --timeout 1m
      watchtui wait --log app.log --from end --contains 'Started in' --fail-contains FATAL --timeout 5m
      watchtui wait https://github.com/OWNER/REPO/actions/runs/123 --timeout 1h
      watchtui wait db:5432 http://app/health --timeout 1m
      watchtui wait --each 'host=web{01..12}' --tcp '{host}:22' --timeout 10m
      watchtui wait -f deploy.yaml
      watchtui wait --id 7
    """
    if watch_ids:
        if anything_given(given):
            raise click.UsageError("--id waits for a stored watch as it is; `watchtui extend` changes its bound")
        return with_database(lambda database: report_stored(database, watch_ids, as_json=as_json, any_holds=any_holds))
    home = Home.find()
    batch = admit_given(given, home, outbox=False, any_holds=any_holds)
    return run_async(report_verdicts(partial(watch_all, batch, home), as_json=as_json, any_holds=any_holds))[0]
