import textwrap

import pytest

from tests.support.histories import StoredStory, time_zone
from tests.support.story import DOWN, lines
from watchtui._control import client
from watchtui._control.receipts import receipt_for
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.errors import UnknownWatch
from watchtui._core.verdicts.outbox import Status
from watchtui._home.paths import Home
from watchtui._store import outbox, queries
from watchtui._store.database import open_database


@pytest.fixture
async def database():
    with time_zone("CET-1"):
        async with open_database(Home.find()) as database:
            yield database


@pytest.fixture
def told(database):
    async def receipt_after(*readings, **keys):
        story = await StoredStory(database, **keys).poll(*readings)
        return await receipt_for(database, story.id, story.now)

    return receipt_after


async def test_a_receipt_tells_the_whole_story_of_a_failure(told):
    readings = [{"result": None, "step": "build"}, {"result": None, "step": "test"}, DOWN, {"result": "FAILURE"}]
    text = await told(*readings, until='result == "SUCCESS"', fail_when='result == "FAILURE"', notify="ops")
    assert text == textwrap.dedent("""\
        watch 1: job
        state:      failed (non-converged, fail-condition)
        message:    job: failed: result is "FAILURE"
        cause:      result is "FAILURE"
        http:       http://app.example/job
        until:      result == "SUCCESS"
        fail_when:  result == "FAILURE"
        polls:      4, every 1s
        started:    2027-01-15 09:00:00 +0100
        ended:      2027-01-15 09:00:03 +0100 (after 3s)

        timeline (4 changes):
          09:00:00  poll 1  result is null
          09:00:01  poll 2  step: "build" -> "test"
          09:00:02  poll 3  connection refused
          09:00:03  poll 4  result is "FAILURE"

        messages and actions:
          message to ops -> pending""")


async def test_an_active_watch_says_why_not_yet(told):
    text = await told({"version": "4.1"}, {"version": "4.1"}, until='version == "4.2" and helthy', timeout="10m")
    assert '[false]   until: version == "4.2"  (version = "4.1", unchanged for 2s)' in text
    assert "hint: helthy is not in the reading" in text
    assert "(9m58s left)" in text


async def test_success_on_the_first_poll_carries_its_caveat(told):
    text = await told("ok")
    assert "(already true on the first poll)" in text
    assert "until:      ready() (the default)" in text


async def test_a_presets_condition_is_shown_as_such(told):
    preset = AddContext({"until": "done", "fail_when": "broken"})
    text = await told(add_context=preset, tool="ci.build", args={"number": 18}, until="step > 3")
    assert 'args:       {"number": 18}\nuntil:      step > 3\nfail_when:  broken (from the preset)' in text
    assert "not polled yet" in text


async def test_the_timeline_says_where_each_stage_began(told):
    stages = [{"name": "down", "until": "not reachable"}, {"name": "back", "until": "reachable"}]
    text = await told("up", DOWN, stages=stages)
    assert "stage 2 of 2: back" in text
    assert text.endswith('connection refused (now waiting for "back")')


async def test_a_long_timeline_is_shortened_and_says_by_how_much(told):
    text = await told(*({"n": n} for n in range(1, 151)), until="n > 999")
    assert "timeline (150 changes):" in text
    assert text.count("  poll ") + sum(int(row.split()[1]) for row in text.splitlines() if "more change" in row) == 150
    assert text.endswith("n is 150")


async def test_a_logs_receipt_ends_with_its_tail(told):
    text = await told(lines("booting", "ready"), log="app.log", match="ready")
    assert text.endswith("end of the log:\n       1  booting\n       2  ready")


async def test_typed_secrets_read_as_stars(told):
    target = {"url": "http://me:hunter2pass@app.example/", "headers": {"Authorization": "Bearer tok-123456"}}
    text = await told({"echo": "tok-123456"}, http=target, until="echo", on_done={"run": ["login", "hunter2pass"]})
    assert "http://me:***@app.example/" in text
    assert "on_done: run login '***'" in text
    assert not any(secret in text for secret in ("hunter2pass", "tok-123456", "{hidden"))


async def test_outside_text_can_neither_drive_a_terminal_nor_pass_for_a_field(told):
    text = await told({"note": "\x1b[2J\x07\nstate:      failed"}, until="note", message="{poll.note}")
    assert text.replace("\n", "").isprintable()
    assert [row for row in text.splitlines() if row.startswith("state:")] == ["state:      done (predicate-holds)"]


async def test_it_says_what_became_of_each_message_and_action(database):
    story = await StoredStory(database, notify=["ops", "mail"], on_done={"run": ["deploy", "{label}"]}).poll("ok")
    ops, mail, action = await queries.deliveries(database, story.id)
    await outbox.settle(database, ops, Status.DONE, "sent")
    await outbox.settle(database, mail, Status.PENDING, "connection refused", story.now + 2)
    await outbox.settle(database, action, Status.FAILED, "exit code 2")
    assert (await receipt_for(database, story.id, story.now)).splitlines()[-5:] == [
        "  message to ops -> sent",
        "  message to mail -> not sent after 1 attempt, trying again in 2s: connection refused",
        "  on_done: run deploy job -> failed: exit code 2",
        # These report the action's failure.
        "  message to ops -> pending",
        "  message to mail -> pending",
    ]


async def test_a_deleted_watch_has_no_receipt(database):
    story = await StoredStory(database).poll()
    await client.delete(database, [story.id])
    with pytest.raises(UnknownWatch):
        await receipt_for(database, story.id, story.now)
