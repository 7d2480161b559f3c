"""The API changes nothing in its program and leaves nothing behind. Each test is a program of its own."""

import subprocess
import sys
import textwrap

import pytest

from tests.support.web import Reply

# It runs the test's source, and fails if the process is any different afterwards, or if a setting was ever touched.
AROUND = """
import asyncio, gc, logging, os, resource, signal, sys, threading, time, warnings
import psutil, watchtui
warnings.simplefilter("error")
URL = sys.argv[2]

def state():
    me = psutil.Process()
    loggers = [logging.root, *(each for each in logging.root.manager.loggerDict.values() if hasattr(each, "level"))]
    return {
        "threads": threading.enumerate(), "descriptors": me.num_fds(), "children": me.children(),
        "title": me.cmdline(), "limit": resource.getrlimit(resource.RLIMIT_NOFILE), "env": dict(os.environ),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "logging": [each for each in loggers if each.level or not each.propagate] + logging.root.handlers,
    }

def is_gone(pid_file):
    pid = int(read(pid_file))
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE

def read(name):
    with open(name) as file:
        return file.read()

resource.setrlimit(resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
signal.signal(signal.SIGUSR1, signal.SIG_IGN)
os.umask = resource.setrlimit = None
gc.disable()
before = state()
exec(sys.argv[1])
assert state() == before, {key: (before[key], value) for key, value in state().items() if value != before[key]}
gc.collect()
"""
WITH_CLEANUP = 'dict(exec="echo $$ > pid; exec sleep 600", cleanup={"exec": "touch cleaned"}, timeout=600)'


@pytest.fixture
def run(program, web):
    def run(source, around=AROUND):
        argv = [sys.executable, "-c", around, textwrap.dedent(source), web.script("/up", Reply(status=503), "up")]
        done = subprocess.run(argv, env=program.env, cwd=program.folder, capture_output=True, text=True, timeout=120)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", ""), done.stderr

    return run


def test_every_sort_of_target_leaves_nothing_behind(run):
    run("""
        watchtui.wait(URL.replace("127.0.0.1", "localhost"), timeout=60)
        watchtui.wait(command="echo a | wc -l", timeout=60)
        watchtui.wait(process=os.getpid(), until="process.running", timeout=60)
        watchtui.wait(call=lambda: True, timeout=60)
        watchtui.wait(stream="echo a; sleep 600", contains="a", timeout=60)
        watchtui.wait(all=[{"exec": "sleep 0.3; echo a > a.log"}, {"log": "a.log", "contains": "a"}], timeout=60)
        watchtui.wait(steps=[{"exec": "echo a > made"}, {"exec": "true"}, {"file": "made"}], timeout=60)
        with watchtui.serving("echo up; sleep 600", contains="up", timeout=60):
            pass
        try:
            watchtui.wait(command="sleep 600", poll_timeout=0.2, max_polls=1)
        except TimeoutError:
            pass
    """)


@pytest.mark.parametrize(
    ("fixture", "keys"),
    [
        ("postgres", lambda server: {"postgres": server.url, "query": "select 1", "until": "len(rows) == 1"}),
        ("mariadb", lambda server: {"mysql": server.url}),
        ("redis", lambda server: {"redis": server.url}),
        ("dnsmasq", lambda server: {"dns": server.url("web.test")}),
        ("sshd", lambda server: {"command": "true", "ssh": server.host, "env": server.env}),
        ("secure_web", lambda server: {"http": server.script("/", "up"), "verify": False, "http2": True}),
        ("secure_web", lambda server: {"tls": server.address, "verify": False, "until": "reachable"}),
    ],
)
def test_the_libraries_of_other_targets_leave_nothing_behind(run, request, fixture, keys):
    run(f"watchtui.wait(**{keys(request.getfixturevalue(fixture))!r}, timeout=60)")


def test_a_message_leaves_nothing_behind(run, program, web):
    program.config(channels={"ops": web.script("/hook", "ok").replace("http", "json", 1)})
    run('watchtui.wait(URL, notify="ops", on_done={"run": ["true"]}, timeout=60)')


def test_a_stored_watch_leaves_nothing_behind(run):
    run("""
        watchtui.get(watchtui.add(URL, timeout=60).id).wait()
        watchtui.add(URL, until="changed(text)", timeout=60).cancel()
    """)


