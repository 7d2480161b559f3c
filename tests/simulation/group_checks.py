"""The witness's own reckoning of groups, from the members' stories and from the jobs that the world has running."""

import math
from operator import attrgetter

from tests.simulation import invariants as rule
from tests.simulation.plans import size_of

_NOT_COUNTED = ("between", "server")
_RECOUNTED = attrgetter("held", "not_held", "skipped", "under_way", "outlived", "questions")


def _counted(group):
    return [step for step in group.steps if step.role not in _NOT_COUNTED and not step.skipped]


def _needed(group):
    counted, keys = len(_counted(group)), group.plan.keys
    need = keys.get("need") or max(counted - keys.get("max_failures", 0), 1)
    return need if isinstance(need, int) else max(math.ceil(int(need[:-1]) * counted / 100), 1)


def _is_paced(group):
    return group.form == "steps" or "parallel" in group.plan.keys or "waves" in group.plan.keys


def _parallel(group):
    total = sum(step.role not in _NOT_COUNTED for step in group.steps)
    return size_of(group.plan.keys["parallel"], total) if "parallel" in group.plan.keys else math.inf


def _is_vetoed(failures):
    return any(each.role in _NOT_COUNTED or _could_not_undo_itself(each) for each in failures)


def _could_not_undo_itself(member):
    """A group that has held can be undone by its own group in the same transaction, which is no matter here."""
    group = member.group
    is_undone = group.state == "done" and group.group and (group.row.rollback or group.row.phase == "undoing")
    return member.row.rollback == "failed" and not is_undone


def _failures(group, before=math.inf):
    """`before` is a tick."""
    return [
        step
        for step in group.steps
        if step.ending and step.ended_at < before and step.state != "done" and not step.skipped
    ]


def is_lost(group, before=math.inf):
    counted, failures = _counted(group), _failures(group, before)
    return _is_vetoed(failures) or (bool(counted) and sum(each not in failures for each in counted) < _needed(group))


def _will_fail(story, before):
    """It has failed before that tick, or enough of its members have, however long it still takes to unwind."""
    if story.ending:
        was_not_reached = story.state == "errored" and not story.kept
        return bool(story.began_at or was_not_reached) and story.state != "done" and story.ended_at < before
    counted = _counted(story)
    is_vetoed = _is_vetoed([each for each in _failures(story, before) if each.began_at])
    return is_vetoed or (bool(counted) and sum(not _will_fail(each, before) for each in counted) < _needed(story))


def _cannot_hold(story):
    """Also if that is only because a member was cancelled ahead of its turn."""
    if story.ending or not (counted := _counted(story)):
        return story.state not in ("active", "done")
    return is_lost(story) or sum(not _cannot_hold(each) for each in counted) < _needed(story)


def has_enough(group):
    return not _is_vetoed(_failures(group)) and sum(each.state == "done" for each in _counted(group)) >= _needed(group)


def _is_decided(group):
    fails_fast = group.plan.keys.get("fail_fast") or group.form == "served"
    is_failing = is_lost(group) or _will_fail(group, math.inf)
    return (fails_fast and is_failing) or ("need" in group.plan.keys and has_enough(group))


def _is_out_of_time(witness, story):
    return any(witness.latest_time() >= each.first_deadline for each in (story, *story.groups))


def check_beginning(witness, story):
    group = story.group
    if not group:
        held = not story.after or story.after.state == "done"
        undone = story.after and story.after.effects.undo_began_at > story.after.effects.done_at
        witness.require(held and not undone, rule.IN_ORDER, story, "began after", story.after)
        return
    if story.is_partner:
        return
    witness.require(group.began_at, rule.IN_ORDER, story, "began before its group")
    for earlier in story.earlier():
        if earlier.skipped and (group.form != "each" or earlier.role == "between" or not earlier.members):
            open_questions = [each for each in earlier.own_steps() if each.form == "approve" and each.state != "done"]
            witness.require(not open_questions, rule.APPROVED, story, "began after", open_questions)
        if group.form == "steps" or earlier.role == "between":
            invariant = rule.APPROVED if earlier.form == "approve" else rule.IN_ORDER
            witness.require(earlier.state == "done" or earlier.skipped, invariant, story, "began after", earlier)
        witness.require(earlier.ending, rule.WAVES, story, "began before the end of", earlier)
    if _is_paced(group) and group.form != "steps":
        is_spent = is_lost(group, witness.tick) or (not group.ending and _will_fail(group, witness.tick))
        witness.require(not is_spent, rule.BUDGET, story, "began after", _failures(group))
        tried = [each for each in story.earlier() if each in _counted(group)]
        witness.require(
            not tried or any(each.state == "done" for each in _counted(group)), rule.BUDGET, story, "after", tried
        )
        passed_over = [each for each in group.steps[: group.steps.index(story)] if each.row.phase == "queued"]
        witness.require(not passed_over, rule.IN_ORDER, story, "began before", passed_over)
    _check_room(witness, story)


def _check_room(witness, story):
    group = story.group
    beside = [job for earlier in story.earlier() for job in earlier.running_jobs()]
    witness.require(not beside, rule.NOT_BESIDE, story, "began beside", beside)
    if (most := _parallel(group)) < math.inf:
        busy = [each for each in group.steps if (each.began_at and not each.ending) or each.running_jobs()]
        witness.require(len(busy) <= most, rule.PARALLEL, busy)


