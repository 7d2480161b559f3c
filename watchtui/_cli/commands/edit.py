"""`watchtui edit`"""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.loop import with_database
from watchtui._cli.printing.output import complain, emit, say
from watchtui._control import editing
from watchtui._core.definitions.options import EDITABLE_KEYS, OPTION_FOR, nest
from watchtui._core.errors import Refusal, unknown
from watchtui._core.reports.record import record
from watchtui._core.text.printable import one_line

F = TypeVar("F", bound=Callable[..., object])


def _key_options(command: F) -> F:
    # The flags that can't be edited are accepted too, so that the refusal can say what to do instead.
    for option in reversed(OPTION_FOR.values()):
        if option.metavar == "[true|false]":
            names = f"{option.flag}/--no-{option.flag.removeprefix('--')}"
            flag = click.option(names, option.key, default=None, help=option.help, hidden=not option.editable)
        else:
            flag = click.option(
                option.flag,
                option.key,
                metavar=option.metavar,
                help=option.help,
                multiple=True,
                hidden=not option.editable,
            )
        command = flag(command)
    return command


@click.command("edit")
@click.argument("watch_id", metavar="ID", type=int)
@_key_options
@click.option("--unset", metavar="KEY", multiple=True, help="Remove this key, as in --unset fail_when.")
@json_option
def command(watch_id: int, unset: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Change an active watch, but not its target.

    Its id, deadline and history stay. New conditions start from their first stage, and judge a log again from where
    the watch began. On a fleet, they go to each member that is still active.

    \b
    Examples:
      watchtui edit 7 --until 'version == "4.2.0"'
      watchtui edit 7 --every 10s --notify phone --unset fail_when
    """
    flags = {
        key: [str(values).lower()] if isinstance(values, bool) else values
        for key, values in given.items()
        if values not in (None, ())
    }
    changes: dict[str, object] = {key: values for key, values in flags.items() if key not in EDITABLE_KEYS}
    changes = changes or nest(flags)
    for key in (typed.lstrip("-").replace("-", "_") for typed in unset):
        if key not in EDITABLE_KEYS:
            raise Refusal(unknown("key to unset", key, EDITABLE_KEYS))
        if changes.setdefault(key, None) is not None:
            raise Refusal("is both given and unset", key=key)
    watch, warnings = with_database(lambda database: editing.edit(database, watch_id, changes))
    for warning in warnings:
        complain(one_line(f"{watch.name}: warning: {warning}"))
    if as_json:
        emit(record(watch))
    else:
        outcome = "" if watch.active else f"; that has ended it: {watch.state}"
        say(one_line(f"watch {watch.id} ({watch.name}): {watch.notes[-1].text}{outcome}"))
