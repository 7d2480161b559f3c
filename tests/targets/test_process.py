"""Whether a process runs, and how it ended, from the real kernel."""

import os
import shutil
import signal
import subprocess
import sys
import uuid

import psutil
import pytest

from tests.support.waiting import alive, eventually, soon
from watchtui._control import process_status
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.parse import define
from watchtui._core.errors import Refusal
from watchtui._core.kinds.process import ProcessSpec
from watchtui._core.parsing.fields import Fields
from watchtui._core.reading import Cause
from watchtui._system import process_info
from watchtui._system.process_exits import tells_exit_codes
from watchtui._targets.readers import take_baseline

STATUS = {"names": frozenset({"process.exit_code"})}
needs_exit_info = pytest.mark.skipif(not tells_exit_codes(), reason="needs Linux 6.15")


@pytest.fixture
def start():
    """Starts a shell that exits with the code that it is then given."""
    started = []

    def start(shell="sh", script="read code; exit $code"):
        started.append(subprocess.Popen([shell, "-c", script], stdin=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate() if not process.stdin.closed else process.wait()


@pytest.fixture
def own_shell(tmp_path):
    """A shell under a name that no other process has."""
    return str(shutil.copy(shutil.which("sh"), tmp_path / f"job{uuid.uuid4().hex[:8]}"))


async def following(targets, spec, **context):
    target = targets.open(spec, cursor=take_baseline(spec, str(targets.folder), {}), **context)
    assert (await target.read()).facts["running"]
    return target


@needs_exit_info
@pytest.mark.parametrize("code", [0, 23])
async def test_the_exit_code_is_known_after_the_parent_has_collected_it(targets, start, code):
    process = start()
    target = await following(targets, ProcessSpec(process.pid), **STATUS)
    process.communicate(f"{code}\n")
    for reading in (await target.read(), await target.read()):
        assert (reading.facts, reading.absent) == ({"running": False, "count": 0, "exit_code": code}, True)


@needs_exit_info
async def test_a_signal_gives_the_code_that_a_shell_would(targets, start):
    process = start()
    target = await following(targets, ProcessSpec(process.pid), **STATUS)
    process.kill()
    process.wait()
    reading = await target.read()
    assert (reading.facts["exit_code"], reading.summary) == (137, "killed by SIGKILL")


async def test_a_zombie_has_ended_and_tells_its_code_to_a_runner_that_came_later(targets, start):
    spec = ProcessSpec((process := start()).pid)
    cursor = take_baseline(spec, "/", {})
    print(7, file=process.stdin, flush=True)
    await soon(lambda: not alive(process.pid))
    reading = await targets.read(spec, cursor=cursor, **STATUS)
    assert reading.facts == {"running": False, "count": 0, "exit_code": 7}
    process.wait()
    assert (await targets.read(spec, cursor=reading.cursor, **STATUS)).facts == reading.facts


@needs_exit_info
async def test_a_zombie_that_may_not_be_inspected_is_waited_for(targets, start, monkeypatch):
    monkeypatch.setattr(process_info, "_may_inspect_zombie", lambda _: False)
    target = await following(targets, ProcessSpec((process := start()).pid), **STATUS)
    print(7, file=process.stdin, flush=True)
    await soon(lambda: not alive(process.pid))
    reading = await target.read()
    assert "exit_code" not in reading.facts and not (reading.failure or reading.absent)
    process.wait()
    assert (await target.read()).facts["exit_code"] == 7


async def test_a_status_that_was_missed_is_unknown_but_the_end_is_not(targets, start):
    spec = ProcessSpec((process := start()).pid)
    cursor = take_baseline(spec, "/", {})
    process.communicate("0\n")
    failure = (await targets.read(spec, cursor=cursor, **STATUS)).failure
    assert failure.cause is Cause.ENDED and failure.text.startswith("outcome unknown")
    assert (await targets.read(spec, cursor=cursor, names=frozenset({"gone"}))).absent


@needs_exit_info
@pytest.mark.parametrize(("codes", "expected"), [((0, 0), 0), ((3, 0), 3), ((0, 4), 4), ((3, 4), 3)])
@pytest.mark.parametrize("by", ["program", "pidfile"])
async def test_of_several_processes_the_first_bad_code_counts(targets, start, own_shell, by, codes, expected):
    first, second = start(own_shell), start(own_shell)
    (targets.folder / "all.pid").write_text(f"{first.pid}\n{second.pid}\n")
    spec = ProcessSpec(program=own_shell) if by == "program" else ProcessSpec(pidfile="all.pid")
    target = await following(targets, spec, **STATUS)
    first.communicate(f"{codes[0]}\n")
    assert (await target.read()).facts == {"running": True, "count": 1}
    second.communicate(f"{codes[1]}\n")
    assert (await target.read()).facts["exit_code"] == expected


@needs_exit_info
async def test_a_helper_that_its_parent_kills_is_no_failure(targets, start, own_shell):
    script = f"{own_shell} -c 'read x <&4' 4<>{targets.folder}/pipe & read x; kill $!; wait; exit 0"
    os.mkfifo(targets.folder / "pipe")
    parent = start(own_shell, script)
    await soon(lambda: psutil.Process(parent.pid).children())
    target = await following(targets, ProcessSpec(program=own_shell), **STATUS)
    parent.communicate("go\n")
    assert (await target.read()).facts["exit_code"] == 0


@needs_exit_info
async def test_one_missed_status_among_several_leaves_the_outcome_unknown(targets, start, own_shell):
    first, second, spec = start(own_shell), start(own_shell), ProcessSpec(program=own_shell)
    cursor = take_baseline(spec, "/", {})
    first.communicate("1\n")
    target = targets.open(spec, cursor=cursor, **STATUS)
    await target.read()
    second.communicate("0\n")
    assert (await target.read()).failure.cause is Cause.ENDED


@needs_exit_info
@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({}, "fail-condition"),
        ({"until": "process.exit_code in [0, 24]"}, "fail-condition"),
        ({"until": "process.exit_code in [0, 23]"}, None),
        ({"until": "gone()"}, None),
    ],
    ids=str,
)
def test_a_bad_exit_fails_the_watch_unless_its_condition_allows_it(program, start, keys, reason):
    process = start()
    print(23, file=process.stdin, flush=True)
    eventually(lambda: not alive(process.pid))
    record = program.wait(process=process.pid, timeout=30, **keys).record
    assert (record["reason"], "exited 23" in record["detail"]) == (reason, True)


