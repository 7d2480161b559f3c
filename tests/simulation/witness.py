"""The witness sees every order, poll, job, commit, message and action, and shares no logic with the product.

This file keeps the stories up to date, and checks polls, jobs and deliveries.
The three `_checks` modules have the rest.
"""

import math
from collections import Counter, defaultdict

from tests.simulation import group_checks, undo_checks, verdict_checks
from tests.simulation import invariants as rule
from tests.simulation.plans import AT, EVERY
from tests.simulation.targets import HINT

_EXTRA_POLLS_A_SECOND, _BURST = 10, 8


class Witness:
    """Notes each breach of an invariant in one history."""

    def __init__(self, clock, on_question):
        self.breaches = []
        # What has happened up to the first breach, for a person to read.
        self.diary = []
        # The outermost watches of the runs that were stored.
        self.runs = []
        self.by_id = {}
        self.crashes = self.clock_jumps = 0
        # What has happened, by a word for it.
        self.tally = Counter()
        # Grows with each commit and each start of a job.
        self.tick = 0
        self._clock, self._on_question = clock, on_question
        self._by_name = defaultdict(list)
        self._pollers = set()
        self._seq = self._orders = 0
        self._earliest_time = self._latest_time = clock.time()

    def require(self, holds, invariant, *details):
        """Noted rather than raised, because the product would catch it."""
        if not holds:
            self.breaches.append(f"{invariant}: {' '.join(map(str, details))}")

    def _write(self, *words):
        if not self.breaches:
            self.diary.append((self._clock.monotonic(), words))

    def latest_time(self):
        """The latest that the wall clock has shown. It is also to be called just before and after the clock is set."""
        now = self._clock.time()
        self._earliest_time, self._latest_time = min(self._earliest_time, now), max(self._latest_time, now)
        return self._latest_time

    def has_passed(self, seconds):
        return self.latest_time() - self._earliest_time >= seconds

    def expect(self, top):
        """A run is about to be stored, and may have its baselines taken first."""
        for story in top.subtree:
            self._by_name[story.name].append(story)

    def named(self, name):
        """Runs share names, and so do a step and its copies. One at most is under way."""
        stories = self._by_name[name]
        return next((each for each in stories if each.began_at and not each.ending), stories[-1])

    # Polls and jobs

    def poll_began(self, story, runner):
        """Returns the list to which what the target says is to be added."""
        self._pollers.add(runner)
        self.require(story.state != "cancelled", rule.CANCEL_WINS, story, "was polled")
        self.require(story.state in ("active", "cancelled"), rule.ENDS_ONCE, story, "was polled after its verdict")
        self.require(story.began_at, rule.IN_ORDER, story, "was polled")
        self.require(
            not story.decided_by(runner), verdict_checks.if_edited(story, rule.KEPT), story, "was polled again"
        )
        self._check_pause(story)
        return story.readings[runner]

    def check_polled(self, story, says):
        now = self._clock.monotonic()
        story.poll_times.append(now)
        story.gives(story.token)
        story.unreadable_since = story.unreadable_since or now if says in ("down", "denied", "hangs") else None
        seconds = now - story.poll_times[0]
        extra = _EXTRA_POLLS_A_SECOND * seconds + _BURST if story.plan.unpaced else 0
        most = self.most_regular_polls(seconds) + extra
        polls = len(story.poll_times) - 1  # without the one at the deadline
        self.require(polls <= most, rule.PACE, story, "was polled", polls + 1, "times in", seconds)

    def most_regular_polls(self, seconds):
        """An order, a jump of the clock or a change of runner may each bring one forward."""
        return 1 + int(seconds / EVERY + 0.11) + self._orders + self.clock_jumps + len(self._pollers) - 1

    def _check_pause(self, story):
        # A member's pause gives way to the deadline of any group around it.
        until = min(story.paused_until, *(group.first_deadline for group in story.groups), math.inf)
        paused = self.latest_time() < until or (story.row and story.row.paused_at is not None)
        self.require(not paused, rule.PAUSE_HOLDS, story)

    def job_started(self, story, job, values):
        self.tick += 1
        self.tally["jobs"] += 1
        self._write(story.id, story.name, "starts:", job.fate)
        self.require(not (story.job or story.kept), rule.JOB_ONCE, story, "started again")
        self.require(story.began_at, rule.IN_ORDER, story, "started")
        self.require(not (story.ending or story.top.ending), rule.JOB_CANCELLED, story, "started in", story.top)
        for each in (story, *story.groups):
            deadline = (story.role != "cleanup" and each.row and each.row.deadline) or math.inf
            self.require(self._clock.time() <= deadline, rule.JOB_IN_TIME, story, "started too late for", each)
            if each.is_partner:
                break
        is_late = self._clock.time() - (story.row.began_at or math.inf) > verdict_checks.LATE_SECONDS + 5
        self.require(not is_late or story.role == "cleanup" or story.was_paused, rule.JOB_IN_TIME, story, "was overdue")
        self._check_pause(story)
        group_checks.check_start(self, story)
        undo_checks.check_start(self, story, values)
        story.job = job
        story.effects.starts += 1
        story.gives(job.token)
        undo_checks.note_run(self, story)

    def job_signalled(self, story):
        self.tally["kills"] += 1
        self.require(story.ending and (story.may_be_killed or story.must_be_killed), rule.NOT_CUT_SHORT, story)

    # Messages and actions

    def message(self, watch_id, channel, title, body):
        story, said = self.by_id[watch_id], title.rpartition(": ")[2].partition(",")[0].replace(" ", "_")
        if said in ("done", "failed", "timed_out", "errored", "cancelled"):
            story.sent[channel] += 1
            self.require(not (story.cancelled and not story.members), rule.CANCEL_WINS, story, "sent a message")
            self.require(story.state == said, rule.DELIVERED, story, "said", said)
            self.require(said != "done" or HINT not in body, rule.NO_EXCUSES, story, body)

    def action(self, watch_id, key):
        story = self.by_id[watch_id]
        story.actions.append(key)
        self.require(story.state != "cancelled", rule.CANCEL_WINS, story, "ran an action")
        self.require(len(story.actions) == 1, rule.AT_MOST_ONCE, story, "ran", story.actions)
        is_its_own = story.ending and story.began_at and (key == "on_done") == (story.state == "done")
        self.require(is_its_own, rule.TRUE_VERDICTS, story, "ran", key)
        self.require(not story.running_jobs(), rule.NOT_BESIDE, story, "ran", key, "beside", story.running_jobs())

    # Commits

    def committed(self, process, rows, removed=()):
        """`rows` are those that have changed, in the order of their ids."""
        self.tick += 1
        if process.adds and rows and rows[-1].id not in self.by_id:
            self._stored(process.adds, rows[-1].id + 1 - len(process.adds.subtree))
        if (order := process.order) and (rows or order.verb != "edit"):  # an edit that came second tries again
            process.order = None
            self.ordered(order)
        for story in map(self.by_id.get, removed):
            self.require(story.deleted, rule.DELIVERED, story, "was pruned")
            story.row, story.ending = None, story.ending or ("cancelled",)
        changed = [story for row in rows if self._note(story := self.by_id[row.id], row)]
        for story in changed:
            if story.began_at == self.tick:
                self._check_beginning(story)
            if story.kept:
                undo_checks.check_kept(self, story)
            if story.marked_at == self.tick:
                group_checks.check_mark(self, story)
        for story in reversed(changed):
            if story.ended_at == self.tick:
                self._check_verdict(story, process if process.runner else None)
        for seq in sorted(story.row.seq for story in changed if story.ended_at == self.tick and story.row.seq):
            self.require(seq > self._seq, rule.ENDS_ONCE, "a number is used again")
            self._seq = seq
        for group in {each for story in changed for each in (story, story.group) if each and each.members}:
            group_checks.check_standing(self, group)
        for top in (top for top in self.runs if top.after and top.row and not (top.began_at or top.ending)):
            group_checks.check_after(self, top)

    def _stored(self, top, first_id):
        for story in top.subtree:
            story.id = first_id + story.offset
            self.by_id[story.id] = story
        self.tally[top.made_by] += 1
        self._write(top.made_by.upper(), top.id, top.options)
        if top.made_by != "add":
            undo_checks.note_rerun(self, top)
        while top.after and (later := top.after.top.next_run) and later.row:
            top.after = next(each for each in later.subtree if each.offset == top.after.offset)
        self.runs.append(top)

    def ordered(self, order):
        verb, story, argument = order.verb, order.story, order.argument
        while verb == "skip" and story.group and story.group.group and story.group.speaks_for(story):
            story = story.group
        self._orders += 1
        self._write(verb.upper(), story.id, story.name, argument)
        self.tally[verb] += 1
        if verb in ("approve", "reject"):
            asked = [each for each in story.subtree if each.form == "approve" and each.began_at and not each.ending]
            self.require(len(asked) == 1, rule.APPROVED, story, "was answered, with the open questions", asked)
            for question in asked:
                question.approved = verb == "approve"
        elif verb == "edit" and story.form == "check":
            story.held_before = story.times_held() if argument[0] == story.holds_on else 0
            story.holds_on, story.fails_on = argument
            story.edited = True
        elif verb in ("cancel", "skip", "delete", "interrupt"):
            story.skipped |= verb == "skip"
            for each in story.own_steps() if verb != "interrupt" else ():
                each.cancelled |= not each.ending and not any(
                    one.row.phase == "unwinding" for one in (each, *each.groups) if one in story.subtree
                )
            for each in story.subtree:
                each.called_off |= not each.ending
                each.deleted |= verb == "delete"
                each.may_be_killed |= "kill" in argument
                each.cleanup_waived |= "now" in argument or (verb == "delete" and "kill" in argument)
        for each in story.subtree:
            if verb in ("resume", "cancel", "skip", "delete", "interrupt"):
                each.paused_until = -math.inf
            elif verb == "pause":
                since = min(order.at, self._clock.time())  # the clock may have been set back meanwhile
                each.paused_until, each.held_before, each.was_paused = since + argument, 0, True

    def _note(self, story, row):
        """Whether more than its progress has changed."""
        before, story.row = story.row, row
        if row.phase != (before.phase if before else "queued"):
            verdict = ("kept",) if row.kept else (row.state, row.detail) if row.ended_at else ()
            self._write(story.id, story.name, row.phase, *verdict)
        if story.ending:
            self.require(story.ending == row[:3], rule.ENDS_ONCE, story, "was", story.ending, "and is", row[:3])
        elif row.kept:
            story.ending, story.kept, story.skipped = row[:3], True, bool(row.skipped)
        else:
            if row.began_at and not story.began_at:
                story.began_at = self.tick
            if story.is_job and not story.marked_at and row.phase == "running":
                story.marked_at = self.tick
            story.first_deadline = min(story.first_deadline, row.deadline or math.inf)
            if row.state != "active":
                story.ending, story.ended_at = row[:3], self.tick
                story.effects.held_at = self.tick if row.state == "done" else story.effects.held_at
            elif before and before.version != row.version:
                story.readings.clear()
        story.outlived |= row.phase in ("outlived", "killing")
        return not before or before._replace(polls=row.polls) != row

    def _check_beginning(self, story):
        if not story.is_job and not (story.top.made_by == "rollback" and story is story.top):
            undo_checks.note_run(self, story)
        # A guard that is put up again waits for no time of day, nor does a rollback.
        if "at" in story.plan.keys and story.role != "again" and story.top.made_by != "rollback":
            self.require(self.latest_time() >= AT, rule.JOB_IN_TIME, story, "began early")
        group_checks.check_beginning(self, story)
        undo_checks.check_beginning(self, story)
        if story.form == "approve":
            self._on_question(story)

    def _check_verdict(self, story, runner):
        row, state = story.row, story.state
        self.tally[str(state)] += 1
        self.require(state != "done" or HINT not in f"{row.message} {row.detail}", rule.NO_EXCUSES, story, row.message)
        self.require(story.group or story.called_off or row.unseen, rule.DELIVERED, story, "is not marked as unseen")
        self.require(not story.cancelled or state == "cancelled", rule.CANCEL_WINS, story)
        if not story.group:
            self.require(all(each.ending for each in story.subtree), rule.NONE_LEFT, story.subtree)
            undo_checks.check_end(self, story)
        if not story.began_at:
            group_checks.check_unreached(self, story)
        elif story.members:
            group_checks.check_verdict(self, story)
        elif state == "cancelled":
            group_checks.check_cut_short(self, story)
        else:
            verdict_checks.check_verdict(self, story, runner)
