"""The keys of a definition. This one table, with the kinds' records, feeds the YAML reader, the flags and the form.

Flags and the form give flat text, which `nest` turns into the mapping that a file would give; `flatten` goes back.
"""

import json
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from watchtui._core.definitions.policy_keys import read_budget, read_need, read_rollback, read_size, read_waves
from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS
from watchtui._core.parsing.fields import Fields, duration, interval, listed, mapping, named, switch, text, under
from watchtui._core.parsing.option import Belongs, Option, Section, Shape

Flat = Mapping[str, str | Sequence[str]]


def _inside_targets() -> Iterable[Option]:
    """The keys of the kinds' long forms. Kinds that share a key share its flag."""
    options = {option.key: option for kind in KINDS.values() for option in kind.options}
    for key, option in options.items():
        inside = tuple(name for name, kind in KINDS.items() if key in kind.keys[1:])
        yield option._replace(inside=inside, section=Section.INSIDE_TARGET)


def _condition(key: str, metavar: str, help: str, shape: Shape = Shape.TEXT, **more: Any) -> Option:
    return Option(key, metavar, help, shape, section=Section.CONDITION, editable=True, **more)


def _reading(key: str, metavar: str, help: str, shape: Shape = Shape.TEXT, placeholder: str | None = None) -> Option:
    return Option(key, metavar, help, shape, placeholder=placeholder, section=Section.READING, editable=True)


def _limit(key: str, metavar: str, help: str, **more: Any) -> Option:
    return Option(key, metavar, help, section=Section.LIMIT, **more)


def _ending(
    key: str, metavar: str, help: str, shape: Shape = Shape.TEXT, *, editable: bool = True, **more: Any
) -> Option:
    return Option(key, metavar, help, shape, section=Section.MESSAGE, belongs=Belongs.ENDING, editable=editable, **more)


def _structure(key: str, metavar: str, help: str, shape: Shape = Shape.YAML, **more: Any) -> Option:
    return Option(key, metavar, help, shape, section=Section.GROUP, belongs=Belongs.STRUCTURE, **more)


def _policy(key: str, metavar: str, help: str, read: Callable[[object], object], **more: Any) -> Option:
    return Option(key, metavar, help, section=Section.GROUP, belongs=Belongs.POLICY, read=read, **more)


_OF_MEMBERS = Belongs.MEMBER_DEFAULT

