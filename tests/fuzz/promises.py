"""What each parser promises for any input: a result that keeps some rules, or our own error.

The fuzzer and the property tests both call these. They only parse: nothing is polled or run.
"""

import json
import re
import shlex
from contextlib import suppress
from dataclasses import replace

from watchtui._connectors.manifest.parse import read_manifest
from watchtui._core.conditions import Condition, Scope
from watchtui._core.definitions.each_values import TooMany, each_values
from watchtui._core.definitions.filling import Filler
from watchtui._core.definitions.options import flatten
from watchtui._core.definitions.parse import define
from watchtui._core.definitions.variables import variable_value
from watchtui._core.errors import Ambiguous, Refusal
from watchtui._core.parsing.yaml_loader import load_document, load_documents
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._core.text.durations import parse_duration, spell_duration
from watchtui._core.text.literals import LITERALS
from watchtui._core.text.slots import VARIABLE
from watchtui._core.text.templates import TOKEN, lookup_in, render, render_argv, render_shell, tokens

REPLY = '{"a": 1, "b": "1.10", "c": null, "d": [1, "x", {"a": []}], "e": {"a": true, "b.c": 1e400}, "f": "{a} \'$x"}'


def conditions(text):
    with suppress(Refusal, Ambiguous):
        condition = Condition.parse(text, "http", ("status", "headers"), True)
        for reply in (REPLY, "[]", "not JSON", None):
            scope = Scope(reply, reachable=reply is not None, kind="http", facts={"status": 200}, args={"a": 1})
            trail = condition.remember(scope, {}, 0)
            assert condition.holds(scope, trail, 1) is condition.evaluate(scope, trail, 1).result
            condition.warnings(scope)


def templates(text):
    assert render(text, lambda _: None) == render_shell(text, lambda _: None) == text
    assert render(text, lambda token: f"{{{token}}}") == text
    assert len(list(tokens(text))) == len(TOKEN.findall(text))
    lookup = lookup_in({"poll": json.loads(REPLY)})
    argv = render_argv(["sh", "-c", text, text], lookup)
    assert len(argv) == 4 and (argv[3] == render(text, lookup) or text.startswith(("-", "+")))
    if not set(text) & set("$()#`\\<"):  # what `shlex` reads as a shell does
        with suppress(ValueError):
            words = shlex.split(render(text, lambda _: "x"))
            assert len(shlex.split(render_shell(text, lambda _: "a 'b\" c"))) == len(words)


def durations(text):
    with suppress(Refusal):
        seconds = parse_duration(text)
        assert 0 < seconds <= 3650 * 86400
        assert parse_duration(f" {text} ") == seconds
        if seconds >= 1:
            assert abs(parse_duration(spell_duration(seconds)) - seconds) <= seconds / 19


def definitions(data):
    with suppress(Refusal):
        for document in load_documents(data):
            for node in document if isinstance(document, list) else [document]:
                reads_back(define(node, default_timeout=60))


def variables(text):
    value, _, template = text.partition("\n")
    for node in (text, [value, template]):
        with suppress(Refusal, TooMany):
            values = each_values(node, 50, lambda _: template)
            assert 0 < len(values) == len(set(values)) <= 50 and all(map(variable_value, values))
    try:
        variable_value(value)
    except Refusal:
        return
    places = list(_places_for(template))
    with suppress(Refusal):  # one place for each input, or few inputs would be tried
        define({"timeout": 1, **Filler({"v": value}).keys(places[len(text) % len(places)])})
    _stays_one_value(value, template)


def _places_for(template):
    yield from ({"file": "a", key: template} for key in ("until", "match", "contains", "message"))
    yield from ({kind: template} for kind in ("command", "tcp", "http"))
    yield {"command": template.split(" ")}
    yield {"http": {"url": "http://h", "body": template}}
    for kind in ("postgres", "mysql", "redis"):
        yield {kind: {"url": f"{kind}://h", "query": template}, "until": "value"}


def _stays_one_value(value, template):
    def filled(key, text):
        return Filler({"v": value}).keys({key: text})[key]

    as_typed = VARIABLE.sub(lambda found: value if found[1] == "v" else found[0], template)
    if "{literal." not in template:
        assert render(filled("message", template), LITERALS.get) == as_typed
    assert set(tokens(filled("message", template))) <= {*tokens(template.replace("{v}", " ")), "v", *LITERALS}
    with suppress(Refusal):  # a long value makes too long a condition
        for until in ("a == {v}", 'a == "{v}"', 'matches(a, "^{v}$")'):
            reply = Scope(json.dumps({"a": value}), reachable=True)
            assert Condition.parse(filled("until", until)).holds(reply, {}, 0) is True
    # What `shlex` reads as a shell does, and no second shell reads.
    if not set(template) & set("$()#`\\<") and not set(value) & set("$`") and not re.search("sh|eval", template):
        with suppress(ValueError):
            words = shlex.split(template.replace("{v}", "\0"))
            if "\0" not in template:
                assert shlex.split(filled("command", template)) == [word.replace("\0", value) for word in words]


def manifests(data):
    with suppress(Refusal):
        for tool in read_manifest(load_document(data)).tools.values():
            assert tool.unsupported or tool.exchanges or tool.command or tool.dialogue


def reads_back(definition):
    """What is stored gives the same definition again."""
    hidden = TypedSecrets()
    stored = json.loads(json.dumps(hidden.conceal(definition.keys)))
    try:
        again = define(hidden.reveal(stored))
        flatten(stored)
    except Refusal as refusal:
        raise AssertionError(f"accepted, but refused when read back: {refusal}") from None
    assert replace(again, keys={}) == replace(definition, keys={}) or "{hidden." in repr(definition.keys)
