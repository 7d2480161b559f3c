"""Saying how a watch went, in a form that a test can compare."""

from tests.support.waiting import eventually


def ending(result):
    """The exit code, state and reason of a `wait --json`."""
    return result.code, result.record["state"], result.record["reason"]


DONE = (0, "done", None)
FAILED = (1, "failed", "fail-condition")
OUT_OF_POLLS = (124, "timed_out", "max-polls")
UNREADABLE = (3, "errored", "unreadable")


def verdict_of(program, watch_id):
    """Wait for a stored watch, and return its `ending`."""
    return ending(program.run("wait", "--id", watch_id, "--json"))


def still_waiting(program, watch_id):
    """Assert that a stored watch reads its target as it is now and stays active. Returns its record."""
    # The next poll may have begun before now.
    enough = program.show(watch_id)["polls"] + 2

    def probe():
        record = program.show(watch_id)
        # A real server garbles the odd reply, which the next poll makes good.
        has_read = record["polls"] >= enough and record["error"] is None
        return record if has_read or record["state"] != "active" else None

    record = eventually(probe, 60)
    assert record["state"] == "active", record
    return record
