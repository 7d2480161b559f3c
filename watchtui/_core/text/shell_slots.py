"""Putting variables into shell text and argv lists, so that each value stays one word."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

from watchtui._core.errors import Refusal
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.slots import VARIABLE, Pieces, Slot, Values
from watchtui._core.text.templates import place_of_script

_MARK = lazy_regex(
    rf"""{VARIABLE.pattern} | \$\(\( | \(\( | \$[({{'\[] | <<<
       | <<-?[ \t]*(?P<delimiter>(?:'[^'\n]*'|"[^"\n]*"|[^\s;&|<>()'"])+) | \w+ | .""",
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"$(": ")", "(": ")", "`": "`", "${": "}", "$((": "))", "((": "))", "$[": "]"}
_SSH_OPTION_WITH_VALUE = lazy_regex(r"-[^-BbcDEeFIiJLlmOoPpQRSWw]*[BbcDEeFIiJLlmOoPpQRSWw]")
# Words that may stand before the program's name.
_WRAPPER = lazy_regex(r"(.*/)?(sudo|env|exec|nohup|nice|time|timeout|sshpass|if|then|else|do|while|until)|[!{]|\w+=.*")
_MAX_SHELLS = 5
_MAX_WORDS = 200


class _Layer(Enum):
    """Something that a value must get through."""

    BARE = auto()
    SINGLE_QUOTES = auto()
    DOUBLE_QUOTES = auto()
    BACKTICKS = auto()
    BACKTICKS_IN_QUOTES = auto()
    AFTER_SHELL_VARIABLE = auto()
    SSH_HOST = auto()
    # Arithmetic, `${...}` and `$'...'`, where shells differ in what quotes mean.
    NO_QUOTING = auto()
    HERE_DOCUMENT = auto()


@dataclass(slots=True)
class _Command:
    """The command that is being read, at one level of substitution."""

    opener: str = ""
    quote: str = ""
    # Without their quotes. The last is the one being read.
    words: list[str] = field(default_factory=lambda: [""])
    # The word being read is the file of a redirection, and no argument.
    redirects: bool = False


def split_script(template: str, values: Values) -> Pieces:
    pieces: Pieces = []
    done = 0
    for start, name, layers in _places(template, frozenset(values), 0):
        pieces += [template[done:start], Slot(name, _spelled(name, values[name], layers))]
        done = start + len(name) + 2
    return [*pieces, template[done:]]


def split_argument(argv: Sequence[str], index: int, values: Values) -> Pieces:
    """One element. It is quoted only where the program hands it to a shell, as `sh -c` and `ssh` do."""
    pieces: Pieces = []
    done, template = 0, argv[index]
    for mark in VARIABLE.finditer(template):
        if mark[1] in values:
            layers = _inner_layers([*argv[: min(index, _MAX_WORDS)], template[: mark.start()]], 0)
            pieces += [template[done : mark.start()], Slot(mark[1], _spelled(mark[1], values[mark[1]], layers))]
            done = mark.end()
    return [*pieces, template[done:]]


def _spelled(name: str, value: str, layers: Sequence[_Layer]) -> str:
    for layer in layers:
        match layer:
            case _Layer.BARE:  # a first word with "=" in it would set a variable
                value = f"'{value}'" if "=" in value and shlex.quote(value) == value else shlex.quote(value)
            case _Layer.SINGLE_QUOTES:
                value = value.replace("'", "'\\''")
            case _Layer.DOUBLE_QUOTES | _Layer.BACKTICKS_IN_QUOTES:
                value = re.sub(r'[\\`$"]', r"\\\g<0>", value)
            case _Layer.BACKTICKS:
                value = re.sub(r"[\\`$]", r"\\\g<0>", value)
            case _Layer.AFTER_SHELL_VARIABLE:
                value = '""' + value
            case _Layer.SSH_HOST if value.startswith("-"):
                raise Refusal(f'{{{name}}} is a host here, so it can\'t begin with "-"')
            case _Layer.NO_QUOTING if shlex.quote(value) != value:
                advice = f"set a shell variable first, as in value={{{name}}}"
                raise Refusal(f"the value of {{{name}}} needs quotes, which are not safe at this place; {advice}")
            case _Layer.HERE_DOCUMENT:
                advice = f"set value={{{name}}} before it, and write $value in it"
                raise Refusal(f"{{{name}}} stands in a here-document, where a value can't be quoted; {advice}")
    return value


@lru_cache(maxsize=256)
def _places(script: str, names: frozenset[str], depth: int) -> list[tuple[int, str, list[_Layer]]]:
    """Where each variable starts, its name, and what its value must get through, the innermost first."""
    places = []
    stack, delimiters, position, unsure = [_Command()], list[str](), 0, False
    while mark := _MARK.match(script, position):
        command, word, position = stack[-1], mark[0], mark.end()
        if mark[1] in names:
            layers = _layers(stack, depth) + [_Layer.NO_QUOTING] * unsure
            places.append((mark.start(), mark[1], layers))
            command.words[-1] += "x"
        elif len(stack) > 1 and (closer := _closer_at(command, script, mark.start())):
            position = mark.start() + len(closer)
            stack.pop()
            stack[-1].words[-1] += "x"
        elif word == "\\" and command.quote != "'":
            escaped, position = script[position : position + 1], position + 1
            command.words[-1] += escaped if not command.quote or escaped in '\\`$"' else word + escaped
        elif command.quote and word == command.quote[-1]:
            command.quote = ""
        elif word in _CLOSERS and (not command.quote or (command.quote == '"' and word[0] != "(")):
            stack.append(_Command(word))
        elif command.quote or mark[1] or (mark["delimiter"] and command.opener.endswith("((")):
            # Only a word is taken whole: a longer mark may hold the closing quote, or a variable.
            word = word if word[0].isalnum() else word[0]
            command.words[-1], position = command.words[-1] + word, mark.start() + len(word)
        elif word in ("'", '"', "$'"):
            command.quote = word
        elif word == "#" and (mark.start() == 0 or script[mark.start() - 1] in " \t\n;&|(") and command.opener != "${":
            position = end if (end := script.find("\n", position)) >= 0 else len(script)
        elif mark["delimiter"]:
            delimiters.append(re.sub(r"""['"\\]""", "", mark["delimiter"]))
            places += _in_document(script, mark.start(), position, names)
        elif word in ("<", ">", "<<<") or (word == "&" and script[mark.start() - 1] in "<>"):
            command.words += [""] * bool(command.words[-1])
            command.redirects = True
        elif word in ("\n", ";", "&", "|"):
            command.words, command.redirects = [""], False
            while word == "\n" and delimiters:
                last = re.compile(rf"^\t*{re.escape(delimiters.pop(0))}$|\Z", re.MULTILINE).search(script, position)
                places += _in_document(script, position, position := last.end() if last else len(script), names)
        elif word in (" ", "\t"):
            if command.redirects and command.words[-1]:
                command.words[-1], command.redirects = "", False
            command.words += [""] * (bool(command.words[-1]) and len(command.words) < _MAX_WORDS)
        else:
            command.words[-1] += word
            # The ")" of a case's pattern can't be told from the one that ends the substitution.
            unsure |= command.words == ["case"] and any(each.opener == "$(" for each in stack)
    return places


def _closer_at(command: _Command, script: str, position: int) -> str | None:
    closer = _CLOSERS[command.opener]
    return closer if script.startswith(closer, position) and (closer == "`" or not command.quote) else None


def _in_document(script: str, start: int, end: int, names: frozenset[str]) -> list[tuple[int, str, list[_Layer]]]:
    marks = VARIABLE.finditer(script, start, end)
    return [(mark.start(), mark[1], [_Layer.HERE_DOCUMENT]) for mark in marks if mark[1] in names]


def _layers(stack: Sequence[_Command], depth: int) -> list[_Layer]:
    command = stack[-1]
    layers = [] if command.redirects else _inner_layers(command.words, depth)
    if command.quote == "$'" or any(each.opener in ("${", "$((", "((", "$[") for each in stack):
        return [*layers, _Layer.NO_QUOTING]
    layers.append({"": _Layer.BARE, "'": _Layer.SINGLE_QUOTES, '"': _Layer.DOUBLE_QUOTES}[command.quote])
    if command.quote != "'" and re.search(r"\$\w+\Z", command.words[-1][-200:]):
        layers.append(_Layer.AFTER_SHELL_VARIABLE)
    for outer, inner in reversed(list(pairwise(stack))):
        if inner.opener == "`":
            layers.append(_Layer.BACKTICKS_IN_QUOTES if outer.quote else _Layer.BACKTICKS)
    return layers


def _inner_layers(words: Sequence[str], depth: int) -> list[_Layer]:
    """What a value at the end of these words meets if the program gives them to another shell."""
    host = _place_of_ssh_host(words)
    if host == len(words) - 1:
        return [_Layer.SSH_HOST] if words[-1][-1:] in ("", "@") else []
    if host is not None or words[0] == "eval":
        script = " ".join(words[(host or 0) + 1 :])
    elif place_of_script([*words[:-1], words[-1] + "x"]) == len(words) - 1:
        script = words[-1]
    else:
        return []
    if depth >= _MAX_SHELLS:
        return [_Layer.NO_QUOTING]
    places = _places(script + "{_}", frozenset("_"), depth + 1)
    return list(places[-1][2]) if places and places[-1][0] == len(script) else [_Layer.NO_QUOTING]


def _place_of_ssh_host(words: Sequence[str]) -> int | None:
    program = next((index for index, word in enumerate(words[:-1]) if word.rpartition("/")[2] == "ssh"), None)
    if program is None or (program and not _WRAPPER.fullmatch(words[0])):
        return None
    index = program + 1
    while index < len(words) and words[index].startswith("-"):
        index += 2 if _SSH_OPTION_WITH_VALUE.fullmatch(words[index]) else 1
    return index if index < len(words) else None
