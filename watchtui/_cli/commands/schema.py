"""`watchtui schema`"""

import click

from watchtui._cli.printing.output import say
from watchtui._core.definitions.json_schema import definition_schema
from watchtui._core.text.values import dump_json


@click.command("schema")
def command() -> None:
    """Print a JSON Schema of definitions, for editors.

    \b
    Example, with "# yaml-language-server: $schema=watchtui.schema.json" as a file's first line:
      watchtui schema > watchtui.schema.json
    """
    say(dump_json(definition_schema(), indent=2))
