from dataclasses import replace

import pytest

from watchtui._core.definitions.options import flatten, nest
from watchtui._core.definitions.parse import define
from watchtui._core.errors import Refusal


def test_flags_give_the_mapping_that_a_file_would():
    flat = {"http": "http://a", "headers": ["A: b:c"], "capture": ["v=(a=b)"], "on_done": "{run: [echo, 010]}"}
    assert nest(flat) == {
        "http": {"url": "http://a", "headers": {"A": " b:c"}},
        "capture": {"v": "(a=b)"},
        "on_done": {"run": ["echo", "010"]},
    }


@pytest.mark.parametrize(
    ("flat", "message"),
    [
        ({"tcp": "a:1", "headers": ["A: b"]}, "headers: goes only with http or ws"),
        ({"until": ["a", "b"]}, "until: is given more than once"),
        ({"args": ["a=1", "a=2"]}, 'args: "a" is given more than once'),
        ({"http": "http://a", "headers": ["Bearer s3cr3t"]}, 'headers: write a name, ":" and a value'),
    ],
)
def test_a_flag_that_would_be_lost_is_refused(flat, message):
    with pytest.raises(Refusal) as refusal:
        nest(flat)
    assert str(refusal.value) == message


@pytest.mark.parametrize(
    "keys",
    [
        {"http": {"url": "https://a", "method": "PUT", "headers": {"A": "b"}, "ok_codes": [200, 404], "verify": False}},
        {"log": {"path": "a", "from": "end"}, "match": "x", "on_fail": {"run": ["echo", "é 😀"]}, "notify": ["a", "b"]},
        {"command": {"run": "true", "ssh": "h"}, "stages": [{"name": "up", "until": 'text == "a"'}], "progress": False},
        {"tool": "a.b", "args": {"job": "a=b"}, "until": "done", "capture": {"v": r"\d+"}},
    ],
)
def test_a_flattened_definition_reads_back_the_same(keys):
    before, after = (define(each, default_timeout=60) for each in (keys, nest(flatten(keys))))
    assert replace(after, keys={}) == replace(before, keys={})
