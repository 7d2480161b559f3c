"""`watchtui saved`"""

from typing import Any

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.printing.output import emit, note, say
from watchtui._core.definitions.sources import declared_variables
from watchtui._core.definitions.variables import is_secret
from watchtui._core.errors import Refusal
from watchtui._core.secrets.masking import MASKED, Mask
from watchtui._core.text.printable import cut, one_line
from watchtui._core.text.values import spell
from watchtui._home.paths import Home
from watchtui._home.saved import saved_files
from watchtui._home.yaml_files import definitions_in, reading_file


@click.command("saved")
@json_option
def command(as_json: bool) -> None:
    """List the saved definitions, with their variables.

    A variable without a value must be given, as --var NAME=VALUE.

    \b
    Example:
      watchtui saved
    """
    files = saved_files(Home.find())
    if not files and not as_json:
        note("nothing is saved; `watchtui save ID NAME` saves a watch's definition")
    width = max(map(len, files), default=0)
    for name, path in files.items():
        entry = _entry(name, path)
        if as_json:
            emit(entry)
            continue
        variables = (each if value is None else f"{each}={cut(value, 40)}" for each, value in entry["vars"].items())
        about = f"can't be used: {entry['error']}" if entry["error"] else "  ".join(variables)
        say(f"@{one_line(name):<{width}}  {one_line(about)}".rstrip())


def _entry(name: str, path: str) -> dict[str, Any]:
    variables, error, mask = {}, None, Mask()
    try:
        with reading_file(path) as documents:
            for each, value in (pair for node in definitions_in(documents) for pair in declared_variables(node)):
                variables[each] = None if value is None else MASKED if is_secret(each) else mask.quoting(spell(value))
    except Refusal as refusal:
        error = mask.quoting(str(refusal))
    return {"name": name, "path": path, "vars": variables, "error": error}
