"""A watch's record as an assistant may see it: with nothing that a job or a stream has printed."""

from dataclasses import replace
from typing import Any

from watchtui._core.poll_state import Explanation
from watchtui._core.reports.record import record
from watchtui._core.verdicts.messages import headline
from watchtui._core.watch import State, Watch

_PRIVATE_KINDS = ("exec", "serve", "stream")


def assistant_record(watch: Watch) -> dict[str, object]:
    return record(_without_output(watch))


def listed_record(watch: Watch) -> dict[str, object]:
    """A reading can be 64 KB, and a list of them would crowd out the conversation."""
    return _without_last(assistant_record(watch))


def _without_last(full: dict[str, Any]) -> dict[str, object]:
    members = full["members"] and [_without_last(member) for member in full["members"]]
    return {key: value for key, value in full.items() if key != "last"} | {"members": members}


def _without_output(watch: Watch) -> Watch:
    """Any text made from a reading may quote a line, and a group's detail quotes its members'."""
    if not any(each.kind in _PRIVATE_KINDS for each in watch.walk()):
        return watch
    detail = None if watch.active else _plain_detail(watch)
    return replace(
        watch,
        members=tuple(map(_without_output, watch.members)),
        last=None,
        error=watch.error and "the command can't be read",
        progress=watch.progress if watch.is_group else None,
        explanation=Explanation(),
        detail=detail,
        message=detail and f"{watch.name}: {detail}",
    )


def _plain_detail(watch: Watch) -> str:
    if watch.state in (State.DONE, State.CANCELLED):
        return headline(watch)
    return f"{headline(watch)}; the user can see why with `watchtui show {watch.id}`"
