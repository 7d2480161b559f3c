"""The invariants. The witness sees every poll, commit, message and action, and shares no logic with the product."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

ENDS_ONCE = "every watch ends exactly once"
TRUE_VERDICTS = "a verdict follows from what was read"
CANCEL_WINS = "nothing is polled or fired after a cancel"
DELIVERED = "every verdict is delivered"
AT_MOST_ONCE = "no action runs twice"
KEPT = "a verdict that was observed is kept"
NOT_STRANDED = "work has a runner, unless that was stopped or killed"
NO_BUGS = "no process meets an internal error"

CHANNELS = ("ops", "chat")
STABLE_FOR = 1.5


@dataclass
class Story:
    """What happened to one watch."""

    steady: bool = False
    # (state, seq, unseen, ended_at, message), as first committed.
    ending: tuple | None = None
    # By process: (when, what the target said).
    readings: dict = field(default_factory=lambda: defaultdict(list))
    sent: Counter = field(default_factory=Counter)
    actions: list = field(default_factory=list)

    @property
    def state(self):
        return self.ending[0] if self.ending else "active"

    def decided_by(self, process):
        said = self.readings[process][-1][1] if self.readings[process] else None
        return {"failed": "failed", "ok": None if self.steady else "done"}.get(said)


class Witness:
    def __init__(self, sqlite, clock):
        self.breaches = []
        self.stories = defaultdict(Story)
        self.crashes = 0
        self._sqlite, self._clock = sqlite, clock
        self._stored = {}
        self._seq = 0
        self.latest_time = 0

    def require(self, holds, invariant, detail):
        """Noted rather than raised, because the product would catch it."""
        if not holds:
            self.breaches.append(f"{invariant}: {detail}")

    def killed(self, process):
        self.crashes += bool(process.runner)

    def poll_began(self, name, process):
        story = self.stories[name]
        self.require(story.state != "cancelled", CANCEL_WINS, f"{name} was polled")
        self.require(story.state in ("active", "cancelled"), ENDS_ONCE, f"{name} was polled after its verdict")
        self.require(not story.decided_by(process), KEPT, f"{name} was polled again")

    def poll_ended(self, name, process, said):
        self.stories[name].readings[process].append((self._clock.monotonic(), said))

    def message(self, name, channel, state):
        story = self.stories[name]
        story.sent[channel] += 1
        self.require(story.state != "cancelled", CANCEL_WINS, f"{name} sent a message")
        self.require(story.state in (state, "cancelled"), DELIVERED, f"{name} is {story.state}, but said {state}")

    def action(self, name, key):
        story = self.stories[name]
        story.actions.append(key)
        self.require(story.state != "cancelled", CANCEL_WINS, f"{name} ran an action")
        self.require(len(story.actions) == 1, AT_MOST_ONCE, f"{name} ran {story.actions}")
        self.require(story.ending and (key == "on_done") == (story.state == "done"), TRUE_VERDICTS, f"{name} ran {key}")

    def action_in_doubt(self, name, key):
        state = self.stories[name].state
        self.require(state != "active" and (key == "on_done") == (state == "done"), DELIVERED, f"{name} doubted {key}")

    def committed(self, process):
        select = """SELECT name, state, seq, unseen, ended_at, message, deadline, polls, max_polls
                    FROM watches ORDER BY seq"""
        before, self._stored = self._stored, {row[0]: row[1:] for row in self._sqlite.execute(select)}
        for name in before.keys() - self._stored.keys():
            self.stories[name].ending = self.stories[name].ending or ("cancelled",)
            self.require(not process.runner, DELIVERED, f"{name} was pruned")
        for name, row in self._stored.items():
            story = self.stories[name]
            if story.ending:
                self.require(story.ending == row[:5], ENDS_ONCE, f"{name} was {story.ending}, and is {row[:5]}")
            elif row[0] != "active":
                story.ending = row[:5]
                self.require(row[1] > self._seq, ENDS_ONCE, f"{name} has a number that was given before")
                self._seq = row[1]
                self._check_verdict(name, story, process, *row[5:])

    def _check_verdict(self, name, story, process, deadline, polls, max_polls):
        state, _, unseen, *_ = story.ending
        if state == "cancelled":
            self.require(not process.runner, TRUE_VERDICTS, f"a runner cancelled {name}")
            return
        readings = story.readings[process]
        said = readings[-1][1] if readings else None
        now = max(self.latest_time, self._clock.time())
        at_bound = (deadline is not None and now >= deadline) or (max_polls is not None and polls >= max_polls)
        earned = {
            "done": said == "ok" and (not story.steady or self._held(story)),
            "failed": said == "failed",
            "timed_out": at_bound and not story.decided_by(process),
            "errored": said in ("down", "denied") or (at_bound and not story.decided_by(process)),
        }
        self.require(earned[state], TRUE_VERDICTS, f"{name} is {state} after {readings}")
        self.require(unseen, DELIVERED, f"{name} is not marked as unseen")

    def _held(self, story):
        """One poll can't show that something has held for a while."""
        return sum(said == "ok" for readings in story.readings.values() for _, said in readings) >= 2

    def conclude(self):
        """When all has come to rest."""
        fates = dict(self._sqlite.execute("SELECT json_extract(payload, '$.values.label'), status FROM outbox"))
        for name in self._stored:
            self.require(self.stories[name].ending, ENDS_ONCE, f"{name} never ended")
        for name, story in self.stories.items():
            observed = {story.decided_by(process) for process in list(story.readings) if not process.dead} - {None}
            self.require(story.state == "cancelled" or observed <= {story.state}, KEPT, f"{name} was {observed}")
            if story.state in ("active", "cancelled"):
                continue
            for channel in CHANNELS:
                self.require(1 <= story.sent[channel] <= 1 + self.crashes, DELIVERED, f"{name} sent {story.sent}")
            delivery_outcome = fates.get(name, "pruned with its watch" if name not in self._stored else "missing")
            excused = delivery_outcome in ("skipped", "pruned with its watch") or (
                delivery_outcome == "outcome unknown" and self.crashes
            )
            self.require(
                excused or (story.actions and delivery_outcome == "done"),
                DELIVERED,
                f"the action of {name} is {delivery_outcome}",
            )
