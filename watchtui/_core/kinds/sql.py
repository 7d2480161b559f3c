"""What the SQL kinds share: the query, its parameters, and the rule that it only reads."""

import re
from collections.abc import Callable
from typing import Protocol

from watchtui._core.errors import Refusal
from watchtui._core.kinds.shared import literal
from watchtui._core.parsing.option import Option
from watchtui._core.text.lazy_regex import lazy_regex

QUERY = Option("query", "QUERY", "One SQL statement, or one Redis command, that only reads.")

# No typed text can hold a NUL, so none can pass for a placeholder.
_PLACEHOLDER = lazy_regex("\0([0-9]+)\0")
# Only comments that both servers end at the same place. MySQL runs what is in /*! */, and PostgreSQL nests them.
_BEFORE_FIRST_WORD = lazy_regex(r"(?:[\s(]|(?:--|\#)[^\r\n]*+\r?\n|/\*(?!M?!)(?:(?!/\*|\*/).)*+\*/)*+", re.DOTALL)
_READING_WORDS = ("SELECT", "WITH", "SHOW", "VALUES", "TABLE", "EXPLAIN", "DESCRIBE", "DESC")


class _HasQuery(Protocol):
    """The spec of any kind of database."""

    @property
    def query(self) -> object: ...


def placeholder(index: int) -> str:
    """What stands in a spec's `query` for `parameters[index]`. It is a whole value, so it goes outside quotes."""
    return f"\0{index}\0"


def replace_placeholders(query: str, spelling: Callable[[int], str]) -> str:
    return _PLACEHOLDER.sub(lambda found: spelling(int(found[1])), query)


def placeholders_in(query: str) -> list[int]:
    """The index of each, in the order of the query."""
    return [int(index) for index in _PLACEHOLDER.findall(query)]


def without_references(text: str) -> str:
    # Taken as typed, it would match nothing, and a count of 0 would hold at once.
    if re.search(r"\{(env|secret)\.", text):
        raise Refusal("{env.NAME} and {secret.NAME} are not filled in in a query; write the value itself")
    return text


def statement(node: object) -> str:
    if not (query := without_references(literal(node)).rstrip("; \t\r\n")):
        raise Refusal("must not be empty")
    return query


def needs_until(spec: _HasQuery) -> str | None:
    return "a query needs a condition on its result, such as `until: value == 0`" if spec.query else None


def why_not_read_only(query: str) -> str | None:
    """A read-only transaction still lets through COPY TO, SET GLOBAL, INTO OUTFILE and the like, so they stop here."""
    first = re.match(r"\w{0,40}", _BEFORE_FIRST_WORD.sub("", query, count=1))
    if not first or first[0].upper() not in _READING_WORDS:
        found = f', not "{first[0]}"' if first and first[0] else ""
        return f"a query is read-only: it must begin with one of {', '.join(_READING_WORDS)}{found}"
    if re.search(r"into\b", query, re.IGNORECASE) and re.search(r"(out|dump)file\b", query, re.IGNORECASE):
        return "a query is read-only: it can't write INTO OUTFILE or DUMPFILE"
    return None
