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
        return record if record["state"] != "active" or record["polls"] >= enough else None

    record = eventually(probe, 60)
    assert (record["state"], record["error"]) == ("active", None), record
    return record
