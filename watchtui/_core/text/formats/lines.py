"""The formats that have one item on each line."""

import io
import math
import re
import sys
from collections.abc import Iterator

from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.values import exact_number, parse_json

_PAIR = lazy_regex(r"(?:export +)?([^=:<{\[][^=:]*+)(?:=|:(?!//))(.*)")
_QUOTED = lazy_regex(r"""(?:"([^"]*+)"|'([^']*+)')(?:\s++#.*)?""")
# The space after the sign tells a comment from "build #5".
_COMMENT = lazy_regex(r"\s#\s")
# The library's time grows with the square of a line's length.
_LONGEST_SAMPLE = 16 * 1024
_PLAIN_LABEL = lazy_regex(r'([A-Za-z]\w*+)="([^"\\]*+)"', re.ASCII)
_PLAIN_SAMPLE = lazy_regex(
    rf"(?P<name>[A-Za-z][\w:]*+)(?:\{{(?P<labels>(?:{_PLAIN_LABEL.pattern}(?:,|(?=\}})))*+)\}})?"
    r" (?P<value>-?\d{1,30}(?P<fraction>(?:\.\d++)?(?:[eE][-+]?\d++)?))(?: \d{1,19})?",
    re.ASCII,
)

# A name, its labels and its value.
_Sample = tuple[str, dict[str, str], float]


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
    metrics: dict[str, list[object]] = {}
    # Given a TYPE comment, the library would rename a counter `jobs` to `jobs_total`.
    for number, line in _lines(text, comments=("#",)):
        if len(line) > _LONGEST_SAMPLE:
            raise ValueError(f"line {number} is longer than the limit of {_LONGEST_SAMPLE} characters")
        try:
            name, labels, value = _plain_sample(line) or _any_sample(line)
        except (ValueError, IndexError, OverflowError):
            raise ValueError(f'line {number} is not a sample such as name{{label="a"}} 1') from None
        metrics.setdefault(name, []).append({"labels": labels, "value": _number(value)})
    if not metrics:
        raise ValueError("it has no samples")
    return metrics


def _plain_sample(line: str) -> _Sample | None:
    """A line as exporters usually write it. The library would take a second for each megabyte of these."""
    if not (found := _PLAIN_SAMPLE.fullmatch(line)):
        return None
    pairs = _PLAIN_LABEL.findall(found["labels"] or "")
    labels = {sys.intern(name): value for name, value in pairs}
    value = float(found["value"]) if found["fraction"] else int(found["value"])
    return (found["name"], labels, value) if len(labels) == len(pairs) else None


def _any_sample(line: str) -> _Sample:
    from prometheus_client.parser import text_string_to_metric_families

    (sample,) = (each for family in text_string_to_metric_families(line) for each in family.samples)
    return sample.name, sample.labels, sample.value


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
