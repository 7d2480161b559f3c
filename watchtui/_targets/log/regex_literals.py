"""What can be told of a regex without running it, so that most lines need not be searched one by one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from re import _parser  # type: ignore[attr-defined]  # only ever parses; nothing is run through `re`
from typing import Any

# What `regex` reads differently from `re`, or `re` warns of: braces that are no count (fuzzy matching), and sets
# that hold brackets or doubled signs. Escapes are blanked out before this is searched.
_DIALECT = re.compile(r"\{(?![0-9]*,?[0-9]*\})|\[\^?\]?[^\]]*(?:\[|--|&&|~~|\|\|)|\(\?[a-zA-Z-]*x")
_ESCAPE = re.compile(r"\\.", re.DOTALL)
_REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")
# The letters beyond ASCII that match an ASCII one when case is ignored.
_LOOKALIKES = {"i": "\u0130\u0131", "k": "\u212a", "s": "\u017f"}
_ASCII = bytes(range(128))
LOWERED = bytes(range(256)).lower()


@dataclass(frozen=True, slots=True)
class Literal:
    """Fixed text from a regex, which is quicker to search for than the regex."""

    text: bytes
    # To be looked for in text that has been through `bytes.translate` with this.
    table: bytes | None = None

    @property
    def rarity(self) -> float:
        """A guess. Any of a set's characters may stand in a run, so its length counts for less."""
        return len(self.text) / (1 if self.table in (None, LOWERED) else 4)


def required(source: str) -> frozenset[Literal] | None:
    """Every match holds at least one of these. None whenever that can't be said for sure."""
    parsed = _parse(source)
    found = _of_sequence(parsed, bool(parsed.state.flags & re.IGNORECASE)) if parsed else None
    if found is None:
        return None
    lowered = "".join(literal.text.decode() for literal in found if literal.table == LOWERED)
    return found | {Literal(odd.encode()) for plain, odds in _LOOKALIKES.items() if plain in lowered for odd in odds}


def ignores_surroundings(source: str) -> bool:
    """Whether a match in a line is sure to be a match, under `(?m)`, in any block of lines that holds it."""
    parsed = _parse(source)
    return parsed is not None and _is_self_contained(parsed)


def _parse(source: str) -> Any:
    if _DIALECT.search(_ESCAPE.sub("_", source)):
        return None
    try:
        return _parser.parse(source)
    except Exception:  # syntax that only `regex` has
        return None


def _is_self_contained(items: Iterable[tuple[Any, Any]]) -> bool:
    for operator, argument in items:
        match operator.name:
            case "SUBPATTERN":
                _, _, removed_flags, inner = argument
                contained = not removed_flags & re.MULTILINE and _is_self_contained(inner)
            case "MAX_REPEAT" | "MIN_REPEAT" | "ASSERT":
                contained = _is_self_contained(argument[-1])
            case "BRANCH":
                contained = all(map(_is_self_contained, argument[1]))
            case "AT":
                contained = argument.name in ("AT_BOUNDARY", "AT_BEGINNING", "AT_END")
            case name:
                contained = name in ("LITERAL", "NOT_LITERAL", "ANY", "IN")
        if not contained:
            return False
    return True


def _of_sequence(items: Iterable[tuple[Any, Any]], any_case: bool) -> frozenset[Literal] | None:
    choices: list[frozenset[Literal] | None] = []
    runs = [""]
    for operator, argument in items:
        if operator.name == "LITERAL" and _is_findable(chr(argument), any_case):
            runs[-1] += chr(argument)
        else:
            runs.append("")
            choices.append(_of_item(operator.name, argument, any_case))
    table = LOWERED if any_case else None
    choices += [frozenset({Literal(run.encode().translate(table), table)}) for run in runs if run]
    return max(filter(None, choices), key=lambda choice: min(each.rarity for each in choice), default=None)


def _of_item(operator: str, argument: Any, any_case: bool) -> frozenset[Literal] | None:
    if operator == "SUBPATTERN":
        _, added_flags, _, items = argument
        return _of_sequence(items, any_case or bool(added_flags & re.IGNORECASE))
    if operator in _REPEATS and argument[0] >= 1:
        least, _, items = argument
        if least > 1 and len(items) == 1 and items[0][0].name == "IN":
            return _run_of(items[0][1], least)
        return _of_sequence(items, any_case)
    if operator == "BRANCH":
        branches = [_of_sequence(branch, any_case) for branch in argument[1]]
        return frozenset().union(*filter(None, branches)) if all(branches) else None
    return None


def _run_of(members: Iterable[tuple[Any, Any]], length: int) -> frozenset[Literal] | None:
    """`[0-9]{12}` needs twelve ones in a row, in text where digits were turned to ones and all else to zeros."""
    inside = b""
    for operator, argument in members:
        if operator.name == "LITERAL" and argument < len(_ASCII):
            inside += bytes([argument])
        elif operator.name == "RANGE" and argument[1] < len(_ASCII):
            inside += _ASCII[argument[0] : argument[1] + 1]
        elif operator.name == "CATEGORY" and argument.name == "CATEGORY_DIGIT":
            inside += b"0123456789"
        else:
            return None
    # Too many ones do no harm, so there is no need to ask whether case matters, or what lies beyond ASCII.
    table = bytes(byte in inside + inside.swapcase() or byte not in _ASCII for byte in range(256))
    return frozenset({Literal(b"\1" * length, table)})


def _is_findable(character: str, any_case: bool) -> bool:
    """U+FFFD is not: it stands for bytes that are not UTF-8."""
    return character.isascii() or (not any_case and character != "\ufffd" and not "\ud800" <= character <= "\udfff")
