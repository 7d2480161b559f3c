"""The keys of a definition. This one table, with the kinds' records, feeds the YAML reader, the flags and the form.

Flags and the form give flat text, which `nest` turns into the mapping that a file would give; `flatten` goes back.
"""

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence

from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS
from watchtui._core.parsing.fields import Fields, listed, named, text, under
from watchtui._core.parsing.option import Option, Section, Shape

Flat = Mapping[str, str | Sequence[str]]


def _inside_targets() -> Iterable[Option]:
    """The keys of the kinds' long forms. Kinds that share a key share its flag."""
    options = {option.key: option for kind in KINDS.values() for option in kind.options}
    for key, option in options.items():
        inside = tuple(name for name, kind in KINDS.items() if key in kind.keys[1:])
        yield option._replace(inside=inside, section=Section.INSIDE_TARGET)


OPTIONS = (
    *(kind.option for kind in KINDS.values()),
    Option("args", "NAME=VALUE", "An argument of the tool.", Shape.PAIRS, singular="arg"),
    *_inside_targets(),
    Option("until", "CONDITION", "Succeed when this is true.", section=Section.CONDITION),
    Option("fail_when", "CONDITION", "Fail when this is true.", section=Section.CONDITION),
    Option("contains", "TEXT", "Succeed when this plain text is found.", section=Section.CONDITION),
    Option("fail_contains", "TEXT", "Fail when this plain text is found.", section=Section.CONDITION),
    Option("match", "REGEX", "Succeed when this is found in the text.", section=Section.CONDITION),
    Option("fail_match", "REGEX", "Fail when this is found in the text.", section=Section.CONDITION),
    Option("timeout", "DURATION", "Give up after this long.", section=Section.LIMIT),
    Option("max_polls", "N", "Give up after this many polls.", section=Section.LIMIT),
    Option("every", "DURATION", "From the start of one poll to the start of the next.", section=Section.LIMIT),
    Option("stall_after", "DURATION|off", "Send a message after so long a quiet (a job: 30m).", section=Section.LIMIT),
    Option("kill", "[true|false]", "End the job at a bad verdict, and a server with its group.", section=Section.LIMIT),
    Option("name", "TEXT", "What to call the watch.", section=Section.MESSAGE),
    Option("poll_timeout", "DURATION", "The time allowed for one poll (default 30s).", section=Section.LIMIT),
    Option("stable_for", "DURATION", "The condition must hold for this long.", section=Section.CONDITION),
    Option("count", "N", "In a log, succeed at the Nth line that passes.", section=Section.CONDITION),
    Option(
        "stages",
        "YAML",
        "Conditions to pass in order: [{name, until, stable_for}, ...].",
        Shape.YAML,
        section=Section.CONDITION,
    ),
    Option(
        "capture", "NAME=REGEX", "Make a part of the text known as captured.NAME.", Shape.PAIRS, section=Section.READING
    ),
    Option(
        "parse",
        "FORMAT",
        "How text becomes fields: json, jsonl, yaml, xml, keyvalue or metrics.",
        placeholder="json",
        section=Section.READING,
    ),
    Option("encoding", "NAME", "How the target's bytes become text, such as cp1252.", section=Section.READING),
    Option("max_errors", "N|off", "Give up after this many unreadable polls in a row.", section=Section.LIMIT),
    Option(
        "max_cycles", "N|off", "Fail when a pattern of states repeats this often (default 3).", section=Section.LIMIT
    ),
    Option("message", "TEMPLATE", "What to say on success.", section=Section.MESSAGE),
    Option("fail_message", "TEMPLATE", "What to say on any other verdict.", section=Section.MESSAGE),
    Option("progress", "TEMPLATE|off", "What to show while waiting.", section=Section.MESSAGE),
    Option("notify", "CHANNEL", "A channel to send the verdict to.", Shape.MANY, section=Section.MESSAGE),
    Option(
        "on_done", "YAML", "What to do on success: {run: [...]} or {tool, args}.", Shape.YAML, section=Section.MESSAGE
    ),
    Option("on_fail", "YAML", "What to do on any other verdict.", Shape.YAML, section=Section.MESSAGE),
    Option("after", "ID", "Begin once this stored watch has held.", section=Section.GROUP),
    Option("origin", "TEXT", "Who asked for the watch.", section=Section.MESSAGE),
)
KEYS = tuple(option.key for option in OPTIONS if not option.inside)
# The keys that `expansion` reads. They are gone by the time that a single definition is read.
GROUP_OPTIONS = (
    Option("steps", "YAML", "Watches that run one after the other: [{...}, {...}].", Shape.YAML, section=Section.GROUP),
    Option("all", "YAML", "Watches that run side by side: [{...}, {...}].", Shape.YAML, section=Section.GROUP),
    Option(
        "each",
        "NAME=VALUES",
        "One member for each value of {NAME}: a,b or web{01..12} or @FILE.",
        Shape.PAIRS,
        section=Section.GROUP,
    ),
    Option("need", "N|N%", "How many members must hold (default all).", section=Section.GROUP),
    Option("fail_fast", "[true|false]", "End a group as soon as it can't hold.", section=Section.GROUP),
    Option(
        "vars", "NAME=VALUE", "The value of the variable {NAME}.", Shape.PAIRS, singular="var", section=Section.GROUP
    ),
)
EXPANDED_KEYS = tuple(option.key for option in GROUP_OPTIONS)
# Each group holds the ways of saying one thing.
SUCCESS_KEYS = ("until", "match", "contains", "stages")
FAILURE_KEYS = ("fail_when", "fail_match", "fail_contains")


