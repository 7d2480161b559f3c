"""Making outside text safe to print on a terminal."""

from watchtui._core.text.lazy_regex import lazy_regex

_ESCAPE_SEQUENCE = lazy_regex(r"\x1b(?:\[[0-?]{0,64}[ -/]{0,8}[@-~]|\][^\x07\x1b\n]{0,512}(?:\x07|\x1b\\))")
COLOUR_CODE = r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][0-9A-Z])"
_COLOUR_CODE = lazy_regex(COLOUR_CODE)
# Controls, lone surrogates, and the marks that reverse the direction of text.
_UNPRINTABLE = lazy_regex("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Text that can't drive a terminal. Line breaks are kept."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub("\ufffd", _ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n").replace("\t", "    "))


def without_colours(text: str) -> str:
    """Text as a terminal shows it: without the codes for colours, links and moves of the cursor."""
    return _COLOUR_CODE.sub("", text) if "\x1b" in text else text


def one_line(text: str) -> str:
    if text.isprintable():
        return text
    first, *rest = printable(text.replace("\r", "\n")).strip("\n").split("\n")
    return " ".join(filter(None, [first.rstrip(" "), *(line.strip() for line in rest)])) if rest else first


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
