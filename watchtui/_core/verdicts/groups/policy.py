"""What a group's policy makes of its counts."""

from watchtui._core.membership import GroupCounts, GroupPolicy
from watchtui._core.text.shares import percent_of


def needed(policy: GroupPolicy, counts: GroupCounts) -> int:
    """How many members must hold. A `need` that is a number doesn't shrink when members are skipped."""
    counted = policy.total - counts.skipped
    if policy.percent:
        return percent_of(counted, policy.percent, round_up=True)
    return policy.need or max(counted - policy.max_failures, min(counted, 1))


def has_enough(policy: GroupPolicy, counts: GroupCounts) -> bool:
    return not counts.vetoes and counts.held >= max(needed(policy, counts), 1)


def can_hold(policy: GroupPolicy, counts: GroupCounts) -> bool:
    return not counts.vetoes and policy.total - counts.skipped - counts.not_held >= needed(policy, counts)


def will_fail(policy: GroupPolicy, counts: GroupCounts) -> bool:
    """It can't hold once the members that are failing have ended."""
    return not can_hold(policy, counts._replace(not_held=counts.not_held + counts.failing))


def is_decided(policy: GroupPolicy, counts: GroupCounts) -> bool:
    """Whether the members that have yet to end make no difference, and the group is not to wait for them."""
    if (policy.need or policy.percent) and has_enough(policy, counts):
        return True
    return will_fail(policy, counts) if policy.fail_fast else policy.is_paced and not can_hold(policy, counts)
