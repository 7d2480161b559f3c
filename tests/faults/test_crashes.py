import pytest

from tests.faults.accounts import MUST_BE_ZERO
from tests.faults.crashes import crash
from tests.faults.release_traces import BREACHES, judge


def test_killing_runners_and_dashboards_loses_and_doubles_nothing():
    counts = crash(rounds=6, per_phase=2)
    assert {name: counts[name] for name in MUST_BE_ZERO} == dict.fromkeys(MUST_BE_ZERO, 0)
    seen = ("verdicts", "releases", "kills of runners", "kills of dashboards", "runners that came back by themselves")
    assert all(counts[name] for name in seen), counts


def held(*jobs):
    return [line for job in jobs for line in (f"begin {job} 7", f"held {job}")]


CANARY = ["run add", *held("banner", "backup", "migrate", "web1")]
UNDONE = [*CANARY, *held("undo-web1", "undo-migrate")]
BAD_TRACES = {
    "steps run twice": [*CANARY, *held("web1")],
    "steps out of order": ["run add", *held("banner", "migrate")],
    "hosts beyond parallel": [*CANARY, "approve", "begin web2 7", "begin web3 7", "begin web4 7"],
    "hosts past an open question": [*CANARY, *held("web2")],
    "undos of a step that is not done": [*CANARY, *held("undo-web2")],
    "undos out of order": [*CANARY, *held("undo-migrate")],
    "undos without the banner": [*CANARY, *held("banner-off", "undo-web1")],
    "wrong values": [*CANARY, *held("undo-web1"), "begin undo-migrate 8"],
    "cleanups left out": [*UNDONE, "ended failed done"],
    "releases done on undone work": [*UNDONE, *held("banner-off"), "ended done None"],
    "rollbacks done with work left": [*CANARY, *held("banner-off"), "ended failed done"],
    "releases stranded": CANARY,
}


@pytest.mark.parametrize("breach", BREACHES)
def test_a_breach_in_a_trace_is_counted(breach):
    assert judge(BAD_TRACES[breach])[breach] == 1