def test_it_works_in_many_threads_and_inside_a_loop_which_it_leaves_alone(run):
    run("""
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda _: watchtui.wait(command="true", timeout=60), range(8)))
        assert [each.state for each in results] == ["done"] * 8
        async def main():
            watchtui.wait(URL, timeout=60)
            await asyncio.gather(*(watchtui.wait_async(URL, timeout=60) for _ in range(4)))
            assert len(asyncio.all_tasks()) == 1
        asyncio.run(main())
    """)


def test_a_keyboard_interrupt_ends_the_job_and_runs_the_cleanup(run):
    keys = WITH_CLEANUP.replace("> pid;", "> pid; kill -INT $WAITING;")
    run(f"""
        try:
            watchtui.wait(**{keys}, env={{**os.environ, "WAITING": str(os.getpid())}})
        except KeyboardInterrupt:
            assert is_gone("pid") and read("cleaned") == ""
    """)


def test_a_second_interrupt_skips_the_cleanup(run):
    run("""
        job = "echo $$ > {}; kill -INT $WAITING; exec sleep 600"
        env = {**os.environ, "WAITING": str(os.getpid())}
        try:
            watchtui.wait(exec=job.format("pid"), cleanup={"exec": job.format("second")}, env=env, timeout=600)
        except KeyboardInterrupt:
            assert is_gone("pid") and is_gone("second")
    """)


def test_a_cancel_ends_the_job_and_runs_the_cleanup(run):
    run(f"""
        async def main():
            task = asyncio.create_task(watchtui.wait_async(**{WITH_CLEANUP}))
            await watchtui.wait_async(call=lambda: len(read("pid")), timeout=60)
            task.cancel()
            await asyncio.wait([task])
            assert task.cancelled() and is_gone("pid") and read("cleaned") == ""
        asyncio.run(main())
    """)


def test_a_cancel_at_any_moment_leaves_nothing(run):
    run("""
        members = [{"exec": "sleep 600"}, {"file": "no"}, {"http": URL}]
        async def main():
            for hundredths in range(0, 30, 3):
                try:
                    async with asyncio.timeout(hundredths / 100):
                        await watchtui.wait_async(all=members, timeout=600)
                except TimeoutError:
                    pass
        asyncio.run(main())
    """)


def test_a_call_that_hangs_does_not_hold_up_the_exit(run):
    hanging = "watchtui.wait(call=lambda: time.sleep(600), timeout=0.1)"
    run("", around=f"import time, watchtui\ntry: {hanging}\nexcept TimeoutError: pass")


@pytest.mark.parametrize(
    "freezing",
    [
        'from unittest.mock import patch; frozen = patch("time.time", lambda: 1e9)',
        'import freezegun; frozen = freezegun.freeze_time("2001-01-01")',
        "import time_machine; frozen = time_machine.travel(4e9, tick=False)",
    ],
    ids=["mock", "freezegun", "time-machine"],
)
def test_bounds_files_and_jobs_go_by_real_time_while_it_is_frozen(run, freezing):
    source = """
        with frozen:
            watchtui.wait(steps=[{"exec": "echo a > made"}, {"file": "made"}, {"sleep": 0.1}], timeout=60)
            try:
                watchtui.wait(file="never", timeout=0.3)
            except watchtui.TimedOut as error:
                assert "after 0.3s" in str(error) or "after 300ms" in str(error), error
            else:
                raise AssertionError
    """
    run("", around=f"import watchtui; {freezing}\n{textwrap.dedent(source)}")


def test_a_command_is_refused_where_its_exit_code_would_be_lost(run):
    run("""
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        try:
            watchtui.wait(command="false", max_polls=1)
        except watchtui.BadDefinition:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    """)


def test_importing_loads_next_to_nothing(run):
    source = """
        import sys
        before = set(sys.modules)
        import watchtui
        assert set(sys.modules) - before == {"watchtui"}
        from watchtui import wait
        assert set(sys.modules) - before <= {"watchtui", "watchtui._api", "watchtui._api.functions", "__future__"}
    """
    run("", around=textwrap.dedent(source))
