"""The rules that only a job or a stream has. `end_rules.py` says where in the order they stand."""

from dataclasses import replace

from watchtui._core.definitions.model import Definition, Stage
from watchtui._core.poll_state import LinesPassed, Memory
from watchtui._core.reading import Reading, RunState
from watchtui._core.text.durations import spell_duration
from watchtui._core.verdicts import log_lines
from watchtui._core.verdicts.judgement import Judgement, Outcome
from watchtui._core.watch import Reason, Watch

# The reason (None for success) and the cause in words.
End = tuple[Reason | None, str]


_WAITS_FOR_END = (
    "the condition has been met, and the job must still exit with code 0; "
    "for a command that stays up, use serve in place of exec"
)
_DROPPED = "some of its output was dropped before it could be judged"


def restarted(memory: Memory, reading: Reading) -> Memory:
    """A stream that is started again may repeat its lines, so stages and `count` begin again."""
    if not (reading.command and reading.command.restarts):
        return memory
    return replace(memory, stage=0, holding_since=None, lines_passed=LinesPassed())


def with_errors_kept(before: Memory, after: Memory, reading: Reading) -> Memory:
    """A stream that fails at each start prints a line in between, which must not pass for a recovery."""
    if reading.failure or not (reading.command and reading.command.unproven):
        return after
    return replace(after, errors=before.errors, errors_since=before.errors_since)


def no_exit_status(reading: Reading) -> End | None:
    state = reading.command and reading.command.state
    if state is RunState.NEVER_STARTED:
        return Reason.NOT_RUN, "the job's supervisor left without starting it"
    if state is RunState.LOST:
        problem = "the job has gone, and its exit status was lost, as in a reboot or when its supervisor is killed"
        return Reason.DISAPPEARED, f"outcome unknown: {problem}; it is not run again"
    return None


def command_end(
    definition: Definition, watch: Watch, reading: Reading, found: Judgement, decided: End | None
) -> End | None:
    """The end of a job or a stream, given what its conditions have `decided`."""
    if not (command := reading.command):
        return decided
    dropped, exited = command.dropped and definition.decides_on_content, command.state is RunState.EXITED
    stage, stable_since = definition.stages[found.stage], found.holding_since
    by_lines = log_lines.counts_lines(definition, stage)
    # The poll that finds the job ended may come long after it did.
    cut_short = exited and by_lines and stable_since and stage.stable_for > max(command.ended_at - stable_since, 0)
    if _waits_for_end(definition, reading, found):
        return None
    ended_badly = exited and reading.facts["exit_code"] != 0 and not _names_a_job_fact(definition)
    if found.outcome is Outcome.HOLDS and not cut_short and not ended_badly:
        cause = decided[1] if decided and (by_lines or not reading.summary) else reading.summary or ""
        return (Reason.AMBIGUOUS, f"{cause}, but {_DROPPED}") if dropped else (None, cause)
    if found.outcome in (Outcome.FAILS, Outcome.AMBIGUOUS) and not (exited and found.outcome is Outcome.FAILS):
        return decided
    # A fact such as the exit code stays true, so `stable_for` can still be waited out.
    if not exited or (found.outcome is None and stable_since is not None and not by_lines and not ended_badly):
        return None
    cause = reading.summary or ""
    if cut_short:
        cause += f" before {spell_duration(stage.stable_for)} had passed"
    elif found.outcome is None and (stage.until.names != {"exec.exit_code"} or not reading.facts["exit_code"]):
        cause += f" before {_awaited(stage)}"
    last = next((line.strip() for _, line in reversed(watch.explanation.tail) if line.strip()), None)
    return Reason.FAIL_CONDITION, cause + (f": {last}" if last else "") + (f"; {_DROPPED}" if dropped else "")


def why_still_waiting(definition: Definition, reading: Reading, found: Judgement) -> str | None:
    """The reason for waiting, if all that a job lacks is its end."""
    is_running = reading.command and reading.command.state is RunState.RUNNING
    return _WAITS_FOR_END if is_running and _waits_for_end(definition, reading, found) else None


def _waits_for_end(definition: Definition, reading: Reading, found: Judgement) -> bool:
    """A job's line is not enough, since it may yet fail. A server's is, unless it is known to have exited since."""
    state = reading.command and reading.command.state
    undecided = state is RunState.ENDING or (state is RunState.RUNNING and definition.kind == "exec")
    return undecided and found.outcome is Outcome.HOLDS and not _names_a_job_fact(definition)


def _names_a_job_fact(definition: Definition) -> bool:
    return any(name.startswith("exec.") for name in definition.stages[-1].until.names)


def _awaited(stage: Stage) -> str:
    if stage.name:
        return f'stage "{stage.name}" had passed'
    if stage.is_search and (search := next(iter(stage.until.searches), None)):
        return f"it printed {search.sought}" + f" {stage.count} times" * (stage.count > 1)
    return f"{stage.until.source} was true"
