"""The witness sees every order, poll, job, commit, message and action, and shares no logic with the product."""

import math
from collections import Counter

from tests.simulation import invariants as rule
from tests.simulation.group_checks import earned_states, is_swept, why_stranded
from tests.simulation.plans import CHANNELS, EVERY
from tests.simulation.story import Row

_SELECT = f"SELECT {', '.join(Row._fields)} FROM watches ORDER BY id"
# A member's action that may have failed makes its group unseen, even one that was cancelled.
_MEMBERS_NEWS = """SELECT 1 FROM outbox JOIN watches ON watches.id = watch_id
                   WHERE root = ? AND json_extract(payload, '$.reported')"""
_JOB_START_SECONDS = 60
_EXTRA_POLLS_A_SECOND, _BURST = 10, 8


class Witness:
    """Notes each breach of an invariant in one history."""

    def __init__(self, sqlite, clock):
        self.breaches = []
        self.stories = {}
        self.crashes = self.clock_jumps = 0
        # The orders that were carried out, by verb.
        self.orders = Counter()
        self._sqlite, self._clock = sqlite, clock
        self._rows = []
        self._pollers = set()
        self._seq = 0
        self._earliest_time = self._latest_time = clock.time()

    def require(self, holds, invariant, detail):
        """Noted rather than raised, because the product would catch it."""
        if not holds:
            self.breaches.append(f"{invariant}: {detail}")

    def latest_time(self):
        """The latest that the wall clock has shown. It is also to be called just before and after the clock is set."""
        now = self._clock.time()
        self._earliest_time, self._latest_time = min(self._earliest_time, now), max(self._latest_time, now)
        return self._latest_time

    def killed(self, process):
        self.crashes += bool(process.runner)

    def poll_began(self, name, process):
        """Returns the list to which what the target says is to be added."""
        story = self.stories[name]
        self._pollers.add(process)
        self.require(story.state != "cancelled", rule.CANCEL_WINS, f"{name} was polled")
        self.require(story.state in ("active", "cancelled"), rule.ENDS_ONCE, f"{name} was polled after its verdict")
        self.require(not story.decided_by(process), self._if_edited(story, rule.KEPT), f"{name} was polled again")
        self._check_turn(story, "was polled")
        return story.readings[process]

    def file_polled(self, name, says):
        story, now = self.stories[name], self._clock.monotonic()
        story.poll_times.append(now)
        story.unreadable_since = None if says in ("ok", "running", "failed") else story.unreadable_since or now
        seconds = now - story.poll_times[0]
        most = self._most_regular_polls(seconds) + (
            _EXTRA_POLLS_A_SECOND * seconds + _BURST if story.plan.unpaced else 0
        )
        polls = len(story.poll_times) - 1  # without the one at the deadline
        self.require(polls <= most, rule.PACE, f"{name} was polled {polls + 1} times in {seconds:.2f} s")

    def _most_regular_polls(self, seconds):
        """An order, a jump of the clock or a change of runner may each bring one forward."""
        return 1 + int(seconds / EVERY + 0.11) + self.orders.total() + self.clock_jumps + len(self._pollers) - 1

    def job_started(self, name):
        story = self.stories[name]
        story.job_starts += 1
        self.require(story.job_starts == 1, rule.JOB_ONCE, f"{name} started again")
        for each in (story, *story.groups()):
            self.require(not each.ending, rule.JOB_CANCELLED, f"{name} started, but {each.name} is {each.state}")
            deadline = (each.row and each.row.deadline) or math.inf
            self.require(self._clock.time() <= deadline, rule.JOB_IN_TIME, f"{name} started too late for {each.name}")
        self._check_turn(story, "started")

    def _check_turn(self, story, did):
        self.require(story.has_turn(), rule.IN_ORDER, f"{story.name} {did}")
        stored_as_paused = any(each.row and each.row.paused_at is not None for each in (story, *story.groups()))
        paused = stored_as_paused or self.latest_time() < story.paused_until
        self.require(not paused, rule.PAUSE_HOLDS, f"{story.name} {did}")

    def _if_edited(self, story, invariant):
        return f"{rule.NEW_CONDITIONS}, and {invariant}" if story.edited else invariant

    def message(self, name, channel, state):
        story = self.stories[name]
        story.sent[channel] += 1
        self.require(not story.silent, rule.CANCEL_WINS, f"{name} sent a message")
        self.require(story.silent or story.state == state, rule.DELIVERED, f"{name} is {story.state}, but said {state}")

    def action(self, name, key):
        story = self.stories[name]
        story.actions.append(key)
        self.require(story.state != "cancelled", rule.CANCEL_WINS, f"{name} ran an action")
        self.require(len(story.actions) == 1, rule.AT_MOST_ONCE, f"{name} ran {story.actions}")
        self.require(self._is_its_action(story, key), rule.TRUE_VERDICTS, f"{name} ran {key}")

    def action_in_doubt(self, name, key):
        self.require(self._is_its_action(self.stories[name], key), rule.DELIVERED, f"{name} doubted {key}")

    def _is_its_action(self, story, key):
        return story.ending and story.began and (key == "on_done") == (story.state == "done")

    def committed(self, process):
        before, self._rows = self._rows, self._sqlite.execute(_SELECT).fetchall()
        if process.order and process.order.verb == "edit" and before == self._rows:
            return  # another edit came in between, so this one has written nothing and will try again
        if process.order:  # a command's first transaction carries out its order
            self._ordered(process.order)
            process.order = None
        elif before == self._rows:
            return
        rows = {row.name: row for row in map(Row._make, self._rows)}
        ended = [story for story in self.stories.values() if self._has_just_ended(story, rows.get(story.name))]
        numbers = sorted(story.row.seq for story in ended if not story.group)
        self.require(sorted({*numbers, self._seq}) == [self._seq, *numbers], rule.ENDS_ONCE, "a number is used again")
        self._seq = max([self._seq, *numbers])
        for story in reversed(ended):  # members before their groups
            story.swept = story.group in ended and is_swept(story)
        for story in ended:
            self._check_verdict(story, process)
        for story in self.stories.values():
            if story.row and not story.ending and (why := why_stranded(story)):
                self.require(False, rule.GROUP_MOVES_ON, f"{story.name} {why}")

    def _ordered(self, order):
        self.orders[order.verb] += 1
        story = order.story
        story.skipped |= order.verb == "skip"
        if order.verb == "edit" and story.plan.form == "file":
            story.held_before = story.times_held() if order.argument[0] == story.holds_on else 0
            story.holds_on, story.fails_on = order.argument
            story.edited = True
        for each in story.walk():
            each.cancelled |= order.verb in ("cancel", "skip", "delete") and not each.ending
            each.deleted |= order.verb == "delete"
            if order.verb == "resume":
                each.paused_until = -math.inf
            elif order.verb == "pause":
                each.paused_until, each.held_before = order.at + order.argument, 0

    def _has_just_ended(self, story, row):
        before, story.row = story.row, row
        if row is None:
            if before:
                story.ending = story.ending or ("cancelled",)
                self.require(story.deleted, rule.DELIVERED, f"{story.name} was pruned")
            return False
        story.id = row.id
        story.began |= not row.queued
        if story.ending:
            if row.unseen and story.ending != row[:5] and self._sqlite.execute(_MEMBERS_NEWS, (row.id,)).fetchone():
                story.ending = (*story.ending[:2], row.unseen, *story.ending[3:])
            self.require(story.ending == row[:5], rule.ENDS_ONCE, f"{story.name} was {story.ending}, is {row[:5]}")
            return False
        if row.state != "active":
            story.ending = row[:5]
            return True
        if before and before.version != row.version:
            story.readings.clear()
        # A member's pause gives way to the deadline of a group that is not paused itself.
        for group in story.groups():
            if group.row.deadline and group.row.paused_at is None:
                story.paused_until = min(story.paused_until, group.row.deadline)
        return False

    def _check_verdict(self, story, process):
        name, state = story.name, story.state
        self.require(story.group or story.silent or story.row.unseen, rule.DELIVERED, f"{name} is not marked as unseen")
        if story.cancelled:
            self.require(state == "cancelled", rule.CANCEL_WINS, f"{name} is {state}")
        elif story.swept:
            return
        elif story.row.reason == "not-run" and not (story.members and story.began):
            self.require(self._may_be_left_unrun(story), rule.TRUE_VERDICTS, f"{name} is said not to have run")
        elif story.members:
            members = [(member.state, member.skipped) for member in story.members]
            earned = state in earned_states(story, self.latest_time())
            self.require(earned, rule.GROUP_VERDICTS, f"{name} is {state}, with members {members}")
        else:
            invariant = self._if_edited(story, rule.TRUE_VERDICTS)
            self.require(self._is_earned(story, process), invariant, f"{name} is {state}: {story.readings[process]}")

    def _may_be_left_unrun(self, story):
        if not story.began:
            return story.after and story.after.ending and story.after.state != "done"
        now = self.latest_time()
        late = now - self._earliest_time >= _JOB_START_SECONDS or any(Row(*row).late for row in self._rows)
        return story.plan.form == "exec" and not story.job_starts and (late or now >= story.row.deadline)

    def _is_earned(self, story, process):
        row, said, undecided = story.row, story.last_said(process), not story.decided_by(process)
        [(polls,)] = self._sqlite.execute("SELECT polls FROM watches WHERE id = ?", [row.id])
        at_bound = self.latest_time() >= (row.deadline or math.inf) or polls >= (row.max_polls or math.inf)
        # One poll can't show that something has held for a while.
        enough = story.times_held() > ("stable_for" in story.plan.keys)
        if story.state == "errored" and story.plan.unpaced and said == "down" and not at_bound:
            counted = self._most_regular_polls(story.poll_times[-1] - (story.unreadable_since or story.poll_times[0]))
            wanted = story.plan.keys.get("max_errors", 10)
            self.require(counted >= wanted, rule.EXTRA_POLLS, f"{story.name} gave up after {counted} of {wanted}")
        return {
            "done": said == story.holds_on and enough,
            "failed": said == story.fails_on,
            "timed_out": at_bound and undecided,
            "errored": said in ("down", "denied") or (at_bound and undecided),
        }.get(story.state)

    def conclude(self):
        """When all has come to rest."""
        fates = dict(self._sqlite.execute("SELECT json_extract(payload, '$.values.label'), status FROM outbox"))
        for name, story in self.stories.items():
            self.require(story.ending or not story.row, rule.ENDS_ONCE, f"{name} never ended")
            observed = {story.decided_by(process) for process in list(story.readings) if not process.dead} - {None}
            self.require(story.state == "cancelled" or observed <= {story.state}, rule.KEPT, f"{name} was {observed}")
            if not story.ending or story.silent or not story.plan.tells:
                continue
            for channel in CHANNELS:
                self.require(1 <= story.sent[channel] <= 1 + self.crashes, rule.DELIVERED, f"{name} sent {story.sent}")
            if story.state == "cancelled" or not story.began:
                continue
            fate = fates.get(name, "missing" if story.row else "pruned with its watch")
            excused = fate in ("skipped", "pruned with its watch") or (fate == "outcome unknown" and self.crashes)
            self.require(excused or (story.actions and fate == "done"), rule.DELIVERED, f"{name}'s action is {fate}")