@pytest.mark.parametrize(
    ("keys", "stored", "until"),
    [
        ({}, False, "gone()"),
        ({}, True, None),
        ({"until": "gone()"}, True, "gone()"),
        ({"until": "process.exit_code == 0"}, False, None),
    ],
)
def test_where_the_status_cannot_be_known_only_wait_takes_any_end_by_default(monkeypatch, keys, stored, until):
    monkeypatch.setattr(process_status, "tells_exit_codes", lambda: False)
    keys = {"process": 42, "timeout": 9, **keys}
    definition = define(keys, AddContext(stored=stored))
    if until:
        assert process_status.for_this_system(definition, Fields(keys)).stages[0].until.source == until
    else:
        with pytest.raises(Refusal, match=r"until: gone\(\)"):
            process_status.for_this_system(definition, Fields(keys))


async def test_a_process_that_becomes_hidden_has_not_ended(targets, monkeypatch):
    spec = ProcessSpec(os.getpid())
    cursor = take_baseline(spec, "/", {})
    for way in ("_look_in_proc", "_ask_psutil"):
        monkeypatch.setattr(process_info, way, lambda _: None)
    reading = await targets.read(spec, cursor=cursor)
    assert (reading.facts, reading.absent) == ({"running": True, "count": 1}, False)


async def test_a_process_outlives_a_change_of_the_clock_where_psutil_is_asked(targets, monkeypatch):
    monkeypatch.setattr(process_info, "_look_in_proc", process_info._ask_psutil)
    spec, before = ProcessSpec(os.getpid()), psutil.Process().create_time()
    cursor, booted = take_baseline(spec, "/", {}), psutil.boot_time()
    system = psutil._pslinux if sys.platform == "linux" else psutil._psosx
    monkeypatch.setattr(system, "boot_time", lambda: booted + 3600)
    assert cursor["found"][str(os.getpid())] and psutil.Process().create_time() != before
    assert (await targets.read(spec, cursor=cursor)).facts == {"running": True, "count": 1}


async def test_a_stopped_process_is_running_and_says_how_to_resume_it(targets):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        target = targets.open(ProcessSpec(process.pid))
        assert (await target.read()).summary == "running"
        process.send_signal(signal.SIGSTOP)
        try:
            os.waitpid(process.pid, os.WUNTRACED)
            reading = await target.read()
        finally:
            process.kill()
    assert reading.facts == {"running": True, "count": 1} and f"kill -CONT {process.pid}" in reading.summary


async def test_another_process_under_the_same_pid_is_not_running(targets):
    cursor = {"existed": True, "started": process_info.look_at(1).started}  # as a release stored it
    assert (await targets.read(ProcessSpec(os.getpid()), cursor=cursor)).facts == {"running": False, "count": 0}


@pytest.mark.parametrize("pid", [2**31 - 1, 10**30])
async def test_a_pid_that_was_absent_when_added_is_denied(targets, pid):
    reading = await targets.read(ProcessSpec(pid), cursor=take_baseline(ProcessSpec(pid), "/", {}))
    assert reading.failure.cause is Cause.DENIED and not reading.absent
