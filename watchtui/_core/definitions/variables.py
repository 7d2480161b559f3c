"""The names and values of variables."""

import re
from collections.abc import Mapping

from watchtui._core.errors import Refusal
from watchtui._core.parsing.fields import absent, mapping, refuse_curly_quotes, text, under
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.secret_names import names_ordinary_key, names_secret
from watchtui._core.text.slots import NAME, VARIABLE

MAX_VALUE_LENGTH = 10_000

_TEMPLATE_TOKENS = frozenset(
    (
        "poll",
        "args",
        "result",
        "settings",
        "captured",
        "poll_count",
        "max_polls",
        "label",
        "elapsed",
        "verdict",
        "reason",
    )
)
_SECRET_NAME = lazy_regex(r"(?i:passw(or)?d|passphrase|token(?!s|iz)|secret|keys?(?![a-z]))|[kK]ey(?=[A-Z])")
_CONTROL = lazy_regex(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def is_secret(name: str) -> bool:
    return (names_secret(name) or bool(_SECRET_NAME.search(name))) and not names_ordinary_key(name)


def variable_name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise Refusal("a variable's name has only letters, digits and _, and doesn't begin with a digit")
    if name in _TEMPLATE_TOKENS:
        raise Refusal(f"{{{name}}} already has a meaning in messages and actions; choose another name")
    return str(name)


def variable_value(node: object) -> str:
    if isinstance(node, Mapping | list):
        raise Refusal('a value is one text; quote one that starts with "{" or "[", and give several values under each')
    refuse_curly_quotes(node)
    if not (value := text(node)).strip():
        raise Refusal("the value is empty")
    if control := _CONTROL.search(value):
        raise Refusal(f"the value has a control character (U+{ord(control[0]):04X}), such as a tab or a line break")
    if len(value) > MAX_VALUE_LENGTH:
        raise Refusal(f"the value is longer than the limit of {MAX_VALUE_LENGTH:,} characters")
    return value


def read_variables(node: object) -> dict[str, str | None]:
    """None for one that must be given. The names still know their lines."""
    variables = {}
    for name, value in mapping(node).items():
        with under(name):
            variable_name(name)
            variables[name] = None if absent(value) else variable_value(value)
    return variables


def names_in(node: object) -> set[str]:
    """Every `{name}` in JSON-like data, declared or not."""
    if isinstance(node, Mapping):
        return names_in([*node, *node.values()])
    if isinstance(node, list | tuple):
        return {name for item in node for name in names_in(item)}
    return set(VARIABLE.findall(node)) if isinstance(node, str) else set()
