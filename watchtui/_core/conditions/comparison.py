"""Truth, equality, order and membership of values. None is the third truth value, unknown."""

import math
import operator
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from watchtui._core.conditions.run import Run
from watchtui._core.conditions.scope import Headers
from watchtui._core.conditions.versions import Version, parse_version
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.values import UNKNOWN, accent_forms, exact_number, spell

ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

_SCALARS = (str, int, Decimal, float, Version)
# These servers give 1 and 0 for true and false.
_WITHOUT_BOOLEANS = ("mysql", "redis")
_FALSE_WORDS = frozenset({"", "false", "0", "null", "none", "no", "off"})
_NUMBER = lazy_regex(r"\s*+([+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?)\s*+")


class NotScalar(Exception):
    """A list or mapping stands where a single value is needed. The node that catches this knows its name."""

    def __init__(self, value: object) -> None:
        self.value = value


def is_container(value: object) -> bool:
    return not isinstance(value, _SCALARS) and isinstance(value, list | tuple | Mapping)


def has_no_value(value: object) -> bool:
    """Whether there is nothing to compare: missing, null, NaN or infinite."""
    return value is UNKNOWN or value is None or (type(value) is float and not math.isfinite(value))


def truth(value: object) -> bool | None:
    if isinstance(value, str):
        return len(value) > 5 or value.lower() not in _FALSE_WORDS
    return None if value is not None and has_no_value(value) else bool(value)


def negate(result: bool | None) -> bool | None:
    return None if result is None else not result


def as_number(value: object, run: Run) -> int | Decimal | None:
    if isinstance(value, str):
        found = _NUMBER.fullmatch(run.scan(value))
        value = exact_number(found[1]) if found else None
    if isinstance(value, float):
        # By its spelling, or a fact of 0.1 would differ from the 0.1 in the condition.
        return Decimal(repr(value)) if math.isfinite(value) else None
    return value if isinstance(value, int | Decimal) and not isinstance(value, bool) else None


def as_text(value: object, run: Run) -> str | None:
    if isinstance(value, str):
        return run.scan(value)
    if is_container(value):
        raise NotScalar(value)
    if isinstance(value, Version):
        return value.text
    return None if has_no_value(value) else run.scan(spell(value))


def as_version(value: object, run: Run) -> Version | None:
    if isinstance(value, Version):
        return value
    if (text := as_text(value, run)) is None:
        return None
    run.spend(len(text) // 2)
    return parse_version(text)


def equal(left: object, right: object, run: Run) -> bool | None:
    if type(left) is str and type(right) is str:
        if left.isascii() or right.isascii():
            return left == right
        return left in accent_forms(right) or run.scope.not_found_in(left)
    if has_no_value(left) or has_no_value(right):
        return None
    if is_container(left) or is_container(right):
        if is_container(left) and is_container(right):
            return _same_contents(left, right, run)
        raise NotScalar(left if is_container(left) else right)
    if isinstance(left, Version) or isinstance(right, Version):
        first, second = as_version(left, run), as_version(right, run)
        return None if first is None or second is None else first == second
    if isinstance(left, bool) or isinstance(right, bool):
        words = [run.scan(spell(each)).lower() for each in (left, right)]
        if run.scope.kind in _WITHOUT_BOOLEANS:
            words = [{"1": "true", "0": "false"}.get(word, word) for word in words]
        return words[0] == words[1]
    return as_number(left, run) == as_number(right, run)


def _same_contents(left: object, right: object, run: Run) -> bool | None:
    """Within a list or mapping, null is a value like any other, and a different shape is simply different."""
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        run.spend(min(len(left), len(right)))
        if left.keys() != right.keys():
            return False
        left, right = list(left.values()), [right[key] for key in left]
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        if len(left) != len(right):
            return False
        result: bool | None = True
        for first, second in zip(left, right, strict=True):
            run.spend(1)
            if (same := _same_contents(first, second, run)) is False:
                return False
            result = result and same
        return result
    if left is None and right is None:
        return True
    if not (has_no_value(left) or has_no_value(right)) and (is_container(left) or is_container(right)):
        return False
    return equal(left, right, run)


def ordered(symbol: str, left: object, right: object, run: Run) -> bool | None:
    if type(left) is int and type(right) is int:
        return ORDERINGS[symbol](left, right)
    if has_no_value(left) or has_no_value(right):
        return None
    if is_container(left) or is_container(right):
        raise NotScalar(left if is_container(left) else right)
    if isinstance(left, Version) or isinstance(right, Version):
        older, newer = as_version(left, run), as_version(right, run)
        return None if older is None or newer is None else ORDERINGS[symbol](older.key, newer.key)
    first, second = as_number(left, run), as_number(right, run)
    return None if first is None or second is None else ORDERINGS[symbol](first, second)


def contains(whole: object, part: object, run: Run) -> bool | None:
    if has_no_value(whole) or has_no_value(part):
        return None
    if isinstance(whole, list | tuple):
        return _has_item(whole, part, run)
    if (wanted := as_text(part, run)) is None:
        return None
    if isinstance(whole, Mapping):
        return any(form in whole for form in accent_forms(wanted.lower() if isinstance(whole, Headers) else wanted))
    text = as_text(whole, run) or ""
    return any(form in text for form in accent_forms(wanted)) or (not wanted.isascii() and run.scope.not_found_in(text))


def _has_item(items: list[object] | tuple[object, ...], wanted: object, run: Run) -> bool | None:
    result: bool | None = False
    not_scalar = None
    for item in items:
        run.spend(1)
        try:
            same = equal(wanted, item, run)
        except NotScalar as error:
            # Held back, so that the answer doesn't depend on the order of the items.
            not_scalar = error
            continue
        if same:
            return True
        if same is None:
            result = None
    if not_scalar:
        raise not_scalar
    return result