OPTIONS = (
    *(kind.option for kind in KINDS.values()),
    Option("args", "NAME=VALUE", "An argument of the tool.", Shape.PAIRS, singular="arg"),
    *_inside_targets(),
    _condition(
        "until", "CONDITION", "Succeed when this is true.", placeholder='a condition, such as status == "ready"'
    ),
    _condition("fail_when", "CONDITION", "Fail when this is true.", placeholder=""),
    _condition(
        "contains", "TEXT", "Succeed when this plain text is found.", placeholder="plain text to find, such as [OK]"
    ),
    _condition(
        "fail_contains", "TEXT", "Fail when this plain text is found.", placeholder="plain text, such as [ERROR]"
    ),
    _condition("match", "REGEX", "Succeed when this is found in the text.", placeholder="a regex to find in the text"),
    _condition("fail_match", "REGEX", "Fail when this is found in the text."),
    _limit("timeout", "DURATION", "Give up after this long.", belongs=Belongs.GROUP),
    _limit("max_polls", "N", "Give up after this many polls."),
    _limit(
        "every",
        "DURATION",
        "From the start of one poll to the start of the next.",
        belongs=_OF_MEMBERS,
        editable=True,
        read=interval,
        placeholder="5s, 1m, ...",
    ),
    _limit(
        "stall_after",
        "DURATION|off",
        "Send a message after so long a quiet (a job: 30m).",
        editable=True,
        placeholder="a job: 30m; or off",
    ),
    _limit(
        "kill",
        "[true|false]",
        "End the job at a bad verdict, and a server with its group.",
        belongs=_OF_MEMBERS,
        read=switch,
        placeholder="false",
    ),
    _ending("name", "TEXT", "What to call the watch.", placeholder="made from the target"),
    _limit(
        "poll_timeout",
        "DURATION",
        "The time allowed for one poll (default 30s).",
        belongs=_OF_MEMBERS,
        editable=True,
        read=duration,
        placeholder="30s",
    ),
    _condition("stable_for", "DURATION", "The condition must hold for this long."),
    _condition(
        "count", "N", "In a log, succeed at the Nth line that passes.", placeholder="1: the first line that passes"
    ),
    _condition(
        "stages",
        "YAML",
        "Conditions to pass in order: [{name, until, stable_for}, ...].",
        Shape.YAML,
        placeholder="[{name: built, until: image}, {until: healthy}]",
    ),
    _reading("capture", "NAME=REGEX", "Make a part of the text known as captured.NAME.", Shape.PAIRS),
    _reading(
        "parse", "FORMAT", "How text becomes fields: json, jsonl, yaml, xml, keyvalue or metrics.", placeholder="json"
    ),
    _reading(
        "encoding",
        "NAME",
        "How the target's bytes become text, such as cp1252.",
        placeholder="utf-8, or what the target declares",
    ),
    _limit("max_errors", "N|off", "Give up after this many unreadable polls in a row.", editable=True),
    _limit(
        "max_cycles",
        "N|off",
        "Fail when a pattern of states repeats this often (default 3).",
        editable=True,
        placeholder="3",
    ),
    _ending("message", "TEMPLATE", "What to say on success."),
    _ending("fail_message", "TEMPLATE", "What to say on any other verdict."),
    Option("progress", "TEMPLATE|off", "What to show while waiting.", section=Section.MESSAGE, editable=True),
    _ending("notify", "CHANNEL", "A channel to send the verdict to.", Shape.MANY),
    _ending(
        "on_done",
        "YAML",
        "What to do on success: {run: [...]} or {tool, args}.",
        Shape.YAML,
        placeholder="{run: [program, argument]}",
    ),
    _ending(
        "on_fail", "YAML", "What to do on any other verdict.", Shape.YAML, placeholder="{run: [program, argument]}"
    ),
    Option(
        "after",
        "ID",
        "Begin once this stored watch has held.",
        section=Section.GROUP,
        belongs=Belongs.GROUP,
        placeholder="the id of a watch",
    ),
    _ending("origin", "TEXT", "Who asked for the watch.", editable=False, placeholder="dashboard"),
)
# `call` is no option, as only a Python program can give it.
KEYS = (*(option.key for option in OPTIONS if not option.inside), "call")
# The keys that `expansion` reads. They are gone by the time that a single definition is read.
GROUP_OPTIONS = (
    _structure(
        "steps",
        "YAML",
        "Watches that run one after the other: [{...}, {...}].",
        placeholder="[{exec: ./migrate}, {tcp: 'web:80'}], with no Target",
    ),
    _structure(
        "all",
        "YAML",
        "Watches that run side by side: [{...}, {...}].",
        placeholder="[{tcp: 'db:5432'}, {tcp: 'web:80'}], with no Target",
    ),
    _structure("each", "NAME=VALUES", "One member for each value of {NAME}: a,b or web{01..12} or @FILE.", Shape.PAIRS),
    _policy(
        "need",
        "N|N%",
        "How many members must hold (default all).",
        read_need,
        editable=True,
        placeholder="all, or a number, or 90%",
    ),
    _policy(
        "fail_fast", "[true|false]", "End a group as soon as it can't hold.", switch, editable=True, placeholder="false"
    ),
    _policy(
        "parallel", "N|N%", "How many members may be under way at once.", read_size, editable=True, placeholder="all"
    ),
    _policy(
        "waves",
        "YAML",
        "Sizes of waves, and steps between: [1, {approve: TEXT}, 25%].",
        read_waves,
        shape=Shape.YAML,
        placeholder="[1, {approve: 'Is it well?'}, 25%]",
    ),
    _policy(
        "max_failures", "N|N%", "How many members may fail (default 0).", read_budget, editable=True, placeholder="0"
    ),
    _structure(
        "at",
        "TIME",
        "Begin at this time: 02:00, or a date and a time.",
        Shape.TEXT,
        placeholder="02:00, or a date and a time",
    ),
    _structure(
        "undo",
        "YAML",
        "A watch or a list of steps that undoes this, if the whole doesn't hold.",
        placeholder="{exec: ./restore}",
    ),
    _structure(
        "cleanup",
        "YAML",
        "A watch or a list of steps that runs at the end, however that comes.",
        placeholder="{exec: ./maintenance off}",
    ),
    _policy("rollback", "auto|manual", "With manual, no undo runs by itself.", read_rollback, placeholder="auto"),
    _structure("vars", "NAME=VALUE", "The value of the variable {NAME}.", Shape.PAIRS, singular="var"),
)
EXPANDED_KEYS = tuple(option.key for option in GROUP_OPTIONS)
OPTION_FOR = {option.key: option for option in (*OPTIONS, *GROUP_OPTIONS)}


