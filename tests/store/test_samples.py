"""What any release has stored opens whole in this one, and goes on from where it was."""

import json
import shutil

import pytest

from tests.store.sample import PLACE, SAMPLES
from tests.support.stored import private_files, sql
from tests.support.waiting import eventually
from watchtui._control.admission import load_definition
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._home.environment import load_environment
from watchtui._home.paths import Home
from watchtui._store import queries
from watchtui._store.database import open_database
from watchtui._store.schema import MIGRATIONS


@pytest.fixture(params=range(1, len(MIGRATIONS) + 1))
def expected(request, program):
    """Installs the sample of one format, with the test's folder as the watches' own. Gives its records."""
    shutil.copytree(SAMPLES / f"format-{request.param}", program.home, dirs_exist_ok=True)
    for file in private_files():
        file.write_text(file.read_text().replace(PLACE.folder, str(program.folder)))
    return [json.loads(line) for line in (program.home / "records.jsonl").read_text().splitlines()]


def named(records, name):
    return next((each for each in records if each["name"] == name), None)


def as_then(now, then):
    """A record, less the fields that were added after its sample was made."""
    kept = {key: now[key] for key in then}
    if then.get("members"):
        kept["members"] = [as_then(*pair) for pair in zip(now["members"], then["members"], strict=True)]
    return kept


def test_status_counts_without_upgrading(program, expected):
    before = sql("PRAGMA user_version")
    assert (program.record("status")["unseen"], sql("PRAGMA user_version")) == (4, before)


def test_it_opens_whole(program, expected):
    assert {each["state"] for each in expected} == {"active", "done", "failed", "timed_out", "errored", "cancelled"}
    records = program.records("list")
    assert [as_then(*pair) for pair in zip(records, expected, strict=True)] == expected
    nights, runbooks = (int(bool(named(expected, name))) for name in ("night", "release"))
    counts = {"active": 2 + 2 * nights + runbooks, "unseen": 4, "failed": 3, "failed_actions": 0, "paused": nights}
    assert program.record("status") == counts | {
        "approvals": runbooks,
        "jobs_left": 0,
        "runner_deaths": 0,
        "runner": None,
    }
    receipts = [program.run("show", each["id"]) for each in expected]
    assert {receipt.code for receipt in receipts} == {0}
    assert "connection refused" in receipts[3].out and "sample-password" not in receipts[3].out


async def test_its_definitions_are_still_accepted_and_mean_the_same(expected):
    async with open_database(Home.find()) as database:
        stored = [await queries.definition(database, each["id"]) for each in expected]
    hidden = TypedSecrets(load_environment(Home.find(), stored[0].environment).hidden)
    definitions = [load_definition(each.keys, each.add_context, hidden) for each in stored]
    assert [definition.name for definition in definitions] == [each["name"] for each in expected]
    assert definitions[3].target.url == "https://me:sample-password@app.example/job"


async def test_its_schema_is_the_one_that_a_new_database_gets(expected, tmp_path, monkeypatch):
    """So an edit to a released step, in place of a new step, fails here."""
    schemas = []
    for folder in (Home.find().state, str(tmp_path / "new")):
        monkeypatch.setenv("WATCHTUI_HOME", folder)
        async with open_database(Home.find()):
            schemas.append(sql("SELECT name, sql FROM sqlite_master ORDER BY name"))
    assert schemas[0] == schemas[1]


def test_it_resumes(program, web, expected):
    web.script("/ops", "")
    program.config(channels={"ops": f"json://{web.address}/ops"}, keep="forever")
    # This passes only for a watch that remembers its stage and the first build that it saw.
    (program.folder / "device.json").write_text('{"phase": "up", "build": 2, "left": 0}')
    (program.folder / "app.log").write_text("starting\nready\n")
    if runbook := named(expected, "release"):
        assert program.run("approve", runbook["id"]).code == 0
        eventually(lambda: program.runner() is None and not program.record("status")["active"], 60)
    assert program.run("run", "--until-idle").code == 0
    staged, overdue, *_ = program.records("list")
    assert (staged["state"], staged["polls"], overdue["state"], overdue["late"]) == ("done", 4, "done", True)
    titles = sorted(request.json()["title"] for request in web.requests())
    assert titles == ["retried: failed", "retried: on_fail may have failed", "staged: done", "undelivered: done"]
    actions = sorted((program.folder / "actions").read_text().splitlines())
    assert actions == ["pending undelivered 4.2", "resumed staged 4.2"]
    assert "outcome unknown" in program.run("show", 4).out
    assert len(private_files()) == bool(runbook)  # which may still be retried
    assert program.add("--no-start", file="x", timeout=60) == expected[-1]["id"] + 1
    if night := named(expected, "night"):
        assert (program.show(night["id"])["state"], program.show(expected[-1]["id"])["state"]) == ("done", "done")
        assert (program.folder / "ran-ready").exists()
    if runbook:
        assert (program.show(runbook["id"])["state"], program.show(runbook["id"])["rollback"]) == ("failed", "done")
        left = [
            (program.folder / name).exists() for name in ("deployed-a", "deployed-b", "restored-s-17", "cleaned-up")
        ]
        assert left == [True, False, True, True]
