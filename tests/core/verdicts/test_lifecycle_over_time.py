"""The rules that span polls: stable_for, stages, changed and unchanged, oscillation, and a log's lines."""

import pytest

from tests.support.story import DOWN, Story, lines
from watchtui._core.reading import Cause, Failure, Reading

UP, NOT_UP = {"up": True}, {"up": False}


def phases(letters):
    return [{"phase": letter, "noise": n} for n, letter in enumerate(letters)]


@pytest.mark.parametrize("relapse", [NOT_UP, {}, DOWN])
def test_any_other_result_restarts_stable_for(relapse):
    assert Story(until="up", stable_for=2).poll(UP, UP, relapse, UP, UP, UP).ending == "done"


@pytest.mark.parametrize("gap", [60, -60])
def test_a_gap_or_a_clock_set_back_restarts_stable_for(gap):
    assert Story(until="up", stable_for=2).poll(UP, UP).skip(gap).poll(UP, UP, UP).ending == "done"


def test_a_gap_restarts_unchanged():
    same = {"size": 5}
    assert Story(until="unchanged(size) >= 2").poll(same).skip(60).poll(same, same, same).ending == "done"


def test_a_slow_reply_is_no_gap():
    assert Story(until="up", stable_for=20).poll(UP, UP, UP, takes=10).ending == "done"


def test_a_time_out_says_that_the_condition_had_not_held_for_long_enough():
    assert "not yet for 1m" in Story(until="up", stable_for=60, max_polls=1).poll(UP).watch.detail


def test_an_upgrade_is_confirmed_only_after_the_reboot():
    stages = [{"name": "down", "until": "not reachable"}, {"name": "back", "until": "changed(build)"}]
    assert Story(stages=stages).poll({"build": 1}, {"build": 2}, DOWN, {"build": 1}, {"build": 2}).ending == "done"


def test_a_poll_that_passes_one_stage_is_tried_on_the_next():
    assert Story(stages=[{"until": "n > 1"}, {"until": "n > 2"}]).poll({"n": 3}).ending == "done"


def test_each_stage_holds_for_its_own_time():
    stages = [{"until": "up", "stable_for": 1}, {"name": "settled", "until": "up", "stable_for": 2}]
    assert Story(stages=stages).poll(UP, UP, UP, UP).ending == "done"
    assert 'stage "settled"' in Story(stages=stages, max_polls=3).poll(UP, UP, UP).watch.detail


@pytest.mark.parametrize("letters", ["ababab", "xabcabcabc", "aabaabaab", "abcde" * 3])
def test_a_pattern_repeated_three_times_is_oscillation(letters):
    story = Story(until='phase == "z"').poll(*phases(letters))
    assert (story.ending, story.watch.cycles) == ("oscillation", 3)


def test_oscillation_gives_its_pattern_and_count():
    assert (
        Story(until='phase == "z"', max_cycles=2).poll(*phases("abab")).watch.detail
        == 'phase: "a" → "b", 2 times; if that is normal, give max_cycles: off'
    )


@pytest.mark.parametrize("letters", ["a" * 20, "ababa", "abcdef" * 3, "ababcabab"])
def test_other_histories_are_not(letters):
    assert Story(until='phase == "z"').poll(*phases(letters)).ending == "active"


def test_an_unreadable_poll_a_true_until_or_a_new_stage_clears_the_history():
    assert Story(until='phase == "z"').poll(*phases("abab"), DOWN, *phases("abab")).ending == "active"
    assert Story(until='phase == "a"', stable_for=9).poll(*phases("ab" * 9)).ending == "active"
    stages = [{"until": 'phase == "a" and noise > 3'}, {"until": 'phase == "z"'}]
    assert Story(stages=stages).poll(*phases("ab" * 4)).ending == "active"


@pytest.mark.parametrize(
    "keys",
    [{"until": "n < 1"}, {"until": "n == 0"}, {"until": "unchanged(n) >= 5"}, {"until": "n == 9", "max_cycles": "off"}],
)
def test_a_wobbling_count_is_not_oscillation(keys):
    assert Story(**keys).poll(*[{"n": 1}, {"n": 2}] * 9).ending == "active"


def test_the_first_line_that_passes_is_the_record_unless_another_fails():
    keys = {"log": "app.log", "match": "^ready", "fail_match": "FATAL"}
    story = Story(**keys).poll(lines("starting", "ready", "serving"))
    assert (story.ending, story.record["last"]) == ("done", {"_raw": "ready"})
    assert story.watch.explanation.tail == ((1, "starting"), (2, "ready"))
    assert Story(**keys).poll(lines("FATAL", "ready")).ending == "fail-condition"


def test_a_log_read_in_parts_is_one_poll():
    story = Story(log="app.log", match="ready", max_polls=1).poll(lines("a", more=True), lines("ready", first=2))
    assert (story.ending, story.watch.polls) == ("done", 1)


def test_a_log_passes_its_stages_line_by_line_and_never_oscillates():
    stages = [{"match": "stopping"}, {"match": "started"}]
    story = Story(log="app.log", stages=stages).poll(lines("started"), *[lines("a"), lines("b")] * 5)
    assert story.poll(lines("stopping", "started")).ending == "done"


def test_a_capture_is_known_to_conditions_only_on_the_line_that_has_it():
    keys = {"capture": {"n": r"build (\d+)"}, "until": 'captured.n == 7 and "ok" in text', "progress": "{captured.n}"}
    story = Story(log="app.log", **keys).poll(lines("build 7", "ok"))
    assert (story.ending, story.watch.progress) == ("active", "7")


def test_a_logs_lines_are_skipped_only_if_no_other_could_matter():
    assert Story(log="a", match="x", fail_match="y").definition.patterns == ("x", "y")
    assert Story(log="a", until='"x" in text', stable_for=5).definition.patterns is None
    assert Story(log="a", match="x", fail_when="log.lines > 3").definition.patterns is None


def test_why_not_yet_tells_how_long_each_value_has_stood_still():
    story = Story(until="up and n > 9")
    began = story.now
    first, second = story.poll({"up": True, "n": 1}, {"up": True, "n": 2}).watch.explanation.clauses
    assert (first.result, first.since) == (True, began)
    assert (second.result, second.values, second.since) == (False, (("n", "2"),), began + 1)
    assert story.watch.explanation.trend.samples == ((began, 1), (began + 1, 2))
    assert story.watch.sees == "n is 2"


def test_only_a_new_reading_or_error_is_a_change():
    throttled = Reading(failure=Failure(Cause.THROTTLED, "HTTP 429"))
    assert Story(until="up").poll(NOT_UP, NOT_UP, DOWN, DOWN, throttled, NOT_UP).watch.explanation.changes == 4


def test_a_generator_says_how_many_items_passed_and_which_one_did_not():
    story = Story(until="all(p.ok for p in pods)").poll({"pods": [{"ok": True}, {"ok": False}]})
    assert story.watch.sees == "pods is true for 1 of 2, pods[1].ok is false"
