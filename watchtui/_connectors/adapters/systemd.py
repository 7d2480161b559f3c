"""The result of a unit that systemd has unloaded.

systemd forgets an inactive unit that nothing refers to. `systemctl show` then loads it afresh and prints the defaults,
inactive and success, whether its run succeeded, was skipped, or failed and was collected. Only the journal knows which.
"""

import asyncio
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from watchtui._connectors.adapters.base import Adapter
from watchtui._core.reading import Cause, Cursor, Failure, Reading
from watchtui._core.text.values import poll_of
from watchtui._targets.target import Context

# MESSAGE_IDs, as listed in systemd.catalog.
_UNIT_SUCCEEDED = "7ad2d189f7e94e70a38c781354912448"
_UNIT_SKIPPED = "0e4284a0caca4bfc81c0bb6786972673"
_UNIT_FAILED = "d9b373ed55a64feb8242e02dbe79a49c"
_START_FINISHED = "39f53479d3a045ac8e11786248231fbf"
_START_FAILED = "be02cf6855d2428ba40df7e9d022f03d"
# A start that was skipped is logged as finished, and differs only in its words.
_SKIPPED = re.compile(r"being skipped\.$|was skipped because|skipped, unmet condition")
_INVOCATION = re.compile(r"[0-9a-f]+")
_SIGTERM = "15"
# The seconds that journald is given to write the end of a run.
_JOURNAL_LAG = 1
_NO_RESULT = (
    "the unit has ended and was unloaded, and the journal shows no result for that run; "
    "join the group systemd-journal, or set RemainAfterExit=yes in the unit"
)


class UnloadedUnit(Adapter):
    """Remembers the run that it saw, and takes that run's result from the journal once the unit has been unloaded."""

    def __init__(self) -> None:
        self._seen: Cursor | None = None
        self._waited_for: str | None = None

    async def adapt(self, reading: Reading, context: Context) -> Reading:
        unit = dict(line.split("=", 1) for line in (reading.text or "").splitlines() if "=" in line)
        if reason := self.goal.left_over(_end_of_run(unit)):
            reading = replace(reading, text=_as_text({**unit, "LeftOver": reason}))
        state, invocation = unit.get("ActiveState"), unit.get("InvocationID", "")
        seen = self._seen or context.cursor or {}
        if state is None or (state == "inactive" and "invocation" not in seen):
            return reading
        if state != "inactive" or invocation:
            # A watch outlasts a failed unit only if another start is queued, and that will have a new id.
            run = {"invocation": "" if state == "failed" else invocation, "oneshot": unit.get("Type") == "oneshot"}
            return self._remembering(run, reading)
        if unit.get("Job", "").strip("0"):
            return reading
        vanished = unit.get("LoadState") == "not-found"
        ending = await self._recorded_ending(seen["invocation"], context)
        if ending is None:
            return reading if vanished or not seen["oneshot"] else self._without_result(unit, reading)
        unit |= {"LoadState": "loaded", "InvocationID": seen["invocation"], **ending}
        if seen["oneshot"]:
            unit["Type"] = "oneshot"
        reading = replace(reading, text=_as_text(unit))
        # A transient unit's result is given once. After that it is missing, for a watch that awaits its removal.
        return self._remembering({"reported": True}, reading) if vanished else reading

    async def _recorded_ending(self, invocation: str, context: Context) -> dict[str, str] | None:
        ending = _ending(await _records(invocation, context))
        if ending is None and invocation and invocation != self._waited_for:
            self._waited_for = invocation
            await asyncio.sleep(_JOURNAL_LAG)
            ending = _ending(await _records(invocation, context))
        return ending

    def _without_result(self, unit: Mapping[str, str], reading: Reading) -> Reading:
        """A watch's own condition may just wait for the end, which has been seen."""
        if self.goal.uses_preset or re.search(r"(?i)result|status", self.goal.until):
            return replace(reading, text=None, summary=None, failure=Failure(Cause.UNKNOWABLE, _NO_RESULT))
        known = {key: value for key, value in unit.items() if key not in ("Result", "ExecMainStatus")}
        return replace(reading, text=_as_text(known))

    def _remembering(self, run: Cursor, reading: Reading) -> Reading:
        moved, self._seen = run != self._seen, run
        return replace(reading, cursor=run) if moved else reading


async def _records(invocation: str, context: Context) -> list[Mapping[str, Any]]:
    """What the system's or the user's service manager logged about one run. The run's own output has other fields."""
    from watchtui._targets.command import read_command

    if not _INVOCATION.fullmatch(invocation):
        return []
    matches = (f"INVOCATION_ID={invocation}", "+", f"USER_INVOCATION_ID={invocation}")
    argv = ("journalctl", "--quiet", "--no-pager", "--output=json", *matches)
    journal = await read_command(argv, {0}, replace(context, encoding=None))
    return [record for record in map(poll_of, (journal.text or "").split("\n")) if isinstance(record, Mapping)]


def _ending(records: Sequence[Mapping[str, Any]]) -> dict[str, str] | None:
    """The properties that the unit would have if it were still loaded, or None if the records don't tell."""
    by_id = {str(record.get("MESSAGE_ID")): record for record in records}
    cancelled = any(record.get("JOB_RESULT") == "canceled" for record in records)
    if _UNIT_FAILED in by_id or (_START_FAILED in by_id and not cancelled):
        result = by_id.get(_UNIT_FAILED, {}).get("UNIT_RESULT", "failed")
        return {"ActiveState": "failed", "SubState": "failed", "Result": str(result)}
    if _UNIT_SKIPPED in by_id or _SKIPPED.search(str(by_id.get(_START_FINISHED, {}).get("MESSAGE"))):
        return {"Result": "exec-condition"}
    if _START_FINISHED in by_id and not cancelled:
        return {"Result": "success"}
    if cancelled or any(record.get("JOB_TYPE") == "stop" for record in records):
        return {"ExecMainStatus": _SIGTERM}
    return {"Result": "success"} if _UNIT_SUCCEEDED in by_id else None


def _end_of_run(unit: Mapping[str, str]) -> float | None:
    """When a unit that has failed, or a oneshot that remains active, came to that state."""
    state, microseconds = unit.get("ActiveState"), unit.get("StateChangeTimestampMonotonic", "")
    has_ended = state == "failed" or (state == "active" and unit.get("Type") == "oneshot")
    if not (has_ended and microseconds.isdecimal() and int(microseconds)):
        return None
    return time.time() - time.monotonic() + int(microseconds) / 1e6


def _as_text(unit: Mapping[str, str]) -> str:
    return "".join(f"{key}={value}\n" for key, value in unit.items())
