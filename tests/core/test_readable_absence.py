"""`gone()` on targets that can be read while they are absent."""

import pytest

from watchtui._core.definitions.parse import define
from watchtui._core.reading import Reading
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts.lifecycle import Poll, begin, step

ABSENT, PRESENT = Reading(text="{}", absent=True), Reading(text="{}")
NAME = {"dns": "old.test", "until": "gone()"}


@pytest.mark.parametrize(
    ("keys", "readings", "warns"),
    [
        (NAME, [ABSENT], True),
        (NAME | {"stable_for": 2}, [ABSENT] * 3, True),
        (NAME | {"until": "len(answers) > 0", "fail_when": "gone()"}, [ABSENT], True),
        ({"http": {"url": "http://app.test/1", "ok_codes": [200, 404]}, "until": "gone()"}, [ABSENT], True),
        (NAME, [PRESENT, ABSENT], False),
        (NAME | {"stable_for": 2}, [ABSENT, PRESENT, *[ABSENT] * 3], False),
        ({"process": 123, "until": "gone()"}, [ABSENT], False),
    ],
)
def test_a_removal_has_a_warning_only_if_the_target_was_never_there(keys, readings, warns):
    definition, mask = define({"timeout": "1h", "every": 1, **keys}), Mask()
    watch = begin(definition, 0, mask)
    for now, reading in enumerate(readings):
        watch = step(definition, watch, Poll(now, reading), now, mask)
    assert not watch.active
    assert ("never seen" in watch.detail) is warns
