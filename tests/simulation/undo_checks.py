"""The witness's own reckoning of `undo`, `cleanup`, values and retries, from what the jobs did to the world."""

import math

from tests.simulation import invariants as rule
from tests.simulation.plans import size_of


def _is_undone(step):
    """Since it last ran."""
    return max(step.effects.let_off_at, step.undo.effects.held_at) > step.effects.done_at


def _not_undone(story):
    """Among it and the steps below it."""
    return [each for each in story.own_steps() if each.undo and each.effects.done_at and not _is_undone(each)]


def _due_cleanups(story):
    """In this run, among it and the steps below it. A guard that was put up again must be cleaned up again."""
    for step in story.own_steps():
        if step.again and step.again.ran:
            yield step.cleanup_again
        elif step.cleanup and step.ran:
            yield step.cleanup


def note_rerun(witness, top):
    earlier = top.earlier_run
    matters = earlier.next_run and (earlier.next_run.row or any(each.is_job for each in top.subtree))
    witness.require(not matters, rule.UNDO_ONCE, "two runs go on from", earlier)
    witness.require(earlier.ending and not earlier.running_jobs(), rule.NOT_BESIDE, top, "goes on from", earlier)
    earlier.next_run = top
    for story, before in zip(top.subtree, earlier.subtree, strict=True):
        story.holds_on, story.fails_on = before.holds_on, before.fails_on
        if top.lets_off in (each.offset for each in (story, *story.groups)):
            story.effects.let_off_at = witness.tick


def note_dead_servers(top):
    """As a retry or a rollback is asked for."""
    for story, before in zip(top.subtree, top.earlier_run.subtree, strict=True):
        is_over = before.form == "server" and before.job and before.row and before.row.phase == "ended"
        has_failed = is_over and not (before.job.status.exit and before.job.status.exit.code == 0)
        story.was_dead = has_failed or (before.kept and before.was_dead)


def check_kept(witness, story):
    if story.was_dead and story.state == "done" and story.top.made_by == "retry" and not story.owner:
        is_let_off = any(each.skipped for each in (story, *story.groups))
        witness.require(is_let_off, rule.LIVE_SERVERS, story)


def note_run(witness, step):
    """Its job has started or, if it has none, it has begun."""
    step.effects.done_at = witness.tick
    if step.role != "again":
        parts = (each for part in (step.undo, step.cleanup) if part for each in part.subtree if each.plan.uses)
        step.effects.values_then = {each.name: _value_of(each) for each in map(_source_of, parts)}


def check_beginning(witness, story):
    if not story.is_partner or story.role == "again":
        return
    step, group = story.owner, story.group
    witness.tally[f"{story.role}s"] += 1
    witness.require(step.effects.done_at, rule.UNDO_BEGUN, story, "began")
    unfinished = [each for each in group.steps if not each.ending]
    witness.require(not unfinished, rule.UNDO_ORDER, story, "began before the end of", unfinished)
    later = group.steps[group.steps.index(step) + 1 :]
    unclean = [each for one in later for each in _due_cleanups(one) if not (each.began_at or each.called_off)]
    witness.require(not unclean or witness.has_passed(3600), rule.UNDO_ORDER, story, "began before", unclean)
    if story.role == "cleanup":
        has_run = step.began_at or step.kept or (step.again and step.again.began_at)
        witness.require(has_run, rule.UNDO_BEGUN, story, "began for what an earlier run did")
        return
    witness.require(not _is_undone(step), rule.UNDO_ONCE, step)
    left = [each for one in (*later, *step.steps) for each in _not_undone(one)]
    witness.require(not left, rule.UNDO_ORDER, story, "began before the undoing of", left)
    _check_cause(witness, story)
    for above in (each for each in (step, *step.groups[:-1]) if each.group.form == "steps"):
        down = [each for each in above.earlier() if _is_guard(each) and _is_cleaned_up(each) and not each.skipped]
        witness.require(not down, rule.UNDO_ORDER, story, "began without", down)


def _is_guard(step):
    return step.is_job and step.cleanup and not step.undo


def _is_cleaned_up(step):
    first = next(each for each in step.cleanup.own_steps() if not each.members)
    return first.effects.done_at > step.effects.done_at


def _is_cause_to_undo(witness, story):
    if story.state not in ("failed", "errored", "timed_out") or story.kept or story.role == "cleanup":
        return False
    if not story.began_at:
        return any(witness.latest_time() >= group.first_deadline for group in story.groups)
    return not (story.members or story.row.late or (story.is_job and story.row.reason == "disappeared"))


def _check_cause(witness, undo):
    top = undo.top
    manual = any(each.plan.keys.get("rollback") == "manual" for each in top.subtree)
    # A member whose own undo didn't hold keeps its group from holding.
    is_due = any(_is_cause_to_undo(witness, each) or each.row.rollback == "failed" for each in top.subtree)
    is_right = top.made_by == "rollback" or (is_due and not (manual or top.cancelled))
    witness.require(is_right, rule.UNDO_CAUSE, undo, "began")


