import pytest

from tests.support.story import Story
from watchtui._core.poll_state import Trend
from watchtui._core.reports.forecast import forecast, seconds_left, sparkline


def after(*numbers, until="n >= 100", **keys):
    story = Story(until=until, every=10, **keys).poll(*({"n": number} for number in numbers))
    return forecast(story.watch, story.now - 10)


def test_a_steady_rise_gives_the_time_to_its_goal():
    assert after(0, 10, 20).estimate == pytest.approx(80)


def test_a_draining_queue_gives_the_time_to_its_goal():
    assert after(50, 45, 40, until="n <= 10").estimate == pytest.approx(60)


def test_the_estimate_counts_down_between_changes_and_stops_at_zero():
    story = Story(until="n >= 100", every=10).poll({"n": 0}, {"n": 10}, {"n": 20})
    assert forecast(story.watch, story.now + 20).estimate == pytest.approx(50)
    assert forecast(story.watch, story.now + 500).estimate == 0


def test_a_slow_start_is_forgotten():
    assert after(*(n / 100 for n in range(20)), *range(1, 50, 4)).estimate == pytest.approx(127.5)


def test_one_change_is_too_little_for_an_estimate():
    assert after(0, 10).estimate is None


@pytest.mark.parametrize("numbers", [(5, 5, 5), (0, 50, 100)])
def test_a_number_that_never_moved_or_has_arrived_has_no_outlook(numbers):
    assert after(*numbers, until="n >= 100 and other") is None


def test_a_count_worked_out_by_a_function_has_an_outlook_too():
    story = Story(until="len(items) >= 10", every=10).poll(*({"items": [0] * count} for count in range(3)))
    assert forecast(story.watch, story.now - 10).estimate == pytest.approx(80)


def test_a_number_going_the_wrong_way_has_no_estimate():
    ahead = after(30, 20, 10)
    assert (ahead.receding, ahead.estimate) == (True, None)


@pytest.mark.parametrize(
    ("bound", "too_late"),
    [({"timeout": 90}, True), ({"timeout": 110}, False), ({"max_polls": 10}, True), ({"max_polls": 12}, False)],
)
def test_it_warns_when_either_bound_comes_before_the_goal(bound, too_late):
    assert after(0, 10, 20, **bound).too_late is too_late


def test_standing_still_for_much_longer_than_usual_is_a_stall():
    assert after(0, 10, 20, 20, 20).stalled_for is None
    stalled = after(0, 10, *[20] * 6)
    assert (stalled.stalled_for, stalled.estimate, stalled.worrying) == (50, None, True)


def test_a_number_that_moves_in_rare_steps_has_not_stalled_between_them():
    assert after(*[0] * 10, *[10] * 10, *[20] * 12).stalled_for is None


def test_time_without_polls_is_no_stall():
    story = Story(until="n >= 100", every=10).poll({"n": 0}, {"n": 10}, {"n": 20})
    assert forecast(story.watch, story.now + 3600).stalled_for is None


def test_seconds_left_is_never_negative():
    story = Story(until="n >= 100", timeout=60)
    assert seconds_left(story.watch, story.now + 100) == 0


@pytest.mark.parametrize(
    ("values", "drawn"), [([0, 1, 2], "abc"), (range(101), "aabcc"), ([-1e308, 0, 1e308], "abc"), ([7, 7], "aa")]
)
def test_a_sparkline_spans_the_whole_course_within_its_width(values, drawn):
    assert sparkline(Trend("n", 0, True, tuple(enumerate(values))), "abc", 5) == drawn
