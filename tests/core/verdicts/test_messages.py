"""A watch's words, and what its verdict puts in the outbox."""

from tests.support.story import DOWN, Story
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.secrets.masking import Mask
from watchtui._core.verdicts.outbox import Status, deliveries

ACTIONS = {"on_done": {"run": ["deploy", "{poll.build}"]}, "on_fail": {"run": ["page", "{reason}"]}}


def outbox(story):
    return deliveries(story.definition, story.definition.keys, story.watch)


def test_a_message_has_every_token_and_keeps_a_typo():
    message = "{label} {poll.a.0} {captured.n} {poll_count}/{max_polls} {elapsed} {verdict} {poll.typo}"
    story = Story(until="a", capture={"n": r"\d+"}, max_polls=9, every=90, message=message).poll(DOWN, {"a": [7]})
    assert story.watch.message == "job 7 7 2/9 1m30s predicate-holds {poll.typo}"


def test_a_fail_message_reads_the_last_readable_poll():
    story = Story(until="n == 9", max_polls=2, fail_message="{reason} at {poll.n}").poll({"n": 3}, DOWN)
    assert story.watch.message == "max-polls at 3"


def test_the_first_case_that_applies_words_the_progress():
    story = Story(until="done", progress=[{"when": "paused", "text": "waiting for a person"}, {"text": "{poll.n}%"}])
    assert story.poll({"paused": True}).watch.progress == "waiting for a person"
    assert story.poll({"n": 40}).watch.progress == "40%"
    assert story.poll({"done": True}).watch.progress is None


def test_an_ambiguous_case_decides_no_verdict():
    story = Story(until="done", progress=[{"when": "pods > 1", "text": "many"}]).poll({"pods": [1]})
    assert (story.ending, story.watch.progress) == ("active", None)


def test_conditions_see_a_secret_that_nothing_else_does():
    mask = Mask()
    mask.add("tok-5f1e22")
    story = Story(mask=mask, until='lower(key) == "tok-5f1e22"', message="{poll.key}").poll({"key": "tok-5f1e22"})
    assert story.ending == "done"
    assert "5f1e22" not in repr(story.watch)


def test_a_message_goes_to_each_channel_with_its_caveat():
    sent = outbox(Story(notify=["ops", "me"], message="up").poll("ok"))
    assert [(each.channel, each.payload["body"]) for each in sent] == [
        ("ops", "up (already true on the first poll)"),
        ("me", "up (already true on the first poll)"),
    ]


def test_a_quiet_ending_is_only_recorded():
    assert outbox(Story(AddContext(quiet=("on_done",)), notify=["ops"]).poll("ok")) == []


def test_the_action_fits_the_ending():
    [done] = outbox(Story(until="build", **ACTIONS).poll({"build": 7}))
    assert (done.payload["action"], done.payload["values"]) == (ACTIONS["on_done"], {"poll.build": "7"})
    [failed] = outbox(Story(until="build", max_polls=1, **ACTIONS).poll({}))
    assert (failed.payload["action"], failed.payload["values"]) == (ACTIONS["on_fail"], {"reason": "max-polls"})


def test_no_action_runs_past_twice_the_timeout():
    def status(past):
        return outbox(Story(timeout=100, **ACTIONS).to_deadline(past).poll("ok", late=True))[0].status

    assert (status(99), status(101)) == (Status.PENDING, Status.SKIPPED)
