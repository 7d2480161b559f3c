"""No success carries a warning: what speaks against one makes it ambiguous, and a hint goes when the watch holds."""

import random
from dataclasses import replace

import pytest

from tests.support.story import DENIED, DOWN, MISSING, START, Story, lines
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.reading import Cause, Decoding, Failure, Reading
from watchtui._core.verdicts.lifecycle import with_baseline

STORED = AddContext(stored=True)
NO_SUCH_NAME = Reading("{}", absent=True)
GARBLED = Reading("ok \ufffd", decoding=Decoding(replaced=True))


def ran(stdout, stderr="", code=0):
    facts = {"exit_code": code, "stderr": stderr}
    if code:
        return Reading(facts=facts, failure=Failure(Cause.DOWN, f"exit code {code}"), output=stdout + stderr)
    return Reading(stdout, facts)


@pytest.mark.parametrize(
    ("test", "reply"),
    [
        ("len(erors) > 0", {"errors": []}),
        ("ERRORS", {"errors": 1}),
        ("fialed", {"failed": True}),
        ("job.stat == 'bad'", {"job": {"state": "bad"}}),
        ("any(n.faild for n in nodes)", {"nodes": [{"failed": True}]}),
        ("state == failed", {"state": "failed"}),
    ],
)
def test_a_misspelt_failure_test_makes_a_success_ambiguous(test, reply):
    story = Story(until="done", fail_when=test).poll({"done": True, **reply})
    assert story.ending == "ambiguous" and "fail_when seems unable to fire" in story.record["detail"]


@pytest.mark.parametrize(
    "test", ["aborted", "has(error)", "default(error, null)", "has(error) and error.code > 1", "error or errors", "err"]
)
def test_a_field_that_is_simply_absent_or_declared_optional_is_no_doubt(test):
    assert Story(until="done", fail_when=test).poll({"done": True, "errors": []}).ending == "done"


def test_a_doubt_outlasts_the_poll_that_showed_it_until_the_field_turns_up():
    keys = {"until": "done", "fail_when": "error"}
    assert Story(**keys).poll({"errors": 1}, DOWN, {"done": True}).ending == "ambiguous"
    assert Story(**keys).poll({"errors": 1}, {"error": None}, {"done": True}).ending == "done"


def test_correcting_the_failure_test_lifts_its_doubt():
    story = Story(contains="ok", fail_contains="ERROR|FATAL").poll("FATAL")
    story.definition = Story(contains="ok", fail_match="ERROR|FATAL").definition
    assert story.poll("ok").ending == "done"


@pytest.mark.parametrize(
    ("keys", "readings", "advice"),
    [
        ({"fail_contains": "ERROR|FATAL"}, ["FATAL", "ok"], "as fail_match"),
        ({"fail_contains": "^ERROR"}, ["ok\nERROR"], "as fail_match"),
        ({"fail_match": "exit (1)"}, ["exit (1) ok"], "as fail_contains"),
        ({"fail_match": "a+b", "log": "a.log"}, [lines("a+b"), lines("ok", first=2)], "as fail_contains"),
        ({"fail_contains": "Échec"}, [GARBLED], "encoding"),
        ({"fail_contains": "ERROR|FATAL", "command": "job"}, [ran("ok", "FATAL")], "as fail_match"),
        ({"fail_when": '"FATAL" in text', "command": "job"}, [ran("ok", "FATAL")], "2>&1"),
        ({"fail_when": "failed"}, ['{"state": "ok", "failed": tr'], "does not parse"),
    ],
    ids=str,
)
def test_a_failure_test_that_could_not_see_the_failure_makes_a_success_ambiguous(keys, readings, advice):
    story = Story(contains="ok", **keys).poll(*readings)
    assert story.ending == "ambiguous" and advice in story.record["detail"]


@pytest.mark.parametrize(
    ("keys", "readings"),
    [
        ({"fail_contains": "ERROR|FATAL"}, ["ok"]),
        ({"fail_contains": "[ERROR]"}, ["ok, READY"]),
        ({"fail_contains": "v1.0"}, ["ok v100"]),
        ({"fail_contains": "FATAL"}, [GARBLED]),
        ({"fail_contains": "Échec", "encoding": "utf-8"}, [GARBLED]),
        ({"fail_contains": "Échec"}, [replace(GARBLED, text="\ufffd"), "ok"]),
        ({"fail_match": "^(?!ok)", "command": "job"}, [ran("ok", "deprecated")]),
    ],
    ids=str,
)
def test_a_sound_failure_test_is_not_doubted(keys, readings):
    assert Story(contains="ok", **keys).poll(*readings).ending == "done"


@pytest.mark.parametrize(("errors", "ending"), [(0, "done"), (3, "fail-condition")])
def test_a_success_waits_until_the_failure_test_has_a_files_fields(errors, ending):
    text = f"state: finished\nerrors: {errors}\n"
    story = Story(file="report.yaml", parse="yaml", contains="finished", fail_when="errors > 0").poll(text)
    assert story.ending == "active" and story.poll(text).ending == ending


def test_the_absence_of_a_regex_given_as_plain_text_is_no_success():
    assert Story(until='"Pending|Running" not in text').poll("Running").ending == "ambiguous"
    assert Story(until='"Pending|Running" not in text').poll("Done").ending == "done"


