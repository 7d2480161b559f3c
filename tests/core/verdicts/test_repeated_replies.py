"""A reply that repeats the last one is not judged again, and nobody can tell."""

import random
from dataclasses import replace

import pytest

from tests.support.story import DOWN, Story
from watchtui._core.reading import Reading

REPLIES = [
    *(Reading(f'{{"n": {n}, "state": "{state}"}}', {"status": 200}) for n, state in [(1, "a"), (2, "b"), (7, "a")]),
    Reading('{"n": 1, "state": "a"}', {"status": 202}, not_ready="accepted"),
    Reading("plain", {"status": 200}, warnings=("a hint",)),
    DOWN,
]


def forgetful(watch):
    return replace(watch, memory=replace(watch.memory, reply_digest=None))


@pytest.mark.parametrize(
    "keys",
    [
        {"until": 'state == "z"', "max_cycles": 2, "fail_message": [{"when": "n > 0", "text": "at {poll.n}"}]},
        {"until": "n > 5", "stable_for": 3, "progress": "{poll.n}"},
        {"until": "n > 99", "progress": "{poll_count} {elapsed}"},
        {"until": "ready() and n > 99", "fail_when": "http.elapsed > 0.98"},
        {"until": "unchanged(n) > 4", "capture": {"s": r'"state": "(\w)'}},
        {"until": "n > 99", "fail_when": "quiet() > 4"},
        {"stages": [{"until": "n == 2", "stable_for": 1}, {"until": "n == 7"}], "fail_when": "stat"},
    ],
    ids=str,
)
def test_skipping_a_repeated_reply_changes_nothing_in_the_watch(keys):
    dice = random.Random(24)
    for _ in range(15):
        quick, thorough, reply = Story(timeout=30, **keys), Story(timeout=30, **keys), DOWN
        while thorough.watch.active:
            reply, extra = reply if dice.random() < 0.6 else dice.choice(REPLIES), dice.random() < 0.3
            reading = replace(reply, facts={**reply.facts, "elapsed": dice.random()})
            thorough.watch = forgetful(thorough.watch)
            assert forgetful(quick.poll(reading, extra=extra).watch) == forgetful(
                thorough.poll(reading, extra=extra).watch
            )


def test_a_repeated_reply_keeps_its_explanation_until_the_condition_is_edited():
    story = Story(until="n > 5").poll(REPLIES[0])
    explanation = story.watch.explanation
    assert story.poll(REPLIES[0]).watch.explanation is explanation
    story.definition = Story(until="n > 0").definition
    assert story.poll(REPLIES[0]).ending == "done"


@pytest.mark.parametrize(
    "until", ["n == 2 and unchanged(m) >= 3", "unchanged(n) >= 4 and m == 2", "changed(n) and m == 2"]
)
def test_a_cached_reply_ends_a_watch_that_remembers_just_as_a_fresh_one_does(until):
    chance, unjudged = random.Random(2), 0
    for _ in range(40):
        cached, fresh, text = Story(until=until, max_cycles="off"), Story(until=until, max_cycles="off"), ""
        while fresh.watch.active and fresh.watch.polls < 40:
            if not text or chance.random() < 0.25:
                text = f'{{"n": {chance.choice([1, 2])}, "m": {chance.choice([1, 2])}}}'
            gap, before = chance.choice([0, 0, 0, 0, 9]), cached.watch.explanation
            cached.skip(gap).poll(Reading(text, cached=True))
            assert (cached.ending, cached.watch.memory.trail) == (
                fresh.skip(gap).poll(Reading(text)).ending,
                fresh.watch.memory.trail,
            )
            unjudged += cached.watch.explanation is before
    assert bool(unjudged) is not until.startswith("unchanged")
