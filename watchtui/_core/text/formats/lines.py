"""The formats that have one item on each line."""

import io
import math
from collections.abc import Iterator

from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.values import exact_number, parse_json

_PAIR = lazy_regex(r"(?:export +)?([^=:<{\[][^=:]*+)(?:=|:(?!//))(.*)")
_QUOTED = lazy_regex(r"""(?:"([^"]*+)"|'([^']*+)')(?:\s++#.*)?""")
# The space after the sign tells a comment from "build #5".
_COMMENT = lazy_regex(r"\s#\s")
# The library's time grows with the square of a line's length.
_LONGEST_SAMPLE = 16 * 1024


def parse_jsonl(text: str) -> list[object]:
    items = []
    for number, line in _lines(text):
        try:
            items.append(parse_json(line))
        except ValueError:
            raise ValueError(f"line {number} is not one JSON value, or is nested too deeply") from None
    return items


def parse_keyvalue(text: str) -> dict[str, str]:
    """Values are text. The last of a repeated key counts, as in a progress file that is appended to."""
    values = {}
    for number, line in _lines(text, comments=("#", ";")):
        if not (pair := _PAIR.fullmatch(line)):
            raise ValueError(f"line {number} is neither key=value nor key: value")
        value = pair[2].strip()
        quoted = _QUOTED.fullmatch(value)
        values[pair[1].strip()] = (quoted[1] or quoted[2] or "") if quoted else _COMMENT.split(pair[2], 1)[0].strip()
    if not values:
        raise ValueError("it has no keys")
    return values


def parse_metrics(text: str) -> dict[str, list[object]]:
    from prometheus_client.parser import text_string_to_metric_families

    metrics: dict[str, list[object]] = {}
    # Given a TYPE comment, the library would rename a counter `jobs` to `jobs_total`.
    for number, line in _lines(text, comments=("#",)):
        if len(line) > _LONGEST_SAMPLE:
            raise ValueError(f"line {number} is longer than the limit of {_LONGEST_SAMPLE} characters")
        try:
            (sample,) = (each for family in text_string_to_metric_families(line) for each in family.samples)
        except (ValueError, IndexError, OverflowError):
            raise ValueError(f'line {number} is not a sample such as name{{label="a"}} 1') from None
        metrics.setdefault(sample.name, []).append({"labels": sample.labels, "value": _number(sample.value)})
    if not metrics:
        raise ValueError("it has no samples")
    return metrics


def _number(value: float) -> object:
    """As JSON would give it, so that 0.1 equals a condition's 0.1."""
    if isinstance(value, int) or not math.isfinite(value):
        return value
    return exact_number(repr(value).removesuffix(".0"))


def _lines(text: str, comments: tuple[str, ...] = ()) -> Iterator[tuple[int, str]]:
    """The lines that say something, with their numbers. `splitlines` would also split inside a JSON text, at U+2028."""
    for number, whole in enumerate(io.StringIO(text, newline=None), 1):
        if (line := whole.removeprefix("\ufeff").strip()) and not line.startswith(comments):
            yield number, line
