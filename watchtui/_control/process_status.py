"""Admitting a `process` watch on a system that can't tell how a process ended."""

from dataclasses import replace

from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.options import SUCCESS_KEYS
from watchtui._core.definitions.parse import define
from watchtui._core.parsing.fields import Fields
from watchtui._system.process_exits import tells_exit_codes


def for_this_system(definition: Definition, fields: Fields) -> Definition:
    """Under `wait`, the default condition becomes any end. Any other use of the exit code raises Refusal."""
    if "process.exit_code" not in definition.names or tells_exit_codes():
        return definition
    add_context = definition.add_context
    if add_context.stored or any(key in definition.keys for key in SUCCESS_KEYS):
        raise fields.refusal(
            "only Linux 6.15 and later can tell how a process ended; "
            "to wait for any end give until: gone(), or run the command as a job with exec",
            "process",
        )
    return define(definition.keys, replace(add_context, preset={**add_context.preset, "until": "gone()"}))
