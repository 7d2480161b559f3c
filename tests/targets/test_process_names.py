"""A process by its name or its pidfile."""

import os
import subprocess
import sys
import uuid

import psutil
import pytest

from watchtui._core.definitions.options import flatten, nest
from watchtui._core.kinds.process import ProcessSpec
from watchtui._targets.process_names import script_of
from watchtui._targets.readers import take_baseline


def start(*argv):
    return subprocess.Popen([sys.executable, *argv], stdin=subprocess.PIPE)


async def test_a_name_counts_the_scripts_that_run_and_not_those_that_mention_it(targets, tmp_path):
    script = tmp_path / f"job-{uuid.uuid4().hex}.py"
    script.write_text("import sys; sys.stdin.read()")
    spec = ProcessSpec(program=script.name)
    with start("-c", script.read_text(), script):
        assert "no running program" in (await targets.read(spec)).failure.text
        with start("-u", script), start(script):
            cursor = take_baseline(spec, "/", {})
            assert (await targets.read(spec, cursor=cursor)).facts == {"running": True, "count": 2}
            assert (await targets.read(ProcessSpec(program=str(script)))).facts["count"] == 2
        assert (await targets.read(spec, cursor=cursor)).absent


def test_a_name_never_finds_what_started_watchtui():
    found = take_baseline(ProcessSpec(program=psutil.Process().parent().name()), "/", {}).get("found", {})
    assert str(os.getppid()) not in found


async def test_a_pidfile_is_read_once_and_a_stale_one_is_unreadable(targets, tmp_path):
    pidfile = tmp_path / "app.pid"
    spec = ProcessSpec(pidfile=str(pidfile))
    assert "no file" in (await targets.read(spec)).failure.text
    with start("-c", "import sys; sys.stdin.read()") as job:
        pidfile.write_text(f"{job.pid}\r\n/data\r\n")
        cursor = take_baseline(spec, "/", {})
        pidfile.unlink()
        assert (await targets.read(spec, cursor=cursor)).facts["running"]
    assert (await targets.read(spec, cursor=cursor)).absent
    pidfile.write_text(str(job.pid))
    assert "stale" in (await targets.read(spec)).failure.text


@pytest.mark.parametrize(
    ("line", "script"),
    [
        ("python3.11 -X dev -m http.server", "http.server"),
        ("bash -euo pipefail run.sh x", "run.sh"),
        ("java -cp lib -jar app.jar", "app.jar"),
        ("sh -ec run.sh", None),
        ("vim run.sh", None),
    ],
)
def test_only_an_interpreter_has_a_script(line, script):
    assert script_of(line.split()) == script


@pytest.mark.parametrize("key", ["program", "pidfile"])
def test_the_flag_works_alone(key):
    assert nest({key: "x"}) == {"process": {key: "x"}}
    assert flatten({"process": {key: "x"}}) == {key: "x"}
