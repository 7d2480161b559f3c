"""The words of one pasted command. `shlex` knows neither bash's `$'...'` nor cmd's `^`, and browsers write both."""

import re

from watchtui._core.errors import Refusal

_PART = re.compile(
    r"""(?P<gap> \s+ | \\[ \t]*\n | \\\s*\Z )
      | (?P<comment> (?<!\S) \#[^\n]* )
      | \$' (?P<escaped> (?:[^'\\]|\\.)*+ ) '
      | ' (?P<single> [^']*+ ) '
      | " (?P<double> (?:[^"\\]|\\.)*+ ) "
      | (?P<bare> (?: [^\s'"\\|;&<>()$] | \\[^\n] | \$(?!') )++ )""",
    re.VERBOSE | re.DOTALL,
)
_EXPANSION = r"|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}|(\$[({]|`)"
_IN_BARE = re.compile(r"\\(.)" + _EXPANSION, re.DOTALL)
_IN_DOUBLE = re.compile(r'\\([$`"\\\n])' + _EXPANSION)
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|([0-7]{1,3})|(.))", re.DOTALL)
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
_FOR_CMD = re.compile(r'\s*\S+\s+(--url\s+)?\^"|[^\n]* \^\n')
_NOT_ALONE = "it needs a shell, for a pipe, a redirection or a second command"


def shell_words(command: str) -> list[str]:
    """`$NAME` becomes `{env.NAME}`. Raises Refusal for anything else that only a shell can do."""
    command = command.strip()
    if for_cmd := bool(_FOR_CMD.match(command)):
        command = re.sub(r"\^\n?(.)", r"\1", command, flags=re.DOTALL)
    words: list[list[str]] = [[]]
    position = 0
    while position < len(command):
        if not (part := _PART.match(command, position)):
            raise Refusal("a quote is not closed" if command[position] in "'\"$" else _NOT_ALONE)
        position = part.end()
        if part.lastgroup in ("gap", "comment"):
            if part[0].isspace() and "\n" in part[0]:
                raise Refusal(_NOT_ALONE)
            words.append([])
        else:
            words[-1].append(_text(part, for_cmd))
    return ["".join(parts) for parts in words if parts]


def _text(part: re.Match[str], for_cmd: bool) -> str:
    text = part[part.lastgroup or 0]
    if part.lastgroup == "escaped":
        # A browser writes a character above U+FFFF as two \u escapes.
        return _ESCAPE.sub(_unescaped, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if part.lastgroup == "single":
        return text
    if for_cmd:
        return re.sub(r'\\(["\\])', r"\1", text)
    return (_IN_DOUBLE if part.lastgroup == "double" else _IN_BARE).sub(_expanded, text)


def _expanded(found: re.Match[str]) -> str:
    escaped, name, braced, other = found.groups()
    if other:
        raise Refusal("it needs a shell to work out one of its values")
    return escaped.strip("\n") if escaped else f"{{env.{name or braced}}}"


def _unescaped(found: re.Match[str]) -> str:
    byte, unit, octal, letter = found.groups()
    if letter:
        return _LETTERS.get(letter, found[0])
    return chr(int(octal, 8) if octal else int(byte or unit, 16))
