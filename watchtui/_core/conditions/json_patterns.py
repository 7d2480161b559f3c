"""Regexes that find a key, or a key with a value, in a line of JSON without parsing it.

Each finds at least the lines that it says, unless they spell a plain character as an escape, as in `\\u0066inished`.
`escaped_plain_characters` finds those.
"""

import json
import re
from collections.abc import Iterable
from decimal import Decimal

from watchtui._core.text.values import accent_forms

# A line that is a list. A block scanner would stop at each newline for `^`, but is not given look-behinds.
LIST_LINE = r"(?<!.)\[.*\]$"

_SPACE = r"[ \t\r]*"
_BACKSLASH = r"\x5c"
_LONGEST_INTEGER = 30


def key(name: str) -> str:
    """Up to where its value begins."""
    return f'"{_spellings(name)}"{_SPACE}:{_SPACE}'


def is_key_alone(pattern: str) -> bool:
    return pattern.endswith(f":{_SPACE}")


def key_with_list(name: str) -> str:
    return key(name) + r"\["


def key_with_container(name: str) -> str:
    return key(name) + r"[\[\{]"


def key_with_true_value(name: str) -> str:
    """With anything but false or null."""
    return key(name) + r"[^fn \t\r]"


def key_with_value(name: str, value: object) -> list[str]:
    """With a value that the condition language takes for equal to this one."""
    if value is None:
        return [key(name) + "null"]
    if isinstance(value, bool):
        return [f'{key(name)}"?(?:(?i:{value})|[A-Za-z]*{_BACKSLASH})']
    if isinstance(value, int | Decimal):
        return [_key_with_number(name, value)]
    text = str(value)
    # The key is likely to be in every line. In a look-behind, it is checked only where the text was found.
    found = [f'(?<={key(name)})"{_spellings(form)}"' for form in accent_forms(text)]
    if text.lower() in ("true", "false"):
        found.append(key(name) + text.lower())
    if re.fullmatch(r"\s*[0-9+.-][0-9eE+.-]*\s*", text):
        found.append(_key_with_number(name, int(text) if re.fullmatch(r"-?[0-9]{1,30}", text) else None))
    return found


def text_anywhere(text: str) -> list[str]:
    return [_spellings(form) for form in accent_forms(text)]


def escaped_plain_characters(texts: Iterable[str]) -> list[str]:
    forms = "".join(form for text in texts for form in accent_forms(text))
    codes = sorted({_hex(ord(character))[2:] for character in forms if _is_plain(character)})
    return [f"{_BACKSLASH}u00(?:{'|'.join(codes)})"] if codes else []


def _key_with_number(name: str, number: int | Decimal | None) -> str:
    """As a number or as text. Without a point, an exponent or an escape, its digits can be written in only one way."""
    signs = f"[.eE{_BACKSLASH}]"
    if number is None or Decimal(number).adjusted() > _LONGEST_INTEGER:
        return key(name)
    whole = Decimal(number).to_integral_value()
    return f'{key(name)}"?[^,"]*' + (f"(?:{abs(int(whole))}|{signs})" if whole == number else signs)


def _spellings(text: str) -> str:
    return "".join(re.escape(each) if _is_plain(each) else _all_spellings(each) for each in text)


def _is_plain(character: str) -> bool:
    """Whether it is rare for a program to escape it."""
    return " " <= character <= "~" and character not in '"\\/'


def _all_spellings(character: str) -> str:
    units = character.encode("utf-16-be", "surrogatepass")
    by_number = "".join(f"{_BACKSLASH}u{_hex(int.from_bytes(units[at : at + 2]))}" for at in range(0, len(units), 2))
    short = r"\/" if character == "/" else json.dumps(character, ensure_ascii=False)[1:-1]
    forms = (re.escape(form).replace("\\\\", _BACKSLASH) for form in dict.fromkeys((character, short)))
    return f"(?:{'|'.join((*forms, by_number))})"


def _hex(code: int) -> str:
    """Four digits, in either case."""
    return "".join(digit if digit.isdigit() else f"[{digit}{digit.upper()}]" for digit in f"{code:04x}")
