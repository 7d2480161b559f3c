"""The formats that `parse` can name. Each turns a reading's text into the values that JSON would give."""

import re
from pkgutil import resolve_name
from typing import NamedTuple


class Format(NamedTuple):
    """One value of `parse`."""

    title: str
    # "module:function". It is imported when first used, and raises ValueError with the cause in words.
    parser: str
    # The first half of a text is valid too, so a file that is being written can't be told from a whole one.
    half_parses: bool = False


JSON = "json"
FORMATS = {
    JSON: Format("JSON", "watchtui._core.text.values:parse_json"),
    "jsonl": Format("JSON Lines", f"{__name__}.lines:parse_jsonl", half_parses=True),
    "yaml": Format("YAML", f"{__name__}.yaml_values:parse_yaml", half_parses=True),
    "xml": Format("XML", f"{__name__}.xml_values:parse_xml"),
    "keyvalue": Format("key-value lines", f"{__name__}.lines:parse_keyvalue", half_parses=True),
    "metrics": Format("Prometheus metrics", f"{__name__}.lines:parse_metrics", half_parses=True),
}

# How each format starts, in the order in which they are tried.
_SIGNS = (
    ("xml", r"\A<(?!!doctype html|html)[?!\w]"),
    ("jsonl", r"\A[{\[].*[}\]][ \t\r]*+\n\s*+[{\[]"),
    ("metrics", r'^# (TYPE|HELP) \w|^[a-z_][\w:]*+\{\w++="|\A[a-z]++_\w++ [-+.\de]++\r?$'),
    ("yaml", r"\A---|\A- \w|^[\w.-]++:[ \r]*+\n *+(- | [\w.-]++:)"),
    ("keyvalue", r"\A(\s*+#.*+\n)*+\s*+(export )?[A-Za-z_][\w.-]*+ ?(=|:(?!//))"),
)


def parse_as(name: str, text: str) -> object:
    return resolve_name(FORMATS[name].parser)(text)


def likely_format(text: str) -> str | None:
    """What a text that is not JSON looks like. This is only ever advice: no reading is parsed on a guess."""
    start = text[:16384]
    return next((name for name, sign in _SIGNS if re.search(sign, start, re.MULTILINE | re.IGNORECASE)), None)
