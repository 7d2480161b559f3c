"""Slips that would otherwise leave a watch with a condition that holds at once."""

import pytest

from watchtui._core.definitions.options import flatten, nest
from watchtui._core.definitions.parse import define
from watchtui._core.errors import Refusal
from watchtui._core.parsing.yaml_loader import load_document


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("file: a\nmatch: null", "quote it"),
        ("file: a\nuntil: ok\nfail_match: ~", "quote it"),
        ("file: a\nmatch: &never", "anchor"),
        ("file: '{env.OUT}/a'\nuntil: not file.exists", "not filled in"),
    ],
)
def test_they_are_refused(text, named):
    with pytest.raises(Refusal, match=named):
        define(load_document(text + "\ntimeout: 5"))


def test_jsons_null_is_no_value():
    assert define(load_document('{"file": "a", "match": null, "timeout": 5}')).stages[0].until.source == "ready()"


def test_a_flag_can_turn_notify_off():
    assert define(nest({"file": "a", "timeout": "5", "notify": ["off"]})).notify == ()


def test_a_tools_long_form_does_not_name_the_watch():
    assert flatten({"tool": {"name": "a.b"}}) == {"tool": "a.b"}
