"""A search that found nothing, though what it seems to be meant for is there. Each answer says what to type instead."""

import re
from collections.abc import Sequence

from watchtui._core.conditions import Scope, Search
from watchtui._core.errors import Ambiguous
from watchtui._core.reading import Reading
from watchtui._core.text.pattern_syntax import may_be_plain_text, may_be_regex, search_lines
from watchtui._core.text.patterns import is_valid
from watchtui._core.text.printable import without_colours

# These searches are made besides the condition's own, so they get little time.
_SEARCH_SECONDS = 0.2


def mistaken_syntax(key: str, search: Search, texts: Sequence[str]) -> str | None:
    """Plain text was given as a regex, or the other way round. `key` is the one under which it was given."""
    sought, prefix = search.sought, "fail_" if key.startswith("fail_") else ""
    if not search.in_text:
        return None
    if search.is_regex:
        if may_be_plain_text(sought) and any(
            sought in text and _finds(sought, text.strip()) is False for text in texts
        ):
            return f'the text has "{sought}", but as a regex it means something else; give it as {prefix}contains'
    elif (
        may_be_regex(sought)
        and is_valid(sought)
        and any(sought not in text and _finds(sought, text.strip()) for text in texts)
    ):
        remedy = f"give it as {prefix}match (for the very text, '{re.escape(sought)}')"
        return f'"{sought}" is searched for as plain text, but would be found as a regex; {remedy}'
    return None


def in_unsearched_output(search: Search, reading: Reading, scope: Scope) -> str | None:
    """A command printed it on stderr, or on a poll whose exit code made it unreadable."""
    if not search.in_text:
        return None
    if reading.failure and reading.output and _finds(search.pattern, without_colours(reading.output)):
        code = reading.facts.get("exit_code")
        remedy = f"add {code} to ok_codes" + ("" if search.in_stderr else ", and 2>&1 if it is on stderr")
        return f'"{search.sought}" is in the output, which is not searched when the exit code is {code}; {remedy}'
    stderr = scope.facts.get("stderr")
    if reading.failure or search.in_stderr or not (stderr and isinstance(stderr, str)):
        return None
    if (
        _finds(search.pattern, stderr)
        and not _finds(search.pattern, scope.text or "")
        and not _finds(search.pattern, "")
    ):
        return f'"{search.sought}" is on stderr, which is not searched; add 2>&1, or 2>/dev/null to ignore it'
    return None


def _finds(pattern: str, text: str) -> bool | None:
    try:
        return search_lines(pattern, text, _SEARCH_SECONDS) is not None
    except Ambiguous:  # it ran out of time
        return None
