"""A poll that repeats the last error is not explained again. The watch must come out as if it had been."""

import random
from dataclasses import replace

import pytest

from tests.support.story import DOWN, MISSING, Story
from watchtui._core.reading import Cause, Reading

ERRORS = [DOWN, MISSING, replace(DOWN, warnings=("the name has a $",)), Reading.failed(Cause.LOCAL, "no descriptors")]


@pytest.mark.parametrize(
    "keys",
    [
        {"until": "n > 5"},
        {"until": "absent == 1", "fail_when": "n > 5"},
        {"until": "gone()", "stable_for": 3},
        {"until": "unchanged(reachable) >= 6"},
        {"until": "n > 5", "max_errors": 4},
        {"stages": [{"until": "not reachable", "stable_for": 2}, {"until": "n > 5"}]},
    ],
    ids=str,
)
def test_saying_that_an_error_repeats_changes_nothing_in_the_watch(keys):
    chance, repeats = random.Random(1), 0
    for _ in range(20):
        told, untold, last = Story(**keys), Story(**keys), None
        while told.watch.active and told.watch.polls < 30:
            reading = last if last and chance.random() < 0.6 else chance.choice([*ERRORS, {"n": 1}, {"n": 2}])
            repeats_error = reading is last and isinstance(reading, Reading)
            assert told.poll(reading, repeats_error=repeats_error).watch == untold.poll(reading).watch
            last, repeats = reading, repeats + repeats_error
    assert repeats > 20


def test_a_repeated_error_keeps_the_explanation_that_it_has():
    story = Story(until="n > 5").poll(DOWN)
    first = story.watch.explanation
    assert story.poll(DOWN, repeats_error=True).watch.explanation is first
