"""The flags and arguments that many commands share."""

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object per line.")
ids_argument = click.argument("watch_ids", metavar="ID...", type=int, nargs=-1, required=True)
