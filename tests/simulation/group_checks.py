"""The witness's own reckoning of groups, from the members' stories. It never reads the product's counts."""

import math


def _counted(group):
    return [member for member in group.members if not member.skipped]


def _held(group):
    return sum(member.state == "done" for member in _counted(group))


def _needed(group):
    need = group.plan.keys.get("need", "100%")
    return need if isinstance(need, int) else max(math.ceil(int(need[:-1]) * len(_counted(group)) / 100), 1)


def _is_lost(group, still_out):
    """Whether it is to end without holding, while these members have no verdict of their own."""
    if not still_out:
        return True
    if group.plan.form == "steps":
        first_open = next(step for step in _counted(group) if step.state != "done")
        return first_open not in still_out
    return group.plan.keys.get("fail_fast", False) and _held(group) + len(still_out) < _needed(group)


def is_swept(member):
    """For one that ended together with its group: whether it was cut short, with no verdict of its own."""
    if member.cancelled or (member.state != "cancelled" and member.began):
        return False
    left_cancelled = member.members and member.began and earned_states(member, -math.inf) == {"cancelled"}
    return not left_cancelled


def earned_states(group, now):
    """The states in which a group may have just ended by itself."""
    if _held(group) >= _needed(group):
        return {"done"}
    cut_short = [member for member in _counted(group) if member.swept]
    states = {member.state for member in _counted(group) if not member.swept}
    if _is_lost(group, cut_short):
        return {next((state for state in ("failed", "errored", "timed_out") if state in states), "cancelled")}
    no_step_began = group.plan.form == "steps" and not any(member.began for member in cut_short)
    return {"timed_out"} if no_step_began and now >= group.row.deadline else set()


def why_stranded(story):
    """For a watch or group that is stored as active: what should have become of it in the same transaction."""
    row, above = story.row, story.groups()
    if any(group.ending for group in above):
        return "is active in a group that has ended"
    if story.after and story.after.ending and story.after.state != "done":
        return "waits for a watch that will never hold"
    if row.paused_at is not None:
        group = story.group and story.group.row
        holds_up = group and story.has_turn() and not group.queued and group.paused_at is None
        if holds_up and row.resume_at > group.deadline:
            return "is paused past its group's deadline"
    elif row.queued and story.has_turn() and all(group.row.paused_at is None for group in above):
        return "has not begun, though it is its turn"
    if story.members and not row.queued:
        still_out = [member for member in story.members if not member.ending]
        if _held(story) >= _needed(story) or _is_lost(story, still_out):
            return "is active, though its members have decided it"
    return None
