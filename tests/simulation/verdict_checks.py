"""Whether a single watch has earned its verdict, and whether every watch has come to its end and told of it."""

import math

from tests.simulation import invariants as rule
from tests.simulation import undo_checks
from tests.simulation.plans import CHANNELS

LATE_SECONDS = 60
_OVER = ("ended", "not-started", "unreached")


def if_edited(story, invariant):
    return f"{rule.NEW_CONDITIONS}, and {invariant}" if story.edited else invariant


def check_verdict(witness, story, runner):
    row = story.row
    at_bound = witness.latest_time() >= (row.deadline or math.inf) or row.polls >= (row.max_polls or math.inf)
    if row.reason == "not-run":
        at_bound |= story.role == "server" and witness.latest_time() >= story.group.first_deadline
        earned = _may_be_left_unrun(witness, story, at_bound)
    elif story.form in ("approve", "sleep"):
        answer = {True: "done", False: "failed"}.get(story.approved) if story.form == "approve" else "done"
        earned = story.state == answer or (story.state == "timed_out" and at_bound and story.approved is None)
    elif story.role == "server" and row.reason == "ambiguous":
        earned = not story.job
    elif story.role == "server" and story.state == "done":
        target = story.group.steps[1]
        earned = story.last_said(runner) == "ok" or target.state == "done" or target.skipped
    else:
        earned = _follows_from_polls(witness, story, runner, at_bound)
    invariant = rule.APPROVED if story.form == "approve" else if_edited(story, rule.TRUE_VERDICTS)
    witness.require(earned, invariant, story, row.detail, story.readings[runner])


def _may_be_left_unrun(witness, story, at_bound):
    late = witness.has_passed(LATE_SECONDS) or any(each.row and each.row.late for each in witness.by_id.values())
    excused = at_bound or late or undo_checks.may_lack_value(story)
    return story.is_job and not story.job and excused


def _follows_from_polls(witness, story, runner, at_bound):
    said, undecided = story.last_said(runner), not story.decided_by(runner)
    if story.state == "errored" and story.plan.unpaced and said == "down" and not at_bound:
        counted = witness.most_regular_polls(story.poll_times[-1] - (story.unreadable_since or story.poll_times[0]))
        witness.require(counted >= story.plan.keys["max_errors"], rule.EXTRA_POLLS, story, "gave up after", counted)
    # One poll can't show that something has held for a while.
    enough = story.times_held() > ("stable_for" in story.plan.keys)
    earned = {
        "done": said == story.holds_on and enough,
        "failed": said == story.fails_on,
        "timed_out": at_bound and undecided,
        "errored": said in ("down", "denied", "doubtful") or (at_bound and undecided),
    }
    return said == "either" or earned[story.state]


def check_bounds(witness, moment):
    """An engine has been at work for some seconds since this moment. Only a pause or unwinding puts off an end."""
    for story in witness.by_id.values():
        if not story.ending and story.began_at and (story.row.deadline or math.inf) < moment:
            unwinds = any(each.row.phase in ("unwinding", "undoing") for each in story.subtree)
            witness.require(unwinds or story.row.paused_at, rule.ENDS_ONCE, story, "is past its deadline")


def check_rest(witness, fates_of_actions, *, follows_jobs=True):
    """When all has come to rest."""
    for story in (each for each in witness.by_id.values() if not (each.deleted or each.kept)):
        witness.require(story.ending, rule.ENDS_ONCE, story, "never ended, and is", story.row.phase)
        witness.require(story.row.phase in _OVER or not follows_jobs, rule.FOLLOWED, story, "is", story.row.phase)
        seen = {story.decided_by(runner) for runner in list(story.readings) if not (runner and runner.dead)} - {None}
        is_kept = seen <= {story.state} or story.state == "cancelled" or story.role == "server"
        witness.require(is_kept, rule.KEPT, story, "was", seen)
        # A group that is left cancelled by its members does send a message.
        is_silent = story.state == "cancelled" and (story.called_off or story.group)
        if story.plan.tells and story.ending and story.role != "again" and not is_silent:
            _check_told(witness, story, fates_of_actions.get(story.id, "missing"))


def _check_told(witness, story, fate):
    for channel in CHANNELS:
        witness.require(1 <= story.sent[channel] <= 1 + witness.crashes, rule.DELIVERED, story, "sent", story.sent)
    came_to_nothing = not story.began_at or story.state == "cancelled" or story.row.reason == "not-run"
    if came_to_nothing or story.top.made_by == "rollback":
        return
    is_accounted_for = {
        "done": story.actions,
        "skipped": story.row.late,
        "outcome unknown": witness.crashes,
        "failed": witness.has_passed(3600),
    }
    witness.require(is_accounted_for.get(fate), rule.DELIVERED, story, "has an action that is", fate)
