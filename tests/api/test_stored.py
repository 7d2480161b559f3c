"""`add` and `get`."""

import os

import pytest

import watchtui
from tests.support.waiting import alive, eventually


def test_a_stored_watch_is_the_command_lines_too_and_has_our_folder_and_umask(program, tmp_path):
    program.config(default_timeout="1m")
    before = os.umask(0o027)
    try:
        watch = watchtui.add(exec="umask > made; exit 3", cwd=tmp_path, name="mine")
    finally:
        os.umask(before)
    with pytest.raises(watchtui.Failed) as caught:
        watchtui.get(watch.id).wait()
    assert (caught.value.result.id, watch.result().exit_code) == (watch.id, 3)
    assert program.show(watch.id)["name"] == "mine" and (tmp_path / "made").read_text() == "0027\n"


def test_a_running_job_is_cancelled_only_with_kill_or_keep(program, tmp_path):
    watch = watchtui.add(exec="echo $$ > pid; exec sleep 600", cwd=tmp_path, timeout=600)
    pid = int(eventually(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text()))
    assert watch.result().state == "active"
    with pytest.raises(watchtui.BadDefinition, match="kill"):
        watch.cancel()
    assert watch.cancel(kill=True).state == "cancelled" and not alive(pid)
    with pytest.raises(watchtui.Cancelled):
        watch.wait()


def test_no_start_starts_no_runner(program):
    assert watchtui.add(file="never", timeout=60, no_start=True).result().polls == 0
    assert program.runner() is None


@pytest.mark.parametrize("watch_id", [7, "7", -1, 10**30])
def test_an_unknown_id_is_refused(watch_id):
    with pytest.raises(watchtui.BadDefinition, match="watchtui list"):
        watchtui.get(watch_id)
