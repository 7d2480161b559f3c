"""How long a target has been quiet, for `quiet()` and `stall_after`."""

from dataclasses import replace

from watchtui._core.definitions.model import Definition
from watchtui._core.poll_state import Memory
from watchtui._core.reading import CommandState, Reading, RunState
from watchtui._core.text.values import digest
from watchtui._core.verdicts.poll import Poll
from watchtui._core.verdicts.scopes import scopes_of
from watchtui._core.watch import copy_with


def with_quiet(
    definition: Definition, memory: Memory, poll: Poll, reading: Reading, now: float
) -> tuple[Memory, Reading]:
    """The memory with this reading's signs of life, and the reading with its `quiet`."""
    command = reading.command
    activity = _activity(definition, memory, reading)
    # A log's time may be by another machine's clock, so it only shows that something was printed.
    printed_at = command and (reading.printed_at or command.printed_at)
    # `active_at` is None after a gap in which nobody looked. Only a command's own record says what happened in it.
    if poll.interrupted:  # the target may have been frozen too
        active_at = now
    elif printed_at:
        active_at = min(max(printed_at, memory.active_at or 0), now)
    else:
        active_at = min(memory.active_at or now, now) if activity == memory.activity else now
    work_done = memory.work_done if not command or command.work_done is None else command.work_done
    worked = memory.work_done is not None and work_done != memory.work_done
    worked_at = now if worked else memory.worked_at
    stalled_at = None if worked or activity != memory.activity else memory.stalled_at
    is_over = command is not None and command.state is not RunState.RUNNING
    lifeless = now - max(active_at, worked_at or 0)
    if definition.stall_after and lifeless >= definition.stall_after and not (stalled_at or reading.more or is_over):
        stalled_at = now
    memory = copy_with(
        memory, activity=activity, active_at=active_at, work_done=work_done, worked_at=worked_at, stalled_at=stalled_at
    )
    if reading.more or "quiet" not in definition.names:
        return memory, reading
    return memory, replace(reading, quiet=round(max(_end_of_quiet(command, now) - active_at, 0), 3))


def _end_of_quiet(command: CommandState | None, now: float) -> float:
    """A job that has ended is not quiet, however late that is found."""
    return min(command.ended_at, now) if command and command.state is RunState.EXITED and command.ended_at else now


def _activity(definition: Definition, memory: Memory, reading: Reading) -> str:
    """A digest that changes when the target prints, or when the values that `until` reads do."""
    if printed_at := reading.printed_at or (reading.command and reading.command.printed_at):
        return digest([repr(printed_at), reading.facts.get("lines")])
    if definition.by_line:  # the count includes the lines that were skipped, and the last line may be unfinished
        last = list(reading.lines[-1]) if reading.lines else None
        return digest([reading.failure is None, reading.facts.get("lines"), last])
    _, scope = next(scopes_of(definition, memory, reading, {}))
    values = [value for stage in definition.stages for value in stage.until.values_read(scope)]
    # A file that grows is alive, though it is no nearer to being ready.
    writes = None if definition.decides_on_content else reading.fingerprint
    return digest([reading.failure is None, values or scope.text, writes])
