from tests.faults.accounts import MUST_BE_ZERO
from tests.faults.crashes import crash


def test_killing_runners_and_dashboards_loses_and_doubles_nothing():
    counts = crash(rounds=6, per_phase=3)
    assert {name: counts[name] for name in MUST_BE_ZERO} == dict.fromkeys(MUST_BE_ZERO, 0)
    assert counts["verdicts"] and counts["kills of runners"] and counts["kills of dashboards"], counts
