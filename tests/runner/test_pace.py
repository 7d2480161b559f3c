"""When polls are made, on a virtual clock: by a watch's age, on events, and for many watches together."""

import asyncio
import time
from itertools import pairwise

import pytest

from tests.simulation.virtual_time import VirtualTime
from watchtui._control.admission import Request, admit
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.parse import define
from watchtui._core.reading import Cause, CommandState, Failure, Reading, RunState
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts.lifecycle import begin
from watchtui._core.verdicts.pace import pace_of
from watchtui._core.watch import Reason, State, copy_with
from watchtui._engine.clock import Clock
from watchtui._engine.extra_polls import EVENT_BURST, POLLS_PER_SECOND, ExtraPollBudget
from watchtui._engine.poller import Poller
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home

LOCAL, REMOTE = "http://127.0.0.1:8080/", "https://shop.example.com/"
BUSY, DONE = Reading('{"state": "busy"}'), Reading('{"state": "done"}')
DOWN, DENIED = Reading.failed(Cause.DOWN, "HTTP 503"), Reading.failed(Cause.DENIED, "HTTP 403", status=403)
REFUSED = Reading(failure=Failure(Cause.DOWN, "connection refused", refused=True))
RUNNING = Reading(lines=[], facts={"running": True}, command=CommandState(RunState.RUNNING))


class Scripted:
    """A probe, and its poller's listener. `says` gives the reading at each second since the start."""

    mask = Mask()

    def __init__(self, says=BUSY, *, events=(), takes=0, preset=None, age=0, position=0, **keys):
        until = {} if "exec" in keys else {"until": 'state == "done"'}
        self.definition = define({"timeout": 20, **until, **keys}, AddContext(preset=preset or {}))
        self.polls, self.age, self.position = [], age, position
        self._says = says if callable(says) else lambda _: says
        self._events, self._takes = events, takes

    async def read(self, cached):
        self.polls.append(round(time.monotonic(), 3))
        await asyncio.sleep(self._takes)
        return self._says(self.polls[-1])

    def subscribe(self, on_event):
        for moment in self._events:
            asyncio.get_running_loop().call_at(moment, on_event)

    def gaps(self, start=0, end=19):
        return [round(later - each, 3) for each, later in pairwise(self.polls) if start <= each and later <= end]

    async def close(self):
        pass

    def before_poll(self):
        pass

    def progressed(self, before, watch):
        pass

    async def concluded(self, before, watch):
        self.watch = watch
        return True


@pytest.fixture
def run(monkeypatch):
    """Polls the probes side by side to their verdicts, and returns the first."""
    clock = VirtualTime()

    async def poll(probes):
        engine_clock, budget = Clock(clock.time), ExtraPollBudget()
        watches = [begin(each.definition, time.time(), Mask()) for each in probes]
        pollers = [
            Poller(
                probe, copy_with(watch, created_at=watch.created_at - probe.age), engine_clock, budget, probe.position
            )
            for probe, watch in zip(probes, watches, strict=True)
        ]
        await asyncio.gather(*(poller.run(probe) for poller, probe in zip(pollers, probes, strict=True)))
        assert not (budget.young or budget.young_by_host or budget.prompted)

    def run(*probes):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", clock.time)
            patch.setattr(time, "monotonic", clock.monotonic)
            clock.run(poll(probes))
        return probes[0]

    yield run
    clock.loop.close()


def test_the_interval_is_about_a_fiftieth_of_the_age_between_a_tenth_of_a_second_and_the_default(run):
    probe = run(Scripted(http=LOCAL, timeout=400))
    assert 0.1 <= min(probe.gaps(0, 399)) <= max(probe.gaps(0, 5)) <= 0.11
    assert all(0.8 <= gap <= 1.3 for gap in probe.gaps(50, 55))
    assert set(probe.gaps(250, 399)) == {5}
    assert all(any(abs(at - beat) < 0.01 for at in probe.polls) for beat in range(0, 400, 5))
    assert probe.watch.polls == len(probe.polls) == probe.watch.memory.extra_polls + 81


def test_a_watch_that_a_new_runner_takes_up_keeps_its_age(run):
    assert set(run(Scripted(http=LOCAL, age=3600)).gaps()) == {5}


@pytest.mark.parametrize(
    "keys",
    [
        {"http": LOCAL, "every": 5},
        {"http": LOCAL, "max_polls": 99},
        {"http": LOCAL, "preset": {"max_polls": 99}},
        {"file": "state.json", "every": 5},
    ],
)
def test_a_watch_whose_pace_was_chosen_gets_no_extra_polls(run, keys):
    assert set(run(Scripted(events=[1, 2, 7], **keys)).gaps()) == {5}


