"""A poll that repeats the last error is not judged again. The watch must come out as if it had been."""

import random
from dataclasses import replace

import pytest

from tests.core.verdicts.test_repeated_replies import forgetful
from tests.support.story import DENIED, DOWN, MISSING, Story
from watchtui._core.reading import Cause, Reading

READINGS = [
    DOWN,
    MISSING,
    DENIED,
    replace(DOWN, warnings=("the name has a $",)),
    Reading.failed(Cause.DOWN, "HTTP 503", status=503),
    Reading.failed(Cause.LOCAL, "no descriptors"),
    {"n": 1},
    {"n": 2},
]


@pytest.mark.parametrize(
    "keys",
    [
        {"until": "n > 5"},
        {"until": "n > 5", "every": 40},
        {"until": "absent == 1", "fail_when": "n > 5"},
        {"until": "gone()", "stable_for": 3},
        {"until": "unchanged(reachable) >= 6"},
        {"until": "n > 5", "max_errors": 4},
        {"file": "state.json", "until": "n > 5"},
        {"stages": [{"until": "not reachable", "stable_for": 2}, {"until": "n > 5"}]},
        {"stages": [{"until": "not reachable"}, {"until": "n > 5"}], "progress": "{poll.n}"},
    ],
    ids=str,
)
def test_skipping_a_repeated_error_changes_nothing_in_the_watch(keys):
    chance = random.Random(1)
    for _ in range(20):
        quick, thorough, reading = Story(**keys), Story(**keys), chance.choice(READINGS)
        while thorough.watch.active and thorough.watch.polls < 40:
            reading = reading if chance.random() < 0.75 else chance.choice(READINGS)
            gap, how = chance.choice([0] * 9 + [9]), {"extra": chance.random() < 0.2, "takes": chance.choice([0, 0, 5])}
            thorough.watch = forgetful(thorough.watch)
            quick.skip(gap).poll(reading, **how)
            thorough.skip(gap).poll(reading, **how)
            assert forgetful(quick.watch) == forgetful(thorough.watch)


def test_a_repeated_error_keeps_the_explanation_that_it_has_though_it_took_another_time():
    story = Story(until="n > 5").poll(Reading.failed(Cause.DOWN, "HTTP 503", status=503, elapsed=0.1))
    first = story.watch.explanation
    assert story.poll(Reading.failed(Cause.DOWN, "HTTP 503", status=503, elapsed=0.2)).watch.explanation is first
