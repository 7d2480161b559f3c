"""A unit that systemd has unloaded reads as a success, whatever became of it."""

import json
from dataclasses import replace

import pytest

from tests.connectors.presets.test_machines import oneshot, unit
from tests.support.bench import Exit, outcome
from watchtui._connectors.adapters.systemd import UnloadedUnit
from watchtui._core.reading import Reading
from watchtui._targets.target import Context

RUN = "a1" * 16
RUNNING, UNLOADED = oneshot("activating", "start", InvocationID=RUN), oneshot("inactive")
VANISHED = unit("inactive", LoadState="not-found", Type="")
STARTING = {"MESSAGE_ID": "7d4958e842da4a758f6c1cdc7b36dcc5", "JOB_TYPE": "start"}
FINISHED = {"MESSAGE_ID": "39f53479d3a045ac8e11786248231fbf", "JOB_TYPE": "start", "JOB_RESULT": "done"}
SUCCEEDED = {"MESSAGE_ID": "7ad2d189f7e94e70a38c781354912448"}
FAILED = {"MESSAGE_ID": "d9b373ed55a64feb8242e02dbe79a49c", "UNIT_RESULT": "exit-code"}
SKIPPED = {"MESSAGE_ID": "0e4284a0caca4bfc81c0bb6786972673"}
STOPPED = {"MESSAGE_ID": "9d1aaa27d60140bd96365438aad20286", "JOB_TYPE": "stop", "JOB_RESULT": "done"}
UNIT_WATCH = {"tool": "systemd.unit", "args": {"name": "app"}, "timeout": "1d"}


def journal(*records):
    return "".join(json.dumps(record) + "\n" for record in (STARTING, *records))


@pytest.mark.parametrize("after", [UNLOADED, VANISHED])
@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([SUCCEEDED, FINISHED], "done"),
        ([FINISHED], "done"),
        ([FAILED], "fail-condition"),
        ([SKIPPED, FINISHED], "fail-condition"),
        ([FINISHED | {"MESSAGE": "Condition check resulted in app being skipped."}], "fail-condition"),
        ([SUCCEEDED, STOPPED], "active"),
    ],
)
async def test_the_journal_s_record_of_the_run_decides(bench, after, records, expected):
    bench.fake("systemctl", UNLOADED, RUNNING, after)
    bench.fake("journalctl", journal(*records))
    assert outcome(await bench.watch("systemd.unit", 3, name="app")) == expected
    assert bench.argv("journalctl")[-3:] == [f"INVOCATION_ID={RUN}", "+", f"USER_INVOCATION_ID={RUN}"]


@pytest.mark.parametrize("answer", ["", journal(), Exit("No journal files were opened")])
async def test_without_a_record_the_watch_is_blocked_and_says_why(bench, answer):
    bench.fake("systemctl", RUNNING, UNLOADED)
    bench.fake("journalctl", answer)
    watch = await bench.run(UNIT_WATCH)
    assert outcome(watch) == "unreadable"
    assert "RemainAfterExit" in watch.message


async def test_a_watch_that_only_awaits_the_end_holds_without_a_record_and_shows_no_result(bench):
    bench.fake("systemctl", RUNNING, UNLOADED)
    bench.fake("journalctl", "")
    watch = await bench.run(UNIT_WATCH | {"until": 'captured.active == "inactive"'})
    assert outcome(watch) == "done"
    assert "Result=" not in watch.last
    bench.fake("systemctl", RUNNING, UNLOADED)
    until = 'captured.active == "inactive" and captured.result == "success"'
    assert outcome(await bench.run(UNIT_WATCH | {"until": until})) == "unreadable"


async def test_a_record_that_is_written_late_still_counts(bench):
    bench.fake("systemctl", UNLOADED, RUNNING, UNLOADED)
    bench.fake("journalctl", journal(), journal(FINISHED))
    assert outcome(await bench.watch("systemd.unit", name="app")) == "done"


async def test_the_last_run_s_record_is_not_taken_for_that_of_a_run_that_was_missed(bench):
    bench.fake("systemctl", oneshot("failed", "failed", InvocationID=RUN, Job=81), UNLOADED)
    bench.fake("journalctl", journal(FAILED))
    assert outcome(await bench.run(UNIT_WATCH)) == "unreadable"


async def test_a_transient_unit_is_missing_once_its_result_was_given(bench):
    bench.fake("systemctl", RUNNING, VANISHED)
    bench.fake("journalctl", journal(FINISHED))
    watch = await bench.run({"tool": "systemd.unit", "args": {"name": "app"}, "until": "gone()", "timeout": "1d"})
    assert outcome(watch) == "done"


async def test_the_run_is_remembered_across_a_restart_of_the_runner(bench):
    bench.fake("journalctl", journal(FAILED))
    context = Context(str(bench.folder), bench.env, None)
    cursor = (await UnloadedUnit().adapt(Reading(RUNNING), context)).cursor
    reading = await UnloadedUnit().adapt(Reading(UNLOADED), replace(context, cursor=cursor))
    assert {"ActiveState=failed", "Result=exit-code"} <= set(reading.text.splitlines())
