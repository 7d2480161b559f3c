"""`watchtui schema` accepts what the docs show, and no misspelt key."""

import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from watchtui._core.definitions.json_schema import definition_schema
from watchtui._core.definitions.options import GROUP_OPTIONS, OPTIONS
from watchtui._core.kinds import KINDS

ROOT = Path(__file__).parents[2]
VALIDATOR = Draft7Validator(definition_schema())
KEYS = {option.key for option in (*OPTIONS, *GROUP_OPTIONS)}


def problems(text):
    return [error.message for error in VALIDATOR.iter_errors(yaml.safe_load(text))]


def is_definition(node):
    first = node[0] if isinstance(node, list) else node
    # `timeout_sec` and `poll` are of the imported format. A connector's manifest has an `id`.
    foreign = {"id", "poll", "timeout_sec"}
    return isinstance(first, dict) and first.keys() & {*KINDS, "steps", "all"} and not first.keys() & foreign


def test_the_command_prints_a_valid_schema_with_every_key(program):
    printed = program.run("schema").out
    Draft7Validator.check_schema(json.loads(printed))
    assert [key for key in KEYS if f'"{key}"' not in printed] == []


def test_every_definition_in_the_docs_is_valid():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    blocks = [each for page in pages for each in re.findall(r"(?ms)^```yaml[^\n]*\n(.*?)^```", page.read_text())]
    blocks = [block for block in blocks if "{settings." not in block]  # a part of a manifest
    documents = [each for block in blocks for each in yaml.safe_load_all(block) if each and is_definition(each)]
    assert len(documents) >= 10
    assert [(error.message, each) for each in documents for error in VALIDATOR.iter_errors(each)] == []


@pytest.mark.parametrize(
    "text",
    [
        "{tcp: 5432, timeout: 90, every: 0.5, max_errors: off, contains: 1.10, name: no, until: }",
        '{file: x, timeout: "{limit}", max_polls: "{n}", kill: "{kill}", vars: {limit: null, n: 3, kill: yes}}',
        "[{exec: [sleep, 1], notify: [a, b]}, {command: {run: [ls], ok_codes: [0, 1]}, notify: off}]",
        "{http: {url: x, body: {a: [1]}, headers: {A: 1}}, message: [{when: a, text: b}], stages: [{until: a}]}",
        "{each: {host: [a, b]}, steps: [{all: [{file: x, on_done: {tool: a.b, args: {c: 1}}}]}]}",
    ],
)
def test_values_are_valid_as_people_write_them(text):
    assert problems(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "{file: x, oops: 1}",
        "[{file: x}, {oops: 1}]",
        "{http: {url: x, oops: 1}}",
        "{steps: [{all: [{log: {path: x, oops: 1}}]}]}",
        "{file: x, stages: [{oops: 1}]}",
        "{file: x, on_fail: {oops: [x]}}",
        "{file: x, message: [{oops: x}]}",
        *(f"{{exec: x, {key}: {{oops: x}}}}" for key in ("undo", "cleanup") if key in KEYS),
        *(f"{{exec: x, {key}: [{{oops: x}}]}}" for key in ("undo", "cleanup", "waves") if key in KEYS),
    ],
)
def test_a_misspelt_key_is_named_at_any_depth(text):
    [problem] = problems(text)
    assert "'oops' was unexpected" in problem