def test_many_watches_that_began_one_by_one_come_to_be_polled_together(run):
    probes = [Scripted(file="state.json", every=1, position=number * 10) for number in range(50)]
    run(*probes)
    assert len({probe.polls[0] for probe in probes}) >= 10
    assert len({round(probe.polls[5] % 1, 2) for probe in probes}) == 2
    assert all(0.75 <= gap <= 1.25 for probe in probes for gap in probe.gaps())


def test_a_file_that_must_be_the_same_on_two_polls_gets_none():
    assert pace_of(Scripted(file="state.yaml", parse="yaml").definition) is None


@pytest.mark.parametrize("member", [{"file": "a"}, {"tool": "kubernetes.pod", "args": {"name": "web"}}])
@pytest.mark.parametrize("every", [{}, {"every": 7}])
def test_an_every_beside_the_steps_is_each_steps_choice_too(watchtui_home, member, every):
    home, keys = Home(str(watchtui_home), str(watchtui_home)), {"steps": [member], "timeout": 9, **every}
    [group] = admit([Request(keys)], home, Config(), Environment("/", {}), origin="cli").watches
    assert (pace_of(group.members[0].definition) is None) == bool(every)


def test_a_preset_keeps_its_pace_but_takes_events(run):
    assert run(Scripted(tool="kubernetes.pod", preset={"every": 5}, events=[7])).polls[:5] == [0, 5, 7, 10, 15]


@pytest.mark.parametrize(
    "target",
    [
        {"http": REMOTE},
        {"http": "http://127.0.0.1.example.com/"},
        {"http": "http://localhost@shop.example.com/"},
        {"http": "http://{env.HOST}/"},
        {"http": {"url": LOCAL, "method": "POST"}},
        {"command": "curl shop.example.com"},
        {"postgres": "postgres://db/shop"},
        {"postgres": "dbname=shop"},
        {"mysql": {"url": "mysql://localhost/shop", "query": "select 1"}},
        {"redis": "{env.REDIS_URL}"},
        {"dns": "localhost"},
        {"tls": "shop.example.com"},
        {"grpc": "shop:50051"},
    ],
)
@pytest.mark.parametrize("says", [BUSY, DOWN])
def test_what_may_be_another_machine_is_asked_once_a_second_at_most(run, target, says):
    gaps = run(Scripted(says, **target)).gaps()
    assert 0.999 <= min(gaps) < 2


@pytest.mark.parametrize(
    "target",
    [
        {"http": "http://localhost:3000"},
        {"http": "http://[::1]:3000/"},
        {"http": {"url": "http://docker/info", "socket": "/run/docker.sock"}},
        {"tcp": "127.0.0.1:5432"},
        {"postgres": "postgres://localhost/shop"},
        {"postgres": "host=/run/postgresql dbname=shop"},
        {"file": "state.json"},
    ],
)
def test_this_machine_is_asked_ten_times_a_second_at_first(run, target):
    assert max(run(Scripted(DOWN, **target)).gaps(0, 4)) < 0.13


def test_a_refused_connection_is_tried_often_until_the_server_answers(run):
    probe = run(Scripted(lambda at: REFUSED if at < 2 else DOWN, http=REMOTE))
    assert max(probe.gaps(0, 2)) < 0.11
    assert min(probe.gaps(2)) >= 0.999


@pytest.mark.parametrize("says", [Reading.failed(Cause.THROTTLED, "HTTP 429"), Reading("{}", has_quota=True)])
def test_one_sign_of_a_rate_limit_ends_the_extra_polls(run, says):
    probe = run(Scripted(lambda at: says if at == 0 else BUSY, http=LOCAL, events=[7]))
    assert set(probe.gaps()) == {5}


def test_no_extra_poll_comes_within_a_retry_after(run):
    told = Reading(failure=Failure(Cause.DOWN, "HTTP 503"), retry_after=7)
    assert run(Scripted(lambda at: told if at == 0 else BUSY, http=LOCAL, events=[1])).polls[:2] == [0, 7]


def test_a_refused_login_is_not_tried_more_often(run):
    probe = run(Scripted(lambda at: BUSY if at == 0 else DENIED, http=LOCAL))
    assert set(probe.gaps(5)) == {5}


def test_a_slow_poll_is_made_less_often(run):
    assert min(run(Scripted(http=LOCAL, takes=0.5)).gaps(5)) >= 2


@pytest.mark.parametrize("size", [3, 12, 100, 500])
def test_a_fleet_shares_one_bound_on_its_extra_polls(run, size):
    fleet = [Scripted(http=f"{LOCAL}{number}", timeout=10) for number in range(size)]
    run(*fleet)
    extra = sum(each.watch.memory.extra_polls for each in fleet)
    assert extra <= POLLS_PER_SECOND * 10
    assert extra > 0 or size == 500


