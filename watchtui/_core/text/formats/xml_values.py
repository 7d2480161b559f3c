"""XML, as xmltodict reads it."""

from xml.parsers import expat

import xmltodict

from watchtui._core.text.values import MAX_DEPTH, TOO_DEEP, is_shallow


def parse_xml(text: str) -> object:
    data = text.strip().encode(errors="replace")
    try:
        _check_limits(data)
        value = xmltodict.parse(data, encoding="utf-8")
    except expat.ExpatError as error:
        raise ValueError(f"it breaks at line {error.lineno}, column {error.offset + 1}") from None
    if not is_shallow(value):  # repeated elements add a level each
        raise ValueError(TOO_DEEP)
    return value


def _check_limits(data: bytes) -> None:
    """Stop at the first thing that is over a limit, before anything is built."""
    depth = 0

    def enter(*_: object) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_DEPTH:
            raise ValueError(TOO_DEEP)

    def leave(*_: object) -> None:
        nonlocal depth
        depth -= 1

    def refuse(*_: object) -> None:
        raise ValueError("it has entities or attribute lists of its own, which are not expanded")

    parser = expat.ParserCreate("utf-8")
    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    # An attribute's default is copied into each element, so it multiplies as an entity does.
    parser.EntityDeclHandler = parser.AttlistDeclHandler = parser.SkippedEntityHandler = refuse
    parser.Parse(data, True)
