"""Which of a log's lines a condition need not be tried on: those that can make it neither true nor ambiguous."""

import re
from collections.abc import Iterable

from watchtui._core.conditions import json_patterns
from watchtui._core.conditions.functions import Has, Lower, Matches
from watchtui._core.conditions.nodes import Comparison, Junction, ListOf, Literal, Node, Not, Path
from watchtui._core.text.values import accent_forms

# Regexes of which a line must match one. None means that any line will do.
_Patterns = list[str] | None


def line_patterns(tree: Node, *, json: bool) -> tuple[str, ...] | None:
    fields = [node for node in tree.walk() if isinstance(node, Path) and node.root == "poll"]
    if (fields and not json) or not _is_understood(tree) or (deciding := _giving(tree, True)) is None:
        return None
    if not fields:
        return tuple(deciding)
    # A list on the way to a field is ambiguous, and so is a list or a mapping in a comparison.
    ambiguous = [json_patterns.LIST_LINE]
    for field in fields:
        *parents, name = map(str, field.steps)
        ambiguous += [*map(json_patterns.key_with_list, parents), json_patterns.key_with_container(name)]
    texts = [step for field in fields for step in field.steps]
    texts += [node.constant for node in tree.walk() if isinstance(node, Literal) and isinstance(node.constant, str)]
    return tuple(dict.fromkeys([*deciding, *ambiguous, *json_patterns.escaped_plain_characters(map(str, texts))]))


def _is_understood(node: Node) -> bool:
    """Whether it can be ambiguous only through a list or a mapping in the line."""
    match node:
        case Path(root="poll", steps=steps):
            return bool(steps) and all(isinstance(step, str) and step != "_raw" for step in steps)
        case Path(root=root, steps=steps):
            return len(steps) == (root in ("captured", "log", "exec"))
        case Comparison(symbols=("in" | "not in",), children=(item, ListOf(children=choices))):
            return _is_understood(item) and all(isinstance(choice, Literal) for choice in choices)
        case Literal() | Not() | Junction() | Comparison() | Has() | Lower() | Matches():
            return all(map(_is_understood, node.children))
    return False


def _giving(node: Node, result: bool) -> _Patterns:
    """The lines for which the node may have this result. A missing field gives neither, since it is unknown."""
    match node:
        case Not(children=(child,)):
            return _giving(child, not result)
        case Junction(decisive=decisive, children=children):
            parts = [_giving(child, result) for child in children]
            return _any_of(parts) if decisive is result else _narrowest(parts)
        case Matches(children=(Path(root="text"), Literal(constant=str(pattern)))):
            return [pattern] if result else None
        case Comparison(children=(Path(root="quiet"), Literal()) | (Literal(), Path(root="quiet"))):
            return []  # it is the same for every line, and is tried on each poll
        case Comparison(symbols=(symbol,), children=(left, right)):
            wanted = symbol in (("==", "in") if result else ("!=", "not in"))
            found = (_containing if symbol.endswith("in") else _equal)(left, right) if wanted else None
            return found or _present(left) or _present(right)
        case Comparison(children=children) if result:
            return _narrowest(map(_present, children))
        case Path() if result and (name := _field_name(node)) is not None:
            return [json_patterns.key_with_true_value(name)]
        case Has(children=(subject,)) if result:
            return _present(subject)
        case Matches(children=(subject, _)):
            return _present(subject)
    return _present(node)


def _equal(left: Node, right: Node) -> _Patterns:
    # Accents are normalized on the right side only, so a field there may have any mixture of their forms.
    if isinstance(left, Literal) and str(left.constant).isascii():
        left, right = right, left
    if (name := _field_name(left)) is not None and isinstance(right, Literal):
        return json_patterns.key_with_value(name, right.constant)
    return None


def _containing(part: Node, whole: Node) -> _Patterns:
    match part, whole:
        case Literal(constant=str(text)), Path(root="text"):
            return list(map(re.escape, accent_forms(text)))
        case Literal(constant=str(text)), Path() if text and _field_name(whole) is not None:
            return json_patterns.text_anywhere(text)
        case Path(), ListOf(children=choices):
            return _any_of(_equal(part, choice) for choice in choices)
    return None


def _present(node: Node) -> _Patterns:
    """The lines in which a field, or its lower(), has a value."""
    if isinstance(node, Lower):
        return _present(node.children[0])
    return None if (name := _field_name(node)) is None else [json_patterns.key(name)]


def _field_name(node: Node) -> str | None:
    return str(node.steps[-1]) if isinstance(node, Path) and node.root == "poll" else None


def _any_of(parts: Iterable[_Patterns]) -> _Patterns:
    found: list[str] = []
    for part in parts:
        if part is None:
            return None
        found += part
    return found


def _narrowest(parts: Iterable[_Patterns]) -> _Patterns:
    """Any part would do. A key with any value is likely to be in every line, so it is the last choice."""
    return min(filter(None, parts), key=lambda part: any(map(json_patterns.is_key_alone, part)), default=None)
