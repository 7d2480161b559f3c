"""Reading a theme file. The format is posting's; the keys that we have no use for are ignored."""

import os
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from textual.color import Color, ColorParseError
from textual.theme import Theme

from watchtui._core.errors import Refusal, nearest, unknown
from watchtui._core.parsing.fields import Fields, switch, word
from watchtui._home.yaml_files import reading_file

# WCAG's least contrast for ordinary text.
READABLE = 4.5

TEXT_COLOURS = ("primary", "secondary", "accent", "success", "warning", "error")
BACKGROUNDS = ("background", "surface", "panel")
_COLOURS = (*TEXT_COLOURS, *BACKGROUNDS, "foreground", "muted")
_KEYS = ("name", "dark", *_COLOURS)
_COMMENT = 'an unquoted "#" starts a YAML comment; write a colour in quotes, as in "#88c0d0", and a comment as "# …"'


def read_theme(path: str) -> Theme:
    """Raises Refusal."""
    try:
        with reading_file(path) as documents:
            if len(documents) != 1:
                raise Refusal('a theme file holds one theme, with at least a "primary" colour')
            return _theme(Fields(documents[0]), os.path.splitext(os.path.basename(path))[0])
    except Refusal as refusal:
        if refusal.token == "#":
            refusal.problem = _COMMENT
        raise


def theme_name(typed: str) -> str:
    """Textual makes a CSS class of a theme's name, so "Café Noir" goes by cafe-noir."""
    latin = unicodedata.normalize("NFKD", typed).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9_]+", "-", latin.lower()).strip("-")


def contrast(one: Color, other: Color) -> float:
    """WCAG's ratio, from 1 to 21."""
    darker, lighter = sorted((_luminance(one), _luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(colour: Color) -> float:
    red, green, blue = (
        part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in colour.normalized
    )
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


def _theme(fields: Fields, file_name: str) -> Theme:
    for key in fields.given():
        if key not in _KEYS and nearest(key, _KEYS):
            raise fields.refusal(unknown("key", key, _KEYS), key)
    if not (name := theme_name(fields.get("name", word, file_name))):
        raise fields.refusal("needs a Latin letter or a digit", "name")
    colours = {key: fields.need(key, _colour) for key in _COLOURS if key in fields or key == "primary"}
    dark = fields.get("dark", switch, "background" not in colours or colours["background"].brightness < 0.5)
    given: dict[str, Any] = {key: colour.hex for key, colour in colours.items() if key != "muted"}
    return Theme(name=name, dark=dark, variables=_text_colours(colours), **given)


def _colour(node: object) -> Color:
    typed = word(node)
    try:
        return Color.parse(typed[:100].lower())
    except (ColorParseError, ValueError):
        raise Refusal(f'"{typed[:40]}" is not a colour; write one like "#88c0d0", rgb(136,192,208) or teal') from None


def _text_colours(colours: Mapping[str, Color]) -> dict[str, str]:
    """Textual washes a colour out before it writes in it. One that is readable already is used as it is."""
    grounds = [colours[key] for key in BACKGROUNDS if key in colours]
    variables = {
        f"text-{key}": colours[key].hex
        for key in TEXT_COLOURS
        if key in colours and grounds and all(contrast(colours[key], ground) >= READABLE for ground in grounds)
    }
    if "muted" in colours:
        variables |= dict.fromkeys(("text-muted", "foreground-muted"), colours["muted"].hex)
    return variables
