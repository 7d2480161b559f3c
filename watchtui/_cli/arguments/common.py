"""The flags and arguments that many commands share."""

import click

from watchtui._cli.arguments.declaration import JSON_FLAG

json_option = click.option(*JSON_FLAG.names, JSON_FLAG.parameter, is_flag=True, help=JSON_FLAG.help)
ids_argument = click.argument("watch_ids", metavar="ID...", type=int, nargs=-1, required=True)
