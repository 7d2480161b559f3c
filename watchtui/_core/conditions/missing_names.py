"""Warnings about the names that a reading doesn't have."""

from collections.abc import Iterator, Mapping
from itertools import islice

from watchtui._core.conditions.functions import Default, Has, Quantifier
from watchtui._core.conditions.nodes import Comparison, ListOf, Node, Path, Step, child_of
from watchtui._core.conditions.scope import BUILT_IN, CONSTANTS, Scope
from watchtui._core.conditions.spelling import path_source, steps_source
from watchtui._core.errors import Refusal, nearest
from watchtui._core.text.formats import FORMATS, likely_format
from watchtui._core.text.values import UNKNOWN

# How many items of a list, and keys of a mapping, are looked at.
_SAMPLE = 500

# For each generator's variable, a sample of the values that it takes.
_Samples = Mapping[str, list[object]]


def missing_names(tree: Node, scope: Scope) -> list[str]:
    return list(dict.fromkeys(_warnings(tree, scope, {}, guarded=False, maybe_text=False)))


def _warnings(node: Node, scope: Scope, samples: _Samples, *, guarded: bool, maybe_text: bool) -> Iterator[str]:
    if isinstance(node, Path) and (warning := _warning(node, scope, samples, guarded=guarded, maybe_text=maybe_text)):
        yield warning
    for index, child in enumerate(node.children):
        yield from _warnings(
            child,
            scope,
            samples,
            guarded=index == 0 and isinstance(node, Has | Default),
            maybe_text=_may_be_text(node, index),
        )
        if isinstance(node, Quantifier) and index == 0:
            samples = {**samples, node.variable: _items(child, scope, samples)}


def _may_be_text(parent: Node, index: int) -> bool:
    """Whether the child stands where quoted text usually does."""
    if not isinstance(parent, Comparison):
        return isinstance(parent, ListOf)
    if index == 0:
        return parent.symbols[0] in ("in", "not in") and not isinstance(parent.children[1], ListOf)
    return parent.symbols[index - 1] in ("==", "!=")


def _follow(path: Path, scope: Scope, samples: _Samples) -> tuple[list[object], int]:
    """The values as far along the path as there are any, and how many steps that is."""
    values = samples[path.root] if path.per_item else [scope.root(path.root)]
    for taken, step in enumerate(path.steps):
        children = [child for value in values if (child := child_of(value, step)) is not UNKNOWN]
        if not children:
            return values, taken
        values = children
    return values, len(path.steps)


def _items(source: Node, scope: Scope, samples: _Samples) -> list[object]:
    if isinstance(source, Default):
        source = source.children[0]
    if not isinstance(source, Path):
        return []
    values, taken = _follow(source, scope, samples)
    lists = [value for value in values if isinstance(value, list) and taken == len(source.steps)]
    return list(islice((item for items in lists for item in items), _SAMPLE))


def _warning(path: Path, scope: Scope, samples: _Samples, *, guarded: bool, maybe_text: bool) -> str | None:
    parents, taken = _follow(path, scope, samples)
    if taken == len(path.steps) or not parents or parents[0] is UNKNOWN:
        return None
    step = path.steps[taken]
    in_poll = path.root == "poll" and not path.per_item
    is_bare = in_poll and path.text == step
    keys = {key for parent in parents if isinstance(parent, Mapping) for key in islice(parent, _SAMPLE)}
    close = _near_miss(path, taken, keys - {"_raw"})
    if is_bare and not close:
        close = nearest(path.text, [*BUILT_IN, *filter(str.islower, CONSTANTS)])
    hints = [f"did you mean {close}?"] if close else []
    if is_bare and maybe_text:
        hints.insert(0, f'if it is text, quote it: "{path.text}"')
    if in_poll and not scope.has_fields:
        if likely := likely_format(scope.text or ""):
            hints.append(f"it looks like {FORMATS[likely].title}, so give parse: {likely}")
        elif scope.parse_error:
            return f"{path.text} is missing, because the reading is not JSON: {scope.parse_error}"
        hints = hints or ['search it with match, or with "…" in text']
        return "; ".join([f"{path.text} is missing, because the reading is not JSON", *hints])
    if guarded and not close:
        return None
    if isinstance(step, str) and isinstance(parents[0], list) and parents[0]:
        hints.append(f'"{step}" is asked of a list: pick an item with [0], or use all() or any()')
    return "; ".join([f"{path.text} is not in the reading", *hints])


def _near_miss(path: Path, taken: int, keys: set[str]) -> str | None:
    """The path up to its first missing step, with the nearest key in that step's place."""
    if (close := nearest(str(path.steps[taken]), sorted(key for key in keys if len(key) <= 100))) is None:
        return None
    steps: list[Step] = [*path.steps[:taken], close]
    try:
        return path_source(steps) if path.root == "poll" and not path.per_item else path.root + steps_source(steps)
    except Refusal:
        return None
