"""Styles for parts of a line, by meaning. Each is a variable of the theme."""

from watchtui._core.watch import State

QUIET = "$foreground-muted"
GOOD = "$text-success"
BAD = "$text-error"
WARNING = "$text-warning"
BUSY = "$text-primary"
KEY = "bold $text-accent"

OF_STATE = {
    State.ACTIVE: BUSY,
    State.DONE: GOOD,
    State.FAILED: BAD,
    State.TIMED_OUT: WARNING,
    State.ERRORED: BAD,
    State.CANCELLED: QUIET,
}
# By `Summary.status`.
OF_STATUS = {
    **{state.value: tone for state, tone in OF_STATE.items()},
    "paused": WARNING,
    "approval": f"bold {WARNING}",
    "unwinding": WARNING,
    "not needed": QUIET,
    "queued": QUIET,
    "skipped": QUIET,
    "not run": QUIET,
}
