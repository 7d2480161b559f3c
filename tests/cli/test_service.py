"""`watchtui service`, with scripts in place of systemd's programs."""

import shlex
import shutil
import subprocess

import pytest

from watchtui._home.lock import runner_pid
from watchtui._home.paths import Home


@pytest.fixture
def systemd(program, tmp_path):
    """Gives a function that scripts one of the programs. Each call is noted in `calls`."""
    (folder := tmp_path / "bin").mkdir()
    program.env |= {"PATH": f"{folder}:{program.env['PATH']}", "XDG_CONFIG_HOME": str(tmp_path / 'a 100% "odd" folder')}

    def script(name, body=""):
        (folder / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {tmp_path}/calls\n{body}\n')
        (folder / name).chmod(0o755)

    script("systemctl")
    script("loginctl")
    return script


def units(program):
    return list(program.folder.glob("*/systemd/user/watchtui*.service"))


def service_finding(program):
    return next(finding for finding in program.records("doctor") if finding["subject"] == "service")


def test_a_service_is_installed_reported_and_removed(program, systemd):
    assert service_finding(program)["ok"] and "watchtui service install" in service_finding(program)["text"]
    assert program.run("service", "install").code == 0
    [unit] = units(program)
    assert str(unit) in service_finding(program)["text"]
    assert "KillMode=process" in unit.read_text()
    assert "removed" in program.run("service", "remove").out and not units(program)
    calls = (program.folder / "calls").read_text()
    assert f"--user enable {unit.name}" in calls and "enable-linger" in calls and f"disable {unit.name}" in calls
    assert "no service" in program.run("service", "remove").out


def test_the_units_command_resumes_the_watches_of_this_home(program, systemd):
    program.add("--no-start", file=".", timeout=60)
    program.run("service", "install")
    lines = [line.replace("%%", "%").partition("=") for line in units(program)[0].read_text().splitlines()]
    env = dict(shlex.split(value)[0].split("=", 1) for key, _, value in lines if key == "Environment")
    subprocess.run(next(shlex.split(value) for key, _, value in lines if key == "ExecStart"), env=env, check=True)
    assert program.show(1)["state"] == "done" and runner_pid(Home.find()) is None


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_finds_nothing_wrong_with_the_unit(program, systemd):
    program.run("service", "install")
    unit = shutil.copy(units(program)[0], program.folder)
    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert verified.returncode == 0 and "watchtui" not in verified.stderr, verified.stderr


def test_a_unit_that_systemd_has_not_enabled_is_no_success(program, systemd):
    systemd("systemctl", "echo Failed to connect to bus >&2; exit 1")
    result = program.run("service", "install")
    assert result.code == 2 and "Failed to connect to bus" in result.err and "@reboot" in result.err
    assert not service_finding(program)["ok"]


def test_without_linger_it_says_that_a_login_is_needed(program, systemd):
    systemd("loginctl", "echo Access denied >&2; exit 1")
    result = program.run("service", "install")
    assert result.code == 0 and "when you log in" in result.out and "sudo loginctl enable-linger" in result.err
    assert "when you log in" in service_finding(program)["text"]
