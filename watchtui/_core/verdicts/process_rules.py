"""The rule that only a process has: once it has ended, its exit code can't change."""

from watchtui._core.definitions.model import Definition
from watchtui._core.reading import Reading
from watchtui._core.verdicts.judgement import Judgement
from watchtui._core.watch import Reason


def ended_badly(definition: Definition, reading: Reading, found: Judgement) -> tuple[Reason, str] | None:
    """The process has exited, and with another code than `until` waits for."""
    if definition.kind != "process" or "exit_code" not in reading.facts or found.holding_since is not None:
        return None
    if "process.exit_code" not in definition.stages[found.stage].until.names:
        return None
    return Reason.FAIL_CONDITION, reading.summary or ""