@pytest.mark.parametrize("key", ["fail_match", "fail_contains"])
def test_a_commands_failure_is_looked_for_on_stderr_of_a_readable_poll(key):
    keys = {"command": "job", "contains": "started", key: "FATAL: x"}
    assert Story(**keys).poll(ran("started", "\x1b[31mFATAL\x1b[0m: x")).ending == "fail-condition"
    assert Story(**keys).poll(ran("", "FATAL: x", code=1)).ending == "active"


def test_success_is_not_looked_for_on_stderr_and_the_wait_says_so():
    story = Story(command="job", contains="ready").poll(ran("", "ready"))
    assert story.ending == "active" and "2>&1" in story.watch.explanation.warnings[0]


def test_an_awaited_exit_code_does_not_excuse_the_failure_in_its_output():
    story = Story(command="job", until="command.exit_code == 3", fail_contains="FATAL").poll(ran("FATAL", code=3))
    assert story.ending == "ambiguous" and "ok_codes" in story.record["detail"]


@pytest.mark.parametrize("refusal", [DENIED, Reading.failed(Cause.THROTTLED, "HTTP 429", status=429)])
def test_a_server_that_refuses_is_not_down(refusal):
    assert Story(until="not reachable").poll("up", refusal).ending == "active"


@pytest.mark.parametrize(
    ("keys", "readings"),
    [
        ({}, [MISSING]),
        ({}, [DOWN, MISSING]),
        ({"stable_for": 60}, [MISSING]),
        ({"dns": "old.test"}, [NO_SUCH_NAME]),
    ],
)
def test_a_stored_watch_cannot_report_the_removal_of_what_it_never_saw(keys, readings):
    story = Story(STORED, until="gone()", **keys).poll(*readings)
    assert story.definition.needs_first_look
    assert story.ending == "ambiguous" and "misspelt" in story.record["detail"]


@pytest.mark.parametrize("context", [AddContext(), replace(STORED, after_job=True), replace(STORED, after_watch=True)])
def test_a_wait_and_what_follows_other_work_take_an_absence_as_it_is(context):
    story = Story(context, until="gone()").poll(MISSING)
    assert (story.ending, story.record["detail"], story.definition.needs_first_look) == ("done", "HTTP 404", False)


def test_any_sight_of_the_target_makes_its_absence_a_removal():
    assert Story(STORED, until="gone()").poll("here", MISSING).ending == "done"
    assert Story(STORED, stages=[{"until": "gone()"}, {"until": "reachable"}]).poll(MISSING, "here").ending == "done"
    assert not Story(STORED, until="not gone()").definition.needs_first_look
    step = Story(STORED, until="gone()")
    step.watch = with_baseline(step.definition, step.watch, Reading("here"), START)
    assert step.poll(MISSING).ending == "done"


def test_a_stage_that_was_passed_on_a_doubtful_reading_spoils_the_success():
    story = Story(stages=[{"contains": "a"}, {"contains": "b"}]).poll(Reading("a", doubt="it is cached"), "b")
    assert story.ending == "ambiguous"


SUCCESSES = [
    {"until": "ready()"},
    {"until": "not reachable"},
    {"until": "gone()"},
    {"until": "redy or done"},
    {"contains": "ok", "stable_for": 1},
    {"match": "ok (1)|done"},
    {"stages": [{"contains": "a|b"}, {"until": "reachable"}]},
]
FAILURES = [{}, {"fail_when": "eror"}, {"fail_contains": "x|y"}, {"fail_match": "a+b"}, {"fail_contains": "é"}]
TEXTS = ["ok", "x", "a|b", "a+b", "ok (1)", '{"done": true}', '{"ready": 1, "error": 1}', '{"done": tr', "ok \ufffd"]


def random_reading(dice):
    if dice.random() < 0.2:
        return replace(dice.choice([DOWN, MISSING, DENIED]), warnings=("a hint",))
    return Reading(
        dice.choice(TEXTS),
        warnings=dice.choice([(), ("a hint",)]),
        not_ready=dice.choice([None, "it is starting"]),
        doubt=dice.choice([None, None, None, "it is cached"]),
        decoding=Decoding(replaced=dice.random() < 0.2, guessed=dice.choice([None, "utf-16-le"])),
    )


def test_no_success_has_a_warning_or_a_doubt_whatever_came_before_it():
    dice, hinted_successes, doubted = random.Random(18), 0, 0
    for _ in range(600):
        context = AddContext(stored=dice.random() < 0.5, forwarded_agent=dice.random() < 0.5)
        story = Story(context, max_polls=6, on_done={"run": ["ssh"]}, **dice.choice(SUCCESSES), **dice.choice(FAILURES))
        hints = set()
        while story.watch.active:
            hints.update(story.watch.explanation.warnings)
            story.poll(reading := random_reading(dice))
        watch, hints = story.watch, {*hints, *reading.warnings}
        doubted += story.ending == "ambiguous"
        if story.ending == "done":
            hinted_successes += bool(hints)
            assert not (reading.doubt or watch.memory.doubts or watch.explanation.warnings)
            assert not any(text in f"{watch.detail} {watch.message}" for text in (*hints, "warning"))
    assert hinted_successes > 50 and doubted > 50
