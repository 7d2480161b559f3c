"""From a watch to its `Result`, or to the error that is raised for it."""

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from watchtui._api.results import NotHeld, Result, error_for
from watchtui._core.reports.last_lines import last_lines
from watchtui._core.reports.record import record
from watchtui._core.text.values import dump_json
from watchtui._core.watch import Reason, State, Watch


def result_of(watch: Watch, values: Mapping[int | None, object] | None = None) -> Result:
    """`values` are given for a watch that is not stored: what each `call` last returned, by the id of its watch."""
    return _result(watch, record(watch, ids=values is None), values or {})


def _result(watch: Watch, fields: dict[str, Any], values: Mapping[int | None, object]) -> Result:
    if watch.is_group:
        shown = (member for member in watch.members if member.is_shown)
        fields["members"] = [_result(*pair, values) for pair in zip(shown, fields["members"], strict=True)]
    if not isinstance(fields["last"], dict) or fields["last"].keys() != {"_raw"}:
        # Readings have exact decimals, where a program expects what `json.loads` gives.
        fields["last"] = json.loads(dump_json(fields["last"]), parse_int=_whole_number)
    own = [values[each.id] for each in watch.walk() if each.id in values]
    return Result(**fields, value=own[0] if len(own) == 1 else None)


def _whole_number(digits: str) -> int:
    return int(digits) if len(digits) < 100 else int(Decimal(digits))


def error_of(watch: Watch, result: Result) -> NotHeld | None:
    """None if it held. The last lines of what went badly are its notes, which a traceback shows below the text."""
    if watch.state is State.DONE:
        return None
    error = error_for(result, _ended_at_bound(watch), watch.message or watch.name)
    for paragraph in last_lines(watch):
        error.add_note(paragraph)
    return error


def _ended_at_bound(watch: Watch) -> bool:
    if watch.state is State.TIMED_OUT or (watch.deadline and (watch.ended_at or 0) >= watch.deadline):
        return True
    if watch.reason is Reason.UNREADABLE and watch.polls == watch.max_polls:
        return True
    return any(_ended_at_bound(member) for member in watch.members if member.reason is watch.reason is not None)
