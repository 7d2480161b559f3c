"""The preset against a real Prometheus, where the job "self" is up and the job "down" is not."""

import pytest

from tests.support.outcomes import DONE, OUT_OF_POLLS, UNREADABLE, ending


@pytest.fixture
def ask(program, prometheus):
    program.config(connectors={"prometheus": {"base_url": prometheus.url}})
    return lambda query: program.wait(tool="prometheus.query", args={"query": query}, every=0.1, max_polls=2)


@pytest.mark.parametrize("query", ['up{job="self"}', "count(up) == bool 2", "up + 1", "scalar(max(up))"])
def test_a_query_holds_when_no_sample_is_zero(ask, query):
    assert ending(ask(query)) == DONE


@pytest.mark.parametrize(
    "query",
    ['up{job="down"}', "up", "up > 1", "no_such_metric", "vector(0) / 0", "-vector(0)", "scalar(min(up))"],
)
def test_a_query_with_a_zero_a_nan_or_no_sample_does_not_hold(ask, query):
    assert ending(ask(query)) == OUT_OF_POLLS


def test_a_query_that_does_not_parse_is_unreadable(ask):
    result = ask("up{")
    assert ending(result) == UNREADABLE
    assert "400" in result.record["error"]
