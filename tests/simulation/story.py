"""What the witness knows of one watch."""

import math
from collections import Counter, defaultdict, namedtuple

# The columns that the witness reads. The first five are the verdict, and never change once it has come.
Row = namedtuple(
    "Row",
    "state seq unseen ended_at message name id reason late deadline max_polls queued paused_at resume_at version",
)
# A user's command, as it was typed at the time `at`. The argument is a pause's length, or an edit's new conditions.
Order = namedtuple("Order", "verb story argument at")


class Story:
    """What a watch was added as, what users have ordered for it, and what happened to it."""

    def __init__(self, plan, group=None, after=None):
        self.plan, self.name, self.group, self.after = plan, plan.name, group, after
        self.members = [Story(member, self) for member in plan.members]
        # As last committed. None before it is stored, and after it is deleted.
        self.row = None
        # It stays known after the watch is deleted.
        self.id = None
        # The verdict, as first committed.
        self.ending = None
        self.cancelled = self.deleted = self.skipped = self.edited = False
        # It was ended with a group above it, and not by anything of its own.
        self.swept = False
        self.began = False
        self.paused_until = -math.inf
        self.holds_on, self.fails_on = "ok", "failed"
        # What the target said to each process, since the watch was last edited, paused or resumed.
        self.readings = defaultdict(list)
        # Earlier polls on which it held, kept by an edit that left the conditions as they were.
        self.held_before = 0
        self.job_starts = 0
        # When each poll of a file began, on the steady clock, and the first of the latest run of unreadable ones.
        self.poll_times = []
        self.unreadable_since = None
        self.sent = Counter()
        self.actions = []

    def walk(self):
        yield self
        for member in self.members:
            yield from member.walk()

    def groups(self):
        """Those above it, the nearest first."""
        return [self.group, *self.group.groups()] if self.group else []

    @property
    def state(self):
        return self.ending[0] if self.ending else "active"

    @property
    def silent(self):
        """A cancel sends no message, but a group that is left cancelled by its members does."""
        return self.state == "cancelled" and (self.cancelled or self.swept)

    def last_said(self, process):
        return self.readings[process][-1] if self.readings[process] else None

    def times_held(self):
        return self.held_before + sum(said.count(self.holds_on) for said in self.readings.values())

    def decided_by(self, process):
        done = None if "stable_for" in self.plan.keys else "done"
        return {self.fails_on: "failed", self.holds_on: done}.get(self.last_said(process))

    def has_turn(self):
        """Whether all that it comes after has held or was skipped."""
        if not self.group:
            return not self.after or self.after.state == "done"
        earlier = self.group.members[: self.group.members.index(self)] if self.group.plan.form == "steps" else []
        return all(step.skipped or step.state == "done" for step in earlier) and self.group.has_turn()
