"""From the text that was typed to Python's syntax tree, with hints for the usual mistakes.

`ast` is given a copy of the same length: one line of ASCII, with quoted texts and other letters blanked out. So it
can't interpret backslashes, normalise names or print warnings, and its offsets are offsets into what was typed.
"""

import ast
import keyword
import re

from watchtui._core.errors import Refusal
from watchtui._core.text.lazy_regex import lazy_regex

MAX_LENGTH = 4000
MAX_LEVELS = 50
TOO_DEEP = f"the condition is nested more than {MAX_LEVELS} levels deep; simplify it"

_TOKEN = lazy_regex(
    r"""(?P<space>\s+|\\\r?\n|\#[^\n]*|\ufeff)
      | (?P<text>[rRuU]?(?P<quote>"{3}|'{3}|["'])(?P<body>(?:\\.|[^\\])*?)(?P=quote))
      | (?P<number>\.?[0-9](?:[eE][+-](?=[0-9])|[\w.])*)
      | (?P<name>(?:\w|[^\x00-\x7f\s])+)
      | (?P<symbol>[=!]==|=[~<>]|[=!<>]=|<>|&&|\|\||.)""",
    re.VERBOSE | re.DOTALL,
)
_NUMBER = lazy_regex(r"(?:[0-9_]+\.?[0-9_]*|\.[0-9_]+)(?:[eE][+-]?[0-9]+)?|0[xX][0-9a-fA-F_]+|0[oO][0-7_]+|0[bB][01_]+")
_UNCLOSED = "this quote is never closed; close it (a backslash just before a quote makes the quote part of the text)"
_SYMBOL_HINTS = {
    "=": "= doesn't compare; write ==",
    "===": "write == in place of ===",
    "!==": "write != in place of !==",
    "<>": "write != in place of <>",
    "=>": "write >= in place of =>",
    "=<": "write <= in place of =<",
    "=~": 'there is no =~; write matches(x, "regex")',
    "&&": "write and in place of &&",
    "&": "write and in place of &",
    "||": "write or in place of ||",
    "|": "there are no pipes; write or, or a function such as len(items)",
    "!": "write not in place of !",
    "$": "fields are bare names, without $: status.phase",
    "@": 'a name with @ in it needs brackets: poll["@odata.id"]',
    "`": 'put text in straight quotes: "text"',
    "%": 'there is no arithmetic, and numbers take no unit; write 100, or quote text: "100%"',
    '"': _UNCLOSED,
    "'": _UNCLOSED,
}
_WORD_HINTS = {
    "and": "and is written in lower case",
    "or": "or is written in lower case",
    "not": "not is written in lower case",
    "in": "in is written in lower case",
    "contains": 'there is no contains; write "part" in whole',
    "matches": 'matches is a function: matches(x, "regex")',
}
_OPERATOR_WORDS = frozenset({"and", "or", "not", "in", "is", "if", "else", "for", "lambda", "True", "False", "None"})


class Source:
    """A condition's text with its syntax tree, and the way from a node back to its text and column."""

    def __init__(self, typed: str) -> None:
        if len(typed) > MAX_LENGTH:
            raise Refusal(
                f"column {MAX_LENGTH + 1}: the condition is longer than {MAX_LENGTH:,} characters; shorten it"
            )
        self.typed = typed
        # The body of each quoted text, by the offset at which it starts.
        self.bodies: dict[int, str] = {}
        ascii_copy = self._ascii_copy()
        self._margin = len(ascii_copy) - len(ascii_copy.lstrip())
        self.tree = self._parse(ascii_copy.strip())

    def start(self, node: ast.expr) -> int:
        return self._margin + node.col_offset

    def text(self, node: ast.expr) -> str:
        return self.typed[self.start(node) : self._margin + (node.end_col_offset or 0)]

    def refusal(self, place: ast.expr | int, problem: str) -> Refusal:
        offset = place if isinstance(place, int) else self.start(place)
        column = offset - self.typed.rfind("\n", 0, offset)
        line = self.typed.count("\n", 0, offset) + 1
        where = f"column {column}" + (f" of the condition's line {line}" if "\n" in self.typed.rstrip() else "")
        return Refusal(f"{where}: {problem}")

    def _parse(self, ascii_copy: str) -> ast.expr:
        if not ascii_copy:
            raise self.refusal(0, 'the condition is empty; write one such as status == "done"')
        try:
            return ast.parse(ascii_copy, mode="eval").body
        except (RecursionError, MemoryError):
            raise self.refusal(0, TOO_DEEP) from None
        except SyntaxError as error:
            offset = min((error.offset or len(ascii_copy) + 1) - 1, len(ascii_copy))
            problem = error.msg.partition(". ")[0] + '; a condition looks like status == "done" and n > 0'
            raise self.refusal(self._margin + max(offset, 0), problem) from None

    def _ascii_copy(self) -> str:
        parts = []
        previous = ""
        after_value = False
        depth = 0
        for token in _TOKEN.finditer(self.typed):
            kind, word = token.lastgroup, token[0]
            if kind == "space":
                parts.append(" " * len(word))
                continue
            depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
            if problem := TOO_DEEP if depth > MAX_LEVELS else _token_mistake(kind, word, previous, after_value):
                raise self.refusal(token.start(), problem)
            if kind == "text":
                self.bodies[token.start()] = token["body"]
                parts.append('"' + "x" * (len(word) - 2) + '"')
            else:
                parts.append("".join(letter if letter.isascii() else "_" for letter in word))
            previous = word
            after_value = word in (")", "]", "True", "False", "None") or (
                kind != "symbol" and not keyword.iskeyword(word)
            )
        return "".join(parts)


def _token_mistake(kind: str | None, word: str, previous: str, after_value: bool) -> str | None:
    """What is wrong with this token, where that can be said better than Python would."""
    if kind == "symbol":
        if word == "." and not after_value:
            return "a path doesn't start with a dot; write status.phase, or poll[0] for an item of the reading"
        return _SYMBOL_HINTS.get(word) if word.isprintable() else "there is a control character here; remove it"
    if kind == "number" and (problem := _number_mistake(word, after_value)):
        return problem
    if kind == "name":
        if any(mark in word for mark in "“”‘’„«»"):
            return 'curly quotes are not quotes; use straight ones: "text"'
        if not word.isidentifier():
            odd = next((letter for letter in word if not f"_{letter}".isidentifier()), word[0])
            return f'U+{ord(odd):04X} can\'t be part of a name; use == != < <= > >=, "quoted text" or poll["a field"]'
        if keyword.iskeyword(word) and (previous == "." or word not in _OPERATOR_WORDS):
            return f'{word} is a reserved word; for the field write {"" if previous == "." else "poll"}["{word}"]'
        if word in _OPERATOR_WORDS:
            return None
    if not after_value:
        return None
    if previous in ("NOT", "Not"):
        return _WORD_HINTS["not"]
    return _WORD_HINTS.get(word.lower(), "an operator or comma is missing before this; text with spaces needs quotes")


def _number_mistake(word: str, after_value: bool) -> str | None:
    if after_value and word.startswith("."):
        return "an item of a list is written in brackets: items[0]"
    if word.count(".") > 1:
        return f'{word} is not a number; quote it, or order versions with version(x) >= version("{word}")'
    if not _NUMBER.fullmatch(word):
        return f'{word} is not a number; numbers take no unit (times are seconds), and text needs quotes: "{word}"'
    if word.isdigit() and word.startswith("0") and word.strip("0"):
        return f'a number can\'t start with 0; write {word.lstrip("0")}, or "{word}" for the text'
    return None
