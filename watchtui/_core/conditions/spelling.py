"""Writing texts and paths in the language, and reading texts back."""

import keyword
import re
from collections.abc import Sequence

from watchtui._core.conditions.scope import BUILT_IN, CONSTANTS
from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.literals import BACKSLASH, BRACE, LITERALS
from watchtui._core.text.templates import render

_RESERVED = BUILT_IN | {"args", *CONSTANTS}
_ESCAPE_OR_QUOTE = lazy_regex(r'\\.|"', re.DOTALL)


def unescape(body: str) -> str:
    """The text that stands between a literal's quotes. Backslashes pair off, and only one before a quote is dropped."""
    text = _ESCAPE_OR_QUOTE.sub(lambda found: found[0][-1] if found[0][-1] in "\"'" else found[0], body)
    return render(text, LITERALS.get)


def quote_pattern(pattern: str) -> str:
    """A literal for the same regex. To a regex, a quote is the same with or without a backslash before it."""
    return '"' + _ESCAPE_OR_QUOTE.sub(lambda found: r"\"" if found[0] == '"' else found[0], pattern) + '"'


def quote(text: str) -> str:
    """A literal that reads back as exactly `text`."""
    if _has_lone_backslash(text):
        raise Refusal("a condition can't hold text with a lone backslash at its end or before a quote; use a regex")
    return f'"{exact_body(text)}"'


def exact_body(text: str) -> str:
    """What to put between double quotes for any text. Such bodies can be joined."""
    text = text.replace("{literal.", f"{BRACE}literal.")
    return quote_pattern(text.replace("\\", BACKSLASH) if _has_lone_backslash(text) else text)[1:-1]


def _has_lone_backslash(text: str) -> bool:
    """One that would escape a quote."""
    unpaired = text.replace("\\\\", "")
    return unpaired.endswith("\\") or '\\"' in unpaired or "\\'" in unpaired


def _is_name(step: str | int) -> bool:
    return isinstance(step, str) and step.isascii() and step.isidentifier() and not keyword.iskeyword(step)


def _is_reserved(name: str) -> bool:
    """Whether the bare name is built in, or is the prefix of some kind's facts."""
    return name in _RESERVED or (name in KINDS and bool(KINDS[name].facts))


def steps_source(steps: Sequence[str | int]) -> str:
    return "".join(
        f".{step}" if _is_name(step) else f"[{step if isinstance(step, int) else quote(step)}]" for step in steps
    )


def path_source(steps: Sequence[str | int]) -> str:
    """A path into the reading, spelled so that it means the same for every kind of target."""
    if steps and _is_name(steps[0]) and not _is_reserved(str(steps[0])):
        return steps_source(steps).removeprefix(".")
    return "poll" + steps_source(steps)