def keys_that_belong(*whose: Belongs) -> tuple[str, ...]:
    return tuple(key for key, option in OPTION_FOR.items() if option.belongs in whose)


ENDING_KEYS = keys_that_belong(Belongs.ENDING)
POLICY_KEYS = keys_that_belong(Belongs.POLICY)
# All that are a group's own, and not its members'.
GROUP_KEYS = keys_that_belong(Belongs.ENDING, Belongs.GROUP, Belongs.POLICY)
EDITABLE_KEYS = tuple(key for key, option in OPTION_FOR.items() if option.editable)
# An edit of one of these starts the stages again.
CONDITION_KEYS = tuple(key for key in EDITABLE_KEYS if OPTION_FOR[key].section in (Section.CONDITION, Section.READING))
# Each group holds the ways of saying one thing.
SUCCESS_KEYS = ("until", "match", "contains", "stages")
FAILURE_KEYS = ("fail_when", "fail_match", "fail_contains")


# What other tools call a key of ours, or one that we don't have.
_ALWAYS_RUNS = "a step's cleanup runs however the watch ends, also on a cancel"
_HINTS = {
    **dict.fromkeys(("finally", "always", "ensure", "on_cancel", "on_exit", "onexit", "post"), _ALWAYS_RUNS),
    **dict.fromkeys(("rescue", "revert", "compensate"), "a step's undo runs if the whole doesn't hold"),
    **dict.fromkeys(("serial", "batch", "batch_size", "canary"), "give waves, as in waves: [1, 25%], or parallel"),
    **dict.fromkeys(("throttle", "forks", "concurrency", "parallelism", "max-parallel"), "give parallel"),
    **dict.fromkeys(
        ("max_fail_percentage", "max_errors_percent", "ignore_errors", "continue-on-error", "allow_failure"),
        "a fleet has max_failures",
    ),
    **dict.fromkeys(("run", "shell", "script"), "exec runs a command once, and command runs one at every poll"),
    **dict.fromkeys(
        ("retries", "retry", "attempts"),
        "there is none: a job runs at most once, a poll is repeated until its timeout, and `watchtui retry` goes on "
        "from a failure",
    ),
    "from": "it goes inside the target, as in log: {path: app.log, from: end}",
    "register": "give the step a name and a capture, and write {steps.NAME.captured.X} in a later one",
}


def definition_fields(node: object) -> Fields:
    """The keys of any definition, a group's too. Refuses an unknown one."""
    for key in mapping(node):
        if hint := _HINTS.get(key.strip().lower()):
            raise Refusal(f'unknown key "{key}"; {hint}', line=getattr(key, "line", None))
    return Fields(node, (*KEYS, *EXPANDED_KEYS))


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
    if option.shape is not Shape.MANY and len(items) == 1 and not isinstance(items[0], str):
        return items[0]  # a Python program has given it as a file would
    if option.shape is Shape.PAIRS and not all(isinstance(item, str) for item in items):
        raise Refusal("expected names and their values")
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
