"""Summing up the check runs and statuses of a commit on GitHub."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from time import monotonic
from typing import Any, NamedTuple

from watchtui._connectors.adapters.base import Adapter, values_by_line
from watchtui._core.errors import Refusal
from watchtui._core.reading import Cause, Failure, Reading
from watchtui._core.text.durations import parse_duration
from watchtui._core.text.templates import follow
from watchtui._core.text.values import dump_json, poll_of, spell
from watchtui._targets.target import Context

_FAILURES = ("failure", "error", "timed_out", "startup_failure", "cancelled", "stale")
_NOT_RUN = ("skipped", "neutral")
_NEEDS_A_PERSON = ("action_required", "waiting")
_NAMES_SHOWN = 5
_CONFLICT = "it has conflicts, so its pull_request workflows don't run; mend those, or name the checks in require"

_Item = Mapping[str, Any]


class _Check(NamedTuple):
    """A check run, a status, or a workflow that its check runs don't account for."""

    name: str
    # Its conclusion once it has one, and until then its status.
    result: str
    id: str


class CommitChecks(Adapter):
    """Replaces the replies by one list of checks, and the `state` of them all.

    The settling time is kept here and not in the preset's condition, so that an assistant's `done_match` gets it too.
    """

    def __init__(self) -> None:
        self._last_seen: object = None
        self._changed_at = 0.0
        self._workflows: dict[str, list[_Item]] = {}

    def check(self, typed: Mapping[str, object], args: Mapping[str, object], base_url: object) -> None:
        if (args.get("pr", "") == "") == (args.get("sha", "") == ""):
            raise Refusal('give either the argument "pr" (a pull request\'s number) or "sha" (a commit)', argument="pr")
        _settle_seconds(args)

    async def adapt(self, reading: Reading, context: Context) -> Reading:
        poll = poll_of(reading.text or "")
        runs, statuses = _items(poll, "runs.check_runs"), _items(poll, "combined.statuses")
        workflows = _items(poll, "actions.workflow_runs")
        if runs is None or statuses is None or (workflows is None and _text(poll, "actions")):
            failure = Failure(Cause.DOWN, "the reply has no list of checks", answered=True)
            return replace(reading, text=None, failure=failure, summary=failure.text)
        sha = _text(poll, "pull.head.sha") or _text(poll, "combined.sha") or spell(self.args.get("sha", ""))
        # A token need not be allowed to list workflows. If it ceases to be, the last list stands.
        if workflows is not None:
            self._workflows = {sha: workflows}
        checks = [_Check(_text(each, "context"), _text(each, "state"), _text(each, "id")) for each in statuses]
        checks = sorted([*checks, *_current_runs(runs, self._workflows.get(sha, []))])
        if (sha, checks) != self._last_seen:
            self._last_seen, self._changed_at = (sha, checks), monotonic()
        settled = monotonic() - self._changed_at >= _settle_seconds(self.args)
        required = self.args.get("require")
        state, summary = _sum_up(checks, required if isinstance(required, list) else [], settled)
        listed = [{"name": check.name, "result": check.result} for check in checks]
        if state != "failure" and _text(poll, "pull.mergeable_state") == "dirty" and not required:
            state, summary = "pending", _CONFLICT
        fields = {"state": state, "summary": summary, "sha": sha, "checks": listed}
        return replace(reading, text=dump_json(fields), searched=values_by_line(fields))


def _settle_seconds(args: Mapping[str, object]) -> float:
    typed = spell(args.get("settle", "")).strip()
    try:
        return 0 if typed.lower() in ("", "0", "0s", "off", "false") else parse_duration(typed)
    except Refusal as refusal:
        raise Refusal(f'the argument "settle": {refusal.problem}', argument="settle") from None


def _current_runs(runs: list[_Item], workflows: list[_Item]) -> Iterator[_Check]:
    """A commit keeps the checks of a workflow that was started again, as editing a pull request's title can do."""
    by_age = sorted(workflows, key=_number)
    # A branch and a tag of one commit each have a `push` run, and neither takes the other's place.
    latest = {
        tuple(_text(each, key) for key in ("workflow_id", "event", "head_branch")): each for each in by_age
    }.values()
    known_suites = {_text(each, "check_suite_id") for each in workflows} - {""}
    old_suites = known_suites - {_text(each, "check_suite_id") for each in latest}
    newest = {(_text(run, "app.id"), _text(run, "name")): run for run in sorted(runs, key=_number)}
    for run in runs:
        suite, name = _text(run, "check_suite.id"), _text(run, "name")
        # Two workflows may have jobs of one name. So a name alone excuses only a cancelled run, never a failed one.
        has_successor = suite not in known_suites and newest[_text(run, "app.id"), name] is not run
        if suite not in old_suites and not (has_successor and _result(run) == "cancelled"):
            yield _Check(name, _result(run), _text(run, "id"))
    failed_suites = {_text(run, "check_suite.id") for run in runs if _result(run) in _FAILURES}
    for workflow in latest:
        # One that is queued, awaits approval or has a broken file has no check runs for the jobs that are to come.
        result, is_over = _result(workflow), _text(workflow, "status") == "completed"
        is_told_by_jobs = result in _FAILURES and _text(workflow, "check_suite_id") in failed_suites
        if not is_over or not (result in ("success", *_NOT_RUN) or is_told_by_jobs):
            yield _Check(f"workflow {_text(workflow, 'name')}", result, _text(workflow, "id"))


def _sum_up(checks: list[_Check], required: list[str], settled: bool) -> tuple[str, str]:
    """The state, and the reason for it in words."""
    passed = sum(check.result == "success" for check in checks)
    unfinished = [check for check in checks if check.result not in ("success", *_NOT_RUN)]
    if failed := [f"{check.name} ({check.result})" for check in checks if check.result in _FAILURES]:
        return "failure", f"failed: {_some(failed)}"
    if held := [check.name for check in checks if check.result in _NEEDS_A_PERSON]:
        return "pending", f"waiting for a person: {_some(held)}"
    if unfinished:
        return "pending", f"{passed} passed; waiting for {_some([check.name for check in unfinished])}"
    if not checks:
        return "pending", "no checks yet"
    names = dict.fromkeys(check.name for check in checks)
    if missing := [name for name in required if name not in names]:
        return "pending", f"required, and not there yet: {_some(missing)}; there are {_some(list(names))}"
    if not passed:
        return "pending", "every check was skipped or neutral, so none has passed"
    tally = f"{passed} passed" + (f", {len(checks) - passed} skipped or neutral" if passed < len(checks) else "")
    return ("success", tally) if settled else ("settling", f"{tally}; waiting in case more checks register")


def _some(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _result(run: _Item) -> str:
    return _text(run, "conclusion" if _text(run, "status") == "completed" else "status")


def _number(run: _Item) -> int:
    """Ids rise with time, while the order of a list means nothing."""
    return int(digits) if (digits := _text(run, "id")).isdecimal() else 0


def _text(node: object, path: str) -> str:
    try:
        value = follow(node, path)
    except LookupError:
        return ""
    return "" if value is None else spell(value)


def _items(node: object, path: str) -> list[_Item] | None:
    try:
        items = follow(node, path)
    except LookupError:
        return None
    return items if isinstance(items, list) and all(isinstance(item, Mapping) for item in items) else None
