"""The definition of a step that has begun, with the values of earlier steps filled in."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any

from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.filling import Filler
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.parse import define, target_of
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.definitions.variables import variable_value
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.parsing.fields import Fields, under
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._core.text.templates import tokens
from watchtui._home.config import Config
from watchtui._home.paths import Home


def with_values(
    stored: StoredDefinition, values: Mapping[str, str], hidden: TypedSecrets, home: Home, config: Callable[[], Config]
) -> Definition:
    """Variables and values are filled in together, so neither is searched for the other. Raises Refusal."""
    revealed: Any = hidden.reveal([stored.keys, asdict(stored.add_context)])
    context = AddContext(**revealed[1])
    variables = dict(context.variables)
    for name, token in context.value_tokens.items():
        with under(f"{{{token}}}"):
            variables[name] = variable_value(values[token])
    # What admission has added, such as a name or a default timeout, is only among the stored keys.
    keys = {**revealed[0], **Filler(variables).keys(context.template)}
    if "literal.brace" in tokens(keys):
        context = replace(context, fixed={**context.fixed, "literal": {"brace": "{"}})
    if isinstance(target := target_of(Fields(keys))[1], ToolSpec):
        from watchtui._connectors.permissions import admit_polled_tool

        context = replace(context, args=admit_polled_tool(target, context, home, config())[0].args)
    return define(keys, context)