def nest(flat: Flat, target: Mapping[str, object] | None = None) -> dict[str, object]:
    """The definition's mapping, from the text given for each option's key. `target` is one that was given otherwise."""
    keys = dict(target or {})
    for option in (*OPTIONS, *GROUP_OPTIONS):
        if option.key not in flat:
            continue
        with under(option.key):
            value = _read(option, flat[option.key])
            if not option.inside:
                keys[option.key] = value
            elif kind := next((kind for kind in option.inside if kind in keys), None):
                given = keys[kind]
                long_form = Fields(given).given() if isinstance(given, dict) else {KINDS[kind].main_key: given}
                long_form.pop(option.key, None)
                keys[kind] = {**long_form, option.key: value}
            elif kind := next((kind for kind in option.inside if option.key in KINDS[kind].instead_of_main), None):
                keys[kind] = {option.key: value}
            else:
                raise Refusal(f"goes only with {' or '.join(option.inside)}")
    return keys


def _read(option: Option, given: str | Sequence[str]) -> object:
    items = [given] if isinstance(given, str) else list(given)
    if option.key in (*SUCCESS_KEYS, *FAILURE_KEYS, "capture"):
        # In an ASCII locale, Python gives the bytes of "prêt" as surrogates, which no text would ever match.
        items = [item.encode(errors="surrogateescape").decode(errors="surrogateescape") for item in items]
    if option.shape is Shape.MANY:
        return items
    if option.key == "each":
        return _joined_pairs(items)
    if option.shape is Shape.PAIRS:
        return pairs(items, option.separator.strip())
    if len(items) > 1:
        raise Refusal("is given more than once")
    if option.shape is Shape.YAML:
        from watchtui._core.parsing.yaml_loader import load_document

        return load_document(items[0])
    return items[0]


def _joined_pairs(items: Sequence[str]) -> dict[str, str]:
    """A name that is repeated has all of its values, with commas between them."""
    found: dict[str, list[str]] = {}
    for name, value in (pair for item in items for pair in pairs([item]).items()):
        found.setdefault(name, []).append(value)
    return {name: ",".join(values) for name, values in found.items()}


def pairs(items: Sequence[str], separator: str = "=") -> dict[str, str]:
    found: dict[str, str] = {}
    for item in items:
        name, separated, value = item.partition(separator)
        if not separated or not (name := name.strip()):
            raise Refusal(f'write a name, "{separator}" and a value')
        if name in found:
            raise Refusal(f'"{name}" is given more than once')
        found[name] = value
    return found


def flatten(keys: Mapping[str, object]) -> dict[str, str | list[str]]:
    """The text for each option that would give this definition.

    Wording that has `when` cases has no flat form and is left out.
    """
    given = Fields(keys).given()
    for kind in KINDS.keys() & given.keys():
        if isinstance(given[kind], Mapping):
            long_form = Fields(given[kind]).given()
            given |= {kind: long_form.pop(KINDS[kind].main_key, None), **long_form}
    for kind in ("command", "exec", "serve", "stream"):
        if isinstance(run := given.get(kind), list):
            given[kind] = shlex.join(listed(text)(run))
    if isinstance(given.get("body"), Mapping | list):
        given["body"] = _one_line(given["body"])
        given["headers"] = {"Content-Type": "application/json", **named(text)(given.get("headers", {}))}
    flat: dict[str, str | list[str]] = {}
    for option in OPTIONS:
        if (value := given.get(option.key)) is None:
            continue
        if option.shape is Shape.PAIRS:
            flat[option.key] = [name + option.separator + item for name, item in named(_one_line)(value).items()]
        elif option.shape is Shape.MANY:
            flat[option.key] = list(listed(text)(value))
        elif option.shape is Shape.YAML or not isinstance(value, list):
            flat[option.key] = _one_line(value)
    return flat


def _one_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, Mapping | list) else text(value)
