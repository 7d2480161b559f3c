"""What the witness knows of one watch in one run, and of what its step has done in all runs."""

import math
from collections import Counter, defaultdict, namedtuple

from tests.simulation.plans import JOBS, Plan, line_up

# What the witness reads of a stored watch. The first three are the verdict, and never change once it has come.
Row = namedtuple(
    "Row",
    "state ended_at message id reason phase seq unseen late deadline polls max_polls paused_at version skipped kept"
    " rollback counts detail began_at",
)
# A user's command, as it was typed at the time `at`.
Order = namedtuple("Order", "verb story argument at")


class Effects:
    """What a step has done to the world, through all retries and rollbacks. Moments are the witness's ticks."""

    def __init__(self):
        self.starts = 0
        # Its job started or, if it has none, it began.
        self.done_at = self.held_at = self.undo_began_at = 0
        # The value that it gave last, and those that the steps before it had when it last ran.
        self.token, self.values_then = None, {}
        # `rollback --skip` has let it off its undo.
        self.let_off_at = 0


class Story:
    """What a watch was added as, what users have ordered for it, and what happened to it."""

    def __init__(self, plan, skeleton, effects, group=None, role="step", wave=0):
        """`skeleton` is the product's own tree for this plan, from which only the ids are taken."""
        if (plan.undo or plan.cleanup) and not (group and group.form == "steps"):
            plan = Plan("steps", f"{plan.name}, wrapped", members=(plan._replace(tells=False),), tells=plan.tells)
        self.plan, self.name, self.form, self.group, self.role, self.wave = (
            plan,
            plan.name,
            plan.form,
            group,
            role,
            wave,
        )
        self.is_job = plan.form in JOBS
        # From its own group outwards.
        self.groups = [group, *group.groups] if group else []
        self.top = self.groups[-1] if group else self
        self.offset = skeleton.id - 1
        self.effects = effects[plan.name, wave]
        # The step that it undoes or cleans up, or of which it is the copy that puts a guard up again.
        self.owner = group and group.owner
        self.undo = self.cleanup = self.again = self.cleanup_again = None
        self.steps, self.members = [], []
        if plan.members:
            self._add_members(skeleton, effects)
        self.subtree = [self, *(each for member in self.members for each in member.subtree)]

        # An outermost watch's: the story that it comes after, the verb that made it, and the run that went on from it.
        self.after = self.earlier_run = self.next_run = self.lets_off = None
        self.made_by, self.options, self.run = "add", {}, 1
        self.id = None
        # As last committed. None before it is stored, and after it is deleted.
        self.row = None
        self.ending = None
        self.began_at = self.marked_at = self.ended_at = 0
        self.first_deadline = math.inf
        # Its job was seen to run on after its verdict.
        self.outlived = False
        # An order that must end it, and one that may: a cancel spares a group that is unwinding already, for example.
        self.cancelled = self.called_off = False
        self.deleted = self.skipped = self.edited = self.kept = self.may_be_killed = self.cleanup_waived = False
        # What a person has answered.
        self.approved = None
        self.paused_until, self.was_paused = -math.inf, False
        self.holds_on, self.fails_on = "ok", "failed"
        # What the target said to each runner, since the watch was last edited, paused or resumed.
        self.readings = defaultdict(list)
        # Earlier polls on which it held, kept by an edit that left the conditions as they were.
        self.held_before = 0
        self.job, self.is_unstartable = None, False
        # The value that it has given in this run.
        self.given = None
        # It is a server whose end was on record when this run was asked for.
        self.was_dead = False
        # When each poll of a check began, on the steady clock, and the first of the latest run of unreadable ones.
        self.poll_times = []
        self.unreadable_since = None
        self.sent = Counter()
        self.actions = []

    def _add_members(self, skeleton, effects):
        inner_role = self.role if self.role in ("undo", "cleanup", "again") else "step"
        by_id = {member.id: member for member in skeleton.members}
        for (plan, wave), watch in zip(line_up(self.plan), skeleton.steps, strict=True):
            role = "between" if plan is self.plan.between else inner_role
            role = "server" if self.form == "served" and plan.form == "server" else role
            self.steps.append(step := Story(plan, watch, effects, self, role, wave))
            self.members.append(step)
            if self.form != "steps":
                continue
            bare = plan._replace(undo=None, cleanup=None)
            parts = {"undo": plan.undo, "cleanup": plan.cleanup, "again": bare, "cleanup_again": plan.cleanup}
            for link, part in parts.items():
                if part and (distance := getattr(watch.links, link)):
                    partner = Story(part, by_id[watch.id + distance], effects, self, link.partition("_")[0])
                    for each in partner.subtree:
                        each.owner = each.owner or step
                    setattr(step, link, partner)
                    self.members.append(partner)

    def __repr__(self):
        return f"{self.name} ({self.id}, {self.state})"

    @property
    def state(self):
        return self.ending[0] if self.ending else "active"

    @property
    def is_partner(self):
        """It unwinds a step of its own group."""
        return self.group is not None and self not in self.group.steps

    @property
    def ran(self):
        """In this run."""
        return bool(self.job if self.is_job else self.began_at)

    @property
    def must_be_killed(self):
        """By its definition, if its job still runs."""
        kill = self.plan.keys.get("kill")
        if self.state == "done":
            return self.form == "server" and kill and self.top.ending
        if self.state == "cancelled":
            return self.role == "server" and not self.called_off
        return self.ending and (kill or self.form == "server" or (self.state == "timed_out" and self.undo))

    @property
    def token(self):
        """The value that a check gives in this run."""
        return f"{self.name}#run{self.top.run}"

    def gives(self, token):
        self.given = token
        if self.role != "again":
            self.effects.token = token

    def speaks_for(self, member):
        """It was made only to hold that watch together with its `undo`, its `cleanup` or its server."""
        return member is self.steps[-1] and (self.form == "served" or self.name == f"{member.name}, wrapped")

    def own_steps(self):
        """It and the steps below it, without any `undo` or `cleanup` of theirs."""
        yield self
        for step in self.steps:
            yield from step.own_steps()

    def earlier(self):
        """The members of its group that must have ended before it begins."""
        if not self.group or self.is_partner:
            return []
        before = self.group.steps[: self.group.steps.index(self)]
        return before if self.group.form == "steps" else [each for each in before if each.wave < self.wave]

    def running_jobs(self):
        """Below it, and as the world has them. A server that has held is meant to run."""
        return [
            each
            for each in self.subtree
            if each.job and each.job.runs and not (each.form == "server" and each.state == "done")
        ]

    def last_said(self, runner):
        return self.readings[runner][-1] if self.readings[runner] else None

    def times_held(self):
        held = (self.holds_on, "doubtful")
        return self.held_before + sum(said in held for each in self.readings.values() for said in each)

    def decided_by(self, runner):
        done = None if "stable_for" in self.plan.keys else "done"
        return {self.fails_on: "failed", self.holds_on: done}.get(self.last_said(runner))
