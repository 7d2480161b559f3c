"""Where a watch or a group stands, in the words that lists, receipts, reports and `wait` share."""

from typing import Protocol

from watchtui._core.membership import Role, Rollback
from watchtui._core.phases import FOLLOWED, Phase, ShownPhase
from watchtui._core.verdicts.groups.wording import PATH_SEPARATOR, below
from watchtui._core.watch import Reason, State, Watch


class Standing(Protocol):
    """A watch, or a list's summary of one."""

    @property
    def state(self) -> State: ...
    @property
    def reason(self) -> Reason | None: ...
    @property
    def phase(self) -> Phase: ...
    @property
    def role(self) -> Role: ...
    @property
    def skipped(self) -> bool: ...
    @property
    def shown_phase(self) -> ShownPhase | None: ...


def state_word(watch: Standing) -> str:
    """Its state, or the more exact word if there is one."""
    if watch.shown_phase not in (None, ShownPhase.POLLING):
        return str(watch.shown_phase)
    if watch.skipped:
        return "skipped"
    if watch.reason is Reason.NOT_RUN:
        return "not run"
    return "not needed" if watch.role.unwinds and watch.phase is Phase.UNREACHED else watch.state.value


def latest(watch: Watch) -> str:
    """The cause of its verdict, or else what it sees now."""
    if (step := current_step(watch)) and watch.policy:
        return latest(step) if watch.policy.wraps else watch.sees + (f" ({now})" if (now := latest(step)) else "")
    stalled = "stalled: " if watch.active and watch.memory.stalled_at else ""
    return watch.detail or stalled + (watch.error or watch.progress or watch.sees)


def current_step(group: Watch) -> Watch | None:
    """Of a group whose members run one after the other, or that only wraps one watch."""
    if group.phase is not Phase.RUNNING or not group.members or not group.policy:
        return None
    return group.members[group.schedule.current] if group.policy.in_order or group.policy.wraps else None


def latest_with_names(watch: Watch) -> str:
    """For a row that stands alone. It leads with what needs a person, and names the first member in a fleet's way."""
    if question := next((each for each in below(watch) if each.watch.phase is Phase.ASKING), None):
        return PATH_SEPARATOR.join([*question.path[:-1], question.watch.sees])
    if not watch.active:
        jobs = [each for each in watch.walk() if each.is_job and each.phase in FOLLOWED]
        running = "" if not jobs else "server up; " if jobs[0].phase is Phase.SERVING else "JOB STILL RUNS; "
        return (
            running
            + ("rolled back; " if watch.rollback is Rollback.DONE else "")
            + latest(watch).replace("; rolled back", "")
        )
    group = watch
    while step := current_step(group):
        group = step
    out = [each for each in group.steps if each.went_badly] + [
        each for each in group.steps if each.active and each.begun
    ]
    if not out or group.unwinding:
        return latest(watch)
    others = f" (and {len(out) - 1} more)" if len(out) > 1 else ""
    return f"{latest(watch)}; {out[0].name}{others}: {latest(out[0])}"
