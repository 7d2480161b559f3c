"""The names that a reading doesn't have: hints about all of them, and those that seem to be misspelt."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from watchtui._core.conditions.functions import Default, Has, Quantifier
from watchtui._core.conditions.nodes import Comparison, ListOf, Node, Path, Step, child_of
from watchtui._core.conditions.scope import BUILT_IN, CONSTANTS, Scope
from watchtui._core.conditions.spelling import path_source, steps_source
from watchtui._core.errors import Refusal, nearest
from watchtui._core.text.formats import FORMATS, likely_format
from watchtui._core.text.slips import is_one_edit
from watchtui._core.text.values import UNKNOWN

# How many items of a list, and keys of a mapping, are looked at.
_SAMPLE = 500

# For each generator's variable, a sample of the values that it takes.
_Samples = Mapping[str, list[object]]


def missing_names(tree: Node, scope: Scope) -> list[str]:
    guarded = [node.children[0] for node in tree.walk() if isinstance(node, Has | Default)]
    hints = (
        _hint(path, scope, samples, guarded=path in guarded, maybe_text=maybe_text)
        for path, samples, maybe_text in _paths(tree, scope, {}, maybe_text=False)
    )
    return list(dict.fromkeys(filter(None, hints)))


def _paths(node: Node, scope: Scope, samples: _Samples, *, maybe_text: bool) -> Iterator[tuple[Path, _Samples, bool]]:
    """Each path, with the samples of the generators around it and whether it stands where text usually does."""
    if isinstance(node, Path):
        yield node, samples, maybe_text
    for index, child in enumerate(node.children):
        yield from _paths(child, scope, samples, maybe_text=_may_be_text(node, index))
        if isinstance(node, Quantifier) and index == 0:
            samples = {**samples, node.variable: _items(child, scope, samples)}


def misspelt_fields(tree: Node, scope: Scope) -> Iterator[tuple[str, str]]:
    """Each field that is missing beside one spelled nearly like it, with that problem. One that is there has none."""
    paths = [node for node in tree.walk() if isinstance(node, Path)]
    # A field under has() or default() is known to be optional, and a name that the test itself uses is another field.
    optional = {step for node in tree.walk() if isinstance(node, Has | Default) for step in _steps(node.children[0])}
    named = {step for path in paths for step in path.steps}
    for path, samples, maybe_text in _paths(tree, scope, {}, maybe_text=False):
        parents, taken = _follow(path, scope, samples)
        if taken == len(path.steps):
            yield path.text, ""
        elif isinstance(step := path.steps[taken], str) and step not in optional:
            keys = (key for parent in parents if isinstance(parent, Mapping) for key in islice(parent, 20 * _SAMPLE))
            if close := next((key for key in keys if is_one_edit(step, key) and key not in named), None):
                remedy = f"correct it, or if it is right write default({path.text}, null)"
                yield path.text, f'"{step}" is not in the reading, but "{close}" is; {remedy}'
            elif maybe_text and path.text == step and _has_as_value(scope, step):
                yield path.text, f'{step} is taken for a field, which is missing; if it is text, quote it: "{step}"'


def _steps(node: Node) -> tuple[Step, ...]:
    return node.steps if isinstance(node, Path) else ()


def _has_as_value(scope: Scope, word: str) -> bool:
    text = scope.text or ""
    return word in text and (not scope.has_fields or bool(re.search(rf'"{re.escape(word)}"(?!\s*:)', text)))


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


def _hint(path: Path, scope: Scope, samples: _Samples, *, guarded: bool, maybe_text: bool) -> str | None:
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
