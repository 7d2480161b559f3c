"""`watchtui save`"""

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.output import emit, note, say
from watchtui._control.saving import definition_to_save
from watchtui._core.definitions.export import as_yaml
from watchtui._core.definitions.sources import declared_variables
from watchtui._core.text.printable import one_line
from watchtui._home.paths import Home
from watchtui._home.saved import bare_name, write_saved


@click.command("save")
@click.argument("watch_id", metavar="ID", type=int)
@click.argument("name")
@click.option("--force", is_flag=True, help="Replace a saved definition of this name.")
@json_option
def command(watch_id: int, name: str, force: bool, as_json: bool) -> None:
    """Save a watch's definition, to be used again as @NAME.

    Its variables are open again, and no secret is written.

    \b
    Example:
      watchtui save 14 release
      watchtui add @release --var version=4.3.0
    """
    keys = with_database(lambda database: definition_to_save(database, watch_id))
    path, name = write_saved(Home.find(), name, as_yaml(keys), replace=force), bare_name(name)
    variables = dict(declared_variables(keys))
    if as_json:
        emit({"name": name, "path": path, "vars": variables})
        return
    say(one_line(f"saved watch {watch_id} as {path}"))
    needed = "".join(f" --var {each}=VALUE" for each, default in variables.items() if default is None)
    note(one_line(f"to use it: watchtui add @{name}{needed}"))