def test_watches_on_one_server_share_its_extra_poll_a_second(run):
    fleet = [Scripted(http=f"{REMOTE}{number}") for number in range(2)]
    apart = Scripted(http="https://other.example.com/")
    run(*fleet, apart)
    assert min(gap for each in fleet for gap in each.gaps()) >= 2 > min(apart.gaps())


def test_an_event_brings_a_poll_at_once_and_leaves_the_regular_ones_where_they_are(run):
    probe = run(Scripted(file="a", age=3600, events=[0.3, 0.3, 2.5]))
    assert probe.polls[:6] == [0, 0.3, 1, 2, 2.5, 3]


def test_a_few_changes_in_quick_succession_each_get_their_poll(run):
    changes = [1, 1.25, 1.5, 1.75, 2, 2.25]
    assert run(Scripted(tool="kubernetes.pod", preset={"every": 5}, events=changes)).polls[:8] == [0, *changes, 5]


def test_an_event_during_a_poll_brings_another(run):
    probe = run(Scripted(file="a", age=3600, takes=0.05, events=[1.02]))
    assert probe.polls[:4] == [0, 1, 1.05, 2]


@pytest.mark.parametrize("size", [1, 50])
def test_floods_of_events_are_bounded_for_each_watch_and_for_all(run, size):
    fleet = [Scripted(file="a", age=3600, timeout=10, events=[n / 50 for n in range(500)]) for _ in range(size)]
    run(*fleet)
    extra = sum(each.watch.memory.extra_polls for each in fleet)
    assert 50 < extra <= min(10 * size, POLLS_PER_SECOND) * 10 * 1.1 + max(EVENT_BURST, size)


def test_an_extra_poll_can_hold_or_fail(run):
    held = Scripted(lambda at: DONE if at > 1 else BUSY, http=LOCAL)
    failed = Scripted(lambda at: Reading('{"broken": true}') if at > 1 else BUSY, http=LOCAL, fail_when="broken")
    run(held, failed)
    assert (held.watch.state, held.watch.already, failed.watch.state) == (State.DONE, False, State.FAILED)
    assert max(held.polls[-1], failed.polls[-1]) < 1.2


def test_only_regular_polls_count_as_errors_in_a_row(run):
    probe = run(Scripted(DOWN, http=LOCAL, max_errors=3))
    assert (probe.polls[-1], probe.watch.detail) == (10, "HTTP 503, on 3 polls in a row")


def test_a_good_extra_poll_breaks_a_run_of_errors(run):
    probe = run(Scripted(lambda at: BUSY if 7 < at < 8 else DOWN, http=LOCAL, max_errors=3, timeout=30))
    assert (probe.polls[-1], probe.watch.reason) == (20, Reason.UNREADABLE)


def test_only_regular_polls_count_towards_oscillation(run):
    def flapping(period):
        return lambda at: Reading(f'{{"state": "{"up" if (at + 0.01) // period % 2 else "down"}"}}')

    fast, slow = (Scripted(flapping(period), http=LOCAL, timeout=39) for period in (0.1, 5))
    run(fast, slow)
    assert (fast.watch.reason, slow.watch.reason, slow.polls[-1]) == (Reason.DEADLINE, Reason.OSCILLATION, 25)


def test_a_denial_blocks_only_if_a_regular_poll_sees_it(run):
    passing = Scripted(lambda at: REFUSED if at < 1 else DENIED if at < 2 else DONE, http=LOCAL)
    lasting = Scripted(lambda at: REFUSED if at < 1 else DENIED, http=LOCAL)
    run(passing, lasting)
    assert (passing.watch.state, lasting.watch.state, lasting.polls[-1]) == (State.DONE, State.ERRORED, 5)


def test_a_job_is_read_on_events_whatever_its_pace_and_they_dont_use_up_max_polls(run):
    probe = run(Scripted(RUNNING, exec=["make"], every=5, max_polls=3, events=[1, 2, 3]))
    assert (probe.polls, probe.watch.polls, probe.watch.reason) == ([0, 1, 2, 3, 5, 10], 3, Reason.MAX_POLLS)


def test_a_failing_stream_is_started_again_only_at_its_pace_and_each_failure_counts(run):
    state = CommandState(RunState.RUNNING, restarts=True, unproven=True, has_ended=True)
    ended = Reading(lines=[], failure=Failure(Cause.DOWN, "exit code 1"), command=state)
    started = Reading(lines=[], command=CommandState(RunState.RUNNING, unproven=True))
    events = [second + 0.5 for second in range(20)]
    probe = run(Scripted(lambda at: ended if at % 5 else started, stream=["x"], every=5, max_errors=3, events=events))
    assert (probe.polls, probe.watch.reason) == ([0, 0.5, 5, 5.5, 10, 10.5], Reason.UNREADABLE)
