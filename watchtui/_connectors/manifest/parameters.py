"""A tool's parameters, and the checking of the arguments that are given for them."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from watchtui._core.errors import Refusal, unknown
from watchtui._core.parsing.fields import Fields, is_off, is_on, listed, plain, switch, text, word
from watchtui._core.text.patterns import TIME_LIMIT, compile_pattern
from watchtui._core.text.values import parse_json, spell

# Forge's manifests declare passwords as plain strings.
SECRET_NAME = re.compile(
    r"(?:^|[_-])(?:pass|passwd|password|passphrase|secret|token|api_?key|session_?key|j?session_?id)$", re.IGNORECASE
)
_LONGEST_SHOWN, _LONGEST_REWRITTEN, _LONGEST_NAMES = 200, 2000, 20_000
_NUMBERS = {"number": re.compile(r"-?[0-9]{1,99}(\.[0-9]{1,99})?"), "integer": re.compile(r"-?[0-9]{1,99}")}
# Forge's manifests have no way to declare a word that may stand for a number, and quote it in the description.
_QUOTED_WORD = re.compile(r'"([A-Za-z]\w*)"')
_SHAPES: dict[str, tuple[type, str]] = {
    "json": (object, 'JSON, such as {"key": "value"}'),
    "object": (dict, 'keys and values, such as {"key": "value"}'),
    "array": (list, 'a list, such as ["a", "b"]'),
}


@dataclass(frozen=True, slots=True)
class Parameter:
    """The declaration of one argument of a tool."""

    type: str = "string"
    required: bool = False
    default: object = None
    description: str = ""
    secret: bool = False
    # Part of a URL's path, which may be encoded already.
    keeps_slashes: bool = False
    # A file's path: all of it but the slashes is encoded.
    has_segments: bool = False
    # (regex, replacement): other ways of typing the value, turned into the one that the service takes.
    rewrite: tuple[tuple[str, str], ...] = ()
    pattern: str | None = None
    # Whether an assistant may give it, or it may come from a reply.
    for_assistants: bool = True


def read_parameter(name: str, node: object) -> Parameter:
    fields = Fields(node) if isinstance(node, Mapping) else Fields({"type": node})
    kind = fields.get("type", word, "string").lower()
    encoding = fields.get("url_encoding", word, "").lower()
    return Parameter(
        type=kind,
        required=fields.get("required", switch, False),
        default=fields.get("default", plain),
        description=fields.get("description", text, "").strip(),
        secret=is_secret(name, kind, fields),
        keeps_slashes=encoding == "none",
        has_segments=encoding == "path_segments",
        rewrite=fields.get("rewrite", listed(read_rewrite), ()),
        pattern=fields.get("pattern", regex),
        for_assistants=fields.get("assistants", switch, True),
    )


def is_secret(name: str, kind: str, fields: Fields) -> bool:
    return kind in ("secret", "password") or fields.get("secret", switch, bool(SECRET_NAME.search(name)))


def regex(node: object) -> str:
    compile_pattern(source := word(node))
    return source


def read_rewrite(node: object) -> tuple[str, str]:
    fields = Fields(node, ("match", "to"))
    return fields.need("match", regex), fields.get("to", text, "")


def rewritten(rules: Iterable[tuple[str, str]], typed: str) -> str:
    """Raises TimeoutError."""
    for source, replacement in rules:
        typed = compile_pattern(source).sub(replacement.replace("\\", "\\\\"), typed, timeout=TIME_LIMIT)
    return typed


def is_set(value: object) -> bool:
    return value is not None and value != ""


def check_names(tool: str, parameters: Collection[str], given: Collection[str]) -> None:
    for name in given:
        if name not in parameters:
            problem = unknown("argument", name, parameters) + ("" if parameters else "; it has none")
            raise Refusal(f"{tool}: {problem}", argument=name)


def bind(
    tool: str,
    parameters: Mapping[str, Parameter],
    given: Mapping[str, object],
    known_later: Callable[[str, object], bool] = lambda name, value: False,
) -> dict[str, object]:
    """A value for every parameter: the one given, else its default, else ""."""
    check_names(tool, parameters, given)
    args: dict[str, object] = {}
    for name, parameter in parameters.items():
        value = next(filter(is_set, (given.get(name), parameter.default)), "")
        try:
            args[name] = _checked(parameter, value) if is_set(value) and not known_later(name, value) else value
        except Refusal as refusal:
            shown = "" if parameter.secret or len(spell(value)) > _LONGEST_SHOWN else f', not "{spell(value)}"'
            raise Refusal(f'{tool}: the argument "{name}" {refusal.problem}{shown}', argument=name) from None
        if parameter.required and not is_set(args[name]):
            problem = f'{tool} needs the argument "{name}"{_about(parameter)}'
            raise Refusal(problem, argument=name, flag_advice=f"give it as {name}=VALUE")
    return args


def _about(parameter: Parameter) -> str:
    first_line = parameter.description.partition("\n")[0].rstrip(".: ")
    return f" ({first_line})" if first_line else ""


def _checked(parameter: Parameter, value: object) -> object:
    if parameter.type in _SHAPES:
        return _structured(value, *_SHAPES[parameter.type])
    if parameter.type == "names":
        return _names(value)
    if isinstance(value, Mapping | list | tuple):
        raise Refusal("must be a single value")
    typed = spell(value)
    if "\0" in typed or re.search("[\ud800-\udfff]", typed):
        raise Refusal("must be valid text, without NUL characters")
    typed = _matched(parameter, typed)
    if parameter.keeps_slashes and (re.search(r"[?#]", typed) or ".." in re.split(r"[/\\;]", unquote(typed))):
        raise Refusal('must be a path without "..", "?" or "#"')
    if parameter.has_segments and ".." in re.split(r"[/\\;]", typed):
        raise Refusal('must be a path without ".."')
    if parameter.type == "boolean":
        if not (is_on(typed) or is_off(typed)):
            raise Refusal("must be true or false")
        return is_on(typed)
    if parameter.type in _NUMBERS and typed not in _QUOTED_WORD.findall(parameter.description):
        if not _NUMBERS[parameter.type].fullmatch(typed := typed.strip()):
            raise Refusal("must be a number" if parameter.type == "number" else "must be a whole number")
        number = float(typed) if "." in typed else int(typed)
        return number if spell(number) == typed else typed
    return typed


def _names(value: object) -> list[str]:
    """A list, or text with commas. A comma in brackets is part of a name, as in `test (linux, 3.12)`."""
    if len(spell(value)) > _LONGEST_NAMES:
        raise Refusal(f"must be at most {_LONGEST_NAMES:,} characters long")
    if isinstance(value, str) and re.match(r'\s*\[\s*["\]]', value):
        value = _structured(value, *_SHAPES["array"])
    elif not isinstance(value, Mapping | list | tuple):
        value = re.findall(r"(?:\([^()]*\)|[^,\n])+", spell(value))
    if not isinstance(value, list | tuple) or any(isinstance(name, Mapping | list) for name in value):
        raise Refusal('must be names with commas between them, or a list, such as ["a", "b"]')
    return [name for each in value if (name := spell(each).strip())]


def _matched(parameter: Parameter, typed: str) -> str:
    if (parameter.rewrite or parameter.pattern) and len(typed) > _LONGEST_REWRITTEN:
        raise Refusal(f"must be at most {_LONGEST_REWRITTEN:,} characters long")
    try:
        typed = rewritten(parameter.rewrite, typed)
        if parameter.pattern and not compile_pattern(parameter.pattern).fullmatch(typed, timeout=TIME_LIMIT):
            raise Refusal(f"must match {parameter.pattern}{_about(parameter)}")
    except TimeoutError:
        raise Refusal("must be short enough for its pattern to check") from None
    return typed


def _structured(value: object, shape: type, expected: str) -> object:
    if isinstance(value, str):
        try:
            parse_json(value)  # for its limit on depth
            value = json.loads(value)
        except ValueError:
            raise Refusal(f"must be {expected}") from None
    if not isinstance(value, shape):
        raise Refusal(f"must be {expected}")
    return value