def check_start(witness, job):
    for story in (job, *job.groups[:-1]) if job.group else ():
        if story.is_partner:
            return
        _check_room(witness, story)
    given_up = job.top.after.running_jobs() if job.top.after else ()
    beside = [each for each in given_up if 0 < each.ended_at <= job.top.began_at]
    witness.require(not beside, rule.NOT_BESIDE, job, "started beside", beside)


def check_mark(witness, job):
    """Once `need` or `fail_fast` has decided, only a member that has begun a job, or is itself failing, goes on."""
    for member in (job, *job.groups[:-1]) if job.group and not job.owner else ():
        has_begun_one = any(
            each.is_job and each is not job and (each.marked_at or each.kept) for each in member.subtree
        )
        goes_on = has_begun_one or _cannot_hold(member)
        witness.require(goes_on or not _is_decided(member.group), rule.BUDGET, job, "in", member.group)


def check_cut_short(witness, story):
    """It had begun, and is cancelled."""
    if story.called_off or (story.role == "server" and not has_enough(story.group)):
        return
    witness.require(not story.job, rule.NOT_CUT_SHORT, story)
    witness.require(any(map(_is_decided, story.groups)), rule.GROUP_VERDICTS, story, "was cancelled by nobody")


def check_unreached(witness, story):
    witness.require(story.state != "done", rule.TRUE_VERDICTS, story, "never began")
    if story.called_off or story.owner:
        return
    if not (group := story.group):
        is_off = story.after and story.after.ending and (story.after.state != "done" or story.after.deleted)
        is_off = is_off or (story.after and story.after.row.phase in ("outlived", "killing"))
        around = (story.after, *story.after.groups) if story.after else ()
        is_off = is_off or any(each.row.rollback or each.row.phase in ("unwinding", "undoing") for each in around)
        witness.require(is_off, rule.TRUE_VERDICTS, story, "never began")
    elif group.began_at:
        is_off = group.called_off or (
            is_lost(group) and any(each.began_at or each.called_off for each in _failures(group))
        )
        is_off = is_off or (_is_paced(group) and _will_fail(group, math.inf))
        is_off = is_off or any(map(_is_decided, story.groups)) or _is_out_of_time(witness, group)
        no_canary = "waves" in group.plan.keys and not any(each.state == "done" for each in _counted(group))
        witness.require(is_off or no_canary or witness.has_passed(3600), rule.GROUP_VERDICTS, story, "was not reached")


def check_verdict(witness, group):
    if group.top.made_by == "rollback" and not group.group:
        return
    members = [(each, each.skipped) for each in group.steps]
    cleanups = [
        each for each in group.members if each.is_partner and each.role == "cleanup" and each.owner.effects.done_at
    ]
    unclean = [each for each in cleanups if each.ending and each.state != "done" and not each.skipped and each.began_at]
    if group.state == "done":
        witness.require(has_enough(group) and not unclean, rule.GROUP_VERDICTS, group, "with", members, unclean)
        everyone_ran = "need" in group.plan.keys or all(
            each.began_at or each.kept or each.called_off for each in group.steps
        )
        witness.require(everyone_ran, rule.GROUP_VERDICTS, group, "left some out of", members)
    elif has_enough(group) and not group.called_off and not any(map(_is_decided, group.groups)):
        left_out = any(not (each.began_at or each.kept or each.skipped) for each in group.steps)
        unclean = [each for each in cleanups if each.state != "done"]
        witness.require(unclean or left_out, rule.GROUP_VERDICTS, group, "with", members)
    witness.require(all(each.ending for each in group.steps), rule.GROUP_VERDICTS, group, "with", members)


def check_standing(witness, group):
    """After any commit that has changed it or a member."""
    if not group.row:
        return
    counted, phases = _counted(group), [each.row.phase for each in group.members]
    busy = [
        each for each in group.members if each.row.phase == "undoing" or not (each.ending or each.row.phase == "queued")
    ]
    serving = sum(each.role == "server" and each.row.phase == "running" for each in group.steps)
    recount = (
        sum(each.state == "done" for each in counted),
        sum(each.state not in ("done", "active") for each in counted),
        sum(each.skipped and each.role not in _NOT_COUNTED for each in group.steps),
        len(busy) - serving,
        phases.count("outlived") + phases.count("killing"),
        sum(each.row.phase == "asking" for each in group.subtree),
    )
    stored = _RECOUNTED(group.row.counts)
    witness.require(stored == recount, rule.COUNTS, group, "has", stored, "and not", recount)
    if group.row.phase in ("running", "unwinding", "undoing") and group.row.paused_at is None:
        witness.require(len(busy) > serving or recount[4], rule.GROUP_MOVES_ON, group, "waits for nothing")
    if group.row.phase == "running" and group.row.paused_at is None and not _is_paced(group) and group.form != "served":
        witness.require("queued" not in phases, rule.GROUP_MOVES_ON, group, "has members that are queued")


def check_after(witness, top):
    waits = not top.after.ending or (
        top.after.row and top.after.row.phase in ("outlived", "killing") and top.after.state == "done"
    )
    witness.require(waits or top.row.phase == "scheduled", rule.GROUP_MOVES_ON, top, "still waits for", top.after)
