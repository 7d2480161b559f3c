import os
import signal
from contextlib import suppress

import psutil
import pytest

from tests.support.program import COMMAND
from tests.support.waiting import eventually


@pytest.fixture
def scratch(tmp_path_factory):
    """Where the demo puts its temporary home."""
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture
def demo(pane, program, scratch):
    program.config("this config would be refused")
    pane.start_command(["env", f"TMPDIR={scratch}", *COMMAND, "demo"])
    pane.shows("nightly backup")
    return pane


def processes_using(scratch):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("TMPDIR") == str(scratch):
                found.append(process.cmdline())
    return found


def test_a_newcomer_approves_a_canary_meets_a_rollback_retries_and_sees_all_four_endings(demo, program, scratch):
    [home] = scratch.iterdir()

    def endings():
        watches = program.records("list", env={"WATCHTUI_HOME": str(home)})
        return {watch["name"]: watch["reason"] or watch["state"] for watch in watches}

    screen = demo.shows("Is the canary well?", "wave 1  ✓ app1", "rolled back", "copied", seconds=60)
    assert sum(not line.strip() for line in screen.splitlines()) < 36 / 3
    demo.keys("a")
    demo.shows("What will follow")
    demo.keys("y")
    demo.shows("fleet › app3 › deploy: exited 7", "│ cp: no space left on /srv", "↶ rolled back", seconds=60)
    demo.shows("F retry")
    demo.keys("F")
    demo.shows("Retry release 4.2.0?")
    demo.keys("y")
    demo.shows("1 TO APPROVE", seconds=60)
    demo.keys("a")
    demo.shows("What will follow")
    demo.keys("y")
    demo.shows("11/12", "web07", "disk full", seconds=60)
    expected = {
        "release 4.2.0": "done",
        "search upgrade": "fail-condition",
        "patch night": "active",
        "shop start-up": "done",
        "mail queue": "deadline",
        "build 18": "fail-condition",
        "router upgrade": "done",
        "billing API": "unreadable",
    }
    eventually(lambda: endings().items() >= expected.items(), seconds=90)


@pytest.mark.parametrize(
    "leave",
    [
        pytest.param(lambda pane: pane.keys("q"), id="quit"),
        pytest.param(lambda pane: pane.keys("C-c"), id="ctrl+c"),
        pytest.param(lambda pane: os.kill(pane.pid, signal.SIGTERM), id="sigterm"),
        pytest.param(lambda pane: os.kill(pane.pid, signal.SIGINT), id="sigint"),
        pytest.param(lambda pane: os.kill(pane.pid, signal.SIGKILL), id="kill-9"),
        pytest.param(lambda pane: pane.hang_up(), id="hang-up"),
    ],
)
def test_the_demo_leaves_nothing_behind(demo, program, scratch, leave):
    assert list(scratch.iterdir())
    eventually(lambda: ["sh", "backup.sh"] in processes_using(scratch))
    leave(demo)
    eventually(lambda: not processes_using(scratch))
    assert list(scratch.iterdir()) == []
    assert [path.name for path in program.home.iterdir()] == ["config.yaml"]
    assert list(program.folder.iterdir()) == []
