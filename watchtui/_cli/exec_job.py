"""`watchtui exec`"""

import os
from typing import Any

import click

from watchtui._cli.add import store
from watchtui._cli.definitions import admit_given, definition_options
from watchtui._cli.output import json_option
from watchtui._home.paths import Home

_DEFAULT_TIMEOUT = 24 * 3600


# As with `sudo` and `env`, all that follows the program's name is the program's own.
@click.command("exec", context_settings={"allow_interspersed_args": False}, options_metavar="[OPTIONS] --")
@definition_options
@click.option("--wait", is_flag=True, help="Then wait for the verdict, and exit with its code.")
@click.option("--no-start", is_flag=True, help="Start no runner.")
@json_option
def command(wait: bool, no_start: bool, as_json: bool, **given: Any) -> int:
    """Run a job once, in the background, and watch it. The timeout is 24h unless one is given.

    The job outlives this terminal. `watchtui output ID` shows what it prints.

    \b
    Examples:
      watchtui exec --notify phone -- ./backup.sh --full
      watchtui exec --wait -- make release
      watchtui exec --contains 'Listening on' --timeout 2m -- ./server
    """
    if wait and no_start:
        raise click.UsageError("--wait needs a runner, so it can't go with --no-start")
    if not (words := list(given["words"])):
        raise click.UsageError("say what to run, as in: watchtui exec -- ./backup.sh --full")
    # One quoted word such as 'make && make install' is shell text, unless a file has that very name.
    is_shell_text = len(words) == 1 and len(words[0].split()) > 1 and not os.path.exists(words[0])
    target = {"exec": words[0] if is_shell_text else words}
    batch = admit_given(
        {**given, "words": ()}, Home.find(), outbox=True, target=target, default_timeout=_DEFAULT_TIMEOUT
    )
    return store(batch, wait=wait, no_start=no_start, as_json=as_json)