def check_start(witness, job, values):
    if job.plan.uses:
        token, _ = _value_for(job)
        witness.tally["values"] += 1
        witness.require(token and list(values) == [token], rule.VALUES, job, "was given", values, "and not", token)
    if not (step := job.owner):
        return
    beside = [each for each in step.group.running_jobs() if each.ending]
    witness.require(not beside, rule.NOT_BESIDE, job, "started beside", beside)
    if job.role == "undo":
        is_new = job.effects.held_at < step.effects.done_at or job.cleanup
        witness.require(is_new, rule.UNDO_ONCE, job, "has held already")
        step.effects.undo_began_at = witness.tick
        for member, fleet in zip((job, *job.groups), job.groups, strict=False):
            if fleet.form in ("all", "each"):
                busy = [
                    each
                    for each in fleet.steps
                    if each is member or any(not one.ending and one.role == "undo" for one in each.running_jobs())
                ]
                witness.require(len(busy) <= _undone_at_once(fleet), rule.PARALLEL, busy, "are being undone")


def _undone_at_once(fleet):
    keys, total = fleet.plan.keys, sum(step.role != "between" for step in fleet.steps)
    shares = [keys["parallel"]] if "parallel" in keys else keys.get("waves", ())
    return max((size_of(share, total) for share in shares if share), default=math.inf)


def _source_of(job):
    """A guard that was put up again has values of its own, for its second cleanup and for the guards behind it."""
    source = next(each for each in job.top.subtree if each.name == job.plan.uses.name and each.role != "again")
    copies = (each for each in (job, *job.groups) if each.is_partner)
    if not (copy := next((each for each in copies if each in (each.owner.again, each.owner.cleanup_again)), None)):
        return source
    beside = (*copy.subtree, *copy.owner.again.subtree, *([source.again] if source.again and source.again.ran else []))
    return next((each for each in beside if each.name == source.name), source)


def _value_of(source):
    """The token, and whether the product is sure to have read it."""
    token = source.given or (source.effects.token if source.kept else None)
    is_undone = any(each.effects.undo_began_at > source.effects.done_at for each in (source, *source.groups))
    return token, bool(token) and source.state == "done" and not (source.kept and is_undone)


def _value_for(job):
    """An undo or a cleanup gets the values that there were when its step last ran."""
    source, step = _source_of(job), job.owner
    while step and step.owner:
        step = step.owner
    parts = (*(step.undo.subtree if step.undo else ()), *(step.cleanup.subtree if step.cleanup else ())) if step else ()
    if job not in parts:
        return _value_of(source)
    if source in parts and source.effects.done_at < step.effects.done_at:
        return None, False
    if source is step or source in parts:
        return source.effects.token, bool(source.effects.token) and source.effects.held_at > source.effects.done_at
    return step.effects.values_then.get(source.name, (None, False))


def may_lack_value(job):
    return bool(job.plan.uses) and not _value_for(job)[1]


def check_end(witness, top):
    """When an outermost watch ends."""
    witness.tally[f"rollback {top.row.rollback}"] += bool(top.row.rollback)
    if not top.began_at:
        return
    _check_cleanups(witness, top)
    left = _not_undone(top)
    if top.row.rollback == "done" or (top.made_by == "rollback" and top.state == "done"):
        witness.require(not left, rule.UNDO_COMPLETE, top, "has left", left)
    if top.made_by == "rollback":
        return
    if top.state == "done":
        witness.require(not top.row.rollback, rule.UNDO_CAUSE, top, "was rolled back")
        _check_fresh(witness, top, 0)
    elif left and not top.row.rollback and top.state != "cancelled":
        excused = any(
            each.called_off
            or (each.members and all(step.skipped for step in each.steps))
            or each.row.late
            or each.plan.keys.get("rollback") == "manual"
            or (each.is_job and each.row.reason == "disappeared")
            or (each.role == "cleanup" and each.began_at and each.state != "done")
            for each in top.subtree
        )
        witness.require(excused or witness.has_passed(3600), rule.UNDO_COMPLETE, top, "has not undone", left)


def _check_cleanups(witness, top):
    if witness.has_passed(3600) and any(each.outlived for each in top.subtree):
        return  # after an hour's wait for a job, the unwinding has failed
    for cleanup in (each for each in _due_cleanups(top) if not (each.cleanup_waived or each.cancelled)):
        first = next(each for each in cleanup.own_steps() if not each.members)
        excused = first.cancelled or first.is_unstartable or may_lack_value(first)
        witness.require(first.job or excused, rule.CLEANED_UP, cleanup, first.row.detail)


def _check_fresh(witness, story, since):
    """`story` has held, and all that it rests on must have done so after the tick `since`."""
    if not story.members:
        witness.require(story.effects.held_at > since, rule.FRESH_CHECKS, story, "last held before an undo")
    for step in story.steps:
        since = max(since, step.effects.undo_began_at) if story.form == "steps" else since
        if step.state == "done" and not step.skipped:
            _check_fresh(witness, step, since)
        if story.form == "steps":
            since = max(since, *(each.effects.undo_began_at for each in step.own_steps()))
