"""The examples of docs/scripts.md and docs/python.md are run, with this machine's ports in place of theirs."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.waiting import free_port
from tests.support.web import Web

DOCS = Path(__file__).parents[2] / "docs"
SCRIPTS, PYTHON = (DOCS / "scripts.md").read_text(), (DOCS / "python.md").read_text()


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


COMMANDS = [
    *"".join(blocks(SCRIPTS, "sh")).splitlines(),
    *re.findall(r"`(watchtui wait [^`]+)`", SCRIPTS),
    shlex.join(
        word for line in blocks(SCRIPTS, "dockerfile")[0].splitlines() for word in json.loads(line.split(" ", 1)[1])
    ),
]


@pytest.fixture
def dev_port():
    return free_port()


@pytest.fixture
def localised(program, web, dev_port):
    """Sets up what the examples use, and returns a function that gives one our addresses."""
    dev_server = f"exec {sys.executable} -m http.server -b 127.0.0.1 {dev_port}"
    for name in ("app", "stack", "backup.sh", "npm"):
        (program.folder / name).write_text(
            f'#!/bin/sh\n[ "$*" = "run dev" ] && {dev_server}\necho {name} "$@" >> ran\n'
        )
        (program.folder / name).chmod(0o755)
    (program.folder / "dist").mkdir()
    (program.folder / "dist/index.js").touch()
    program.env["PATH"] = f"{program.folder}:{program.env['PATH']}"
    program.config(channels={"phone": f"json://{web.address}/health"})
    web.script("/health", "up")
    web.script("/build", {"state": "running"}, {"state": "done", "artifact": "app.tar"})

    def localised(text):
        text = re.sub(r"db:5432|localhost:8080|(?<=//)web(?=/)", web.address, text)
        return text.replace("localhost:3000", f"127.0.0.1:{dev_port}")

    program.definition(localised(blocks(SCRIPTS, "yaml")[0]), "ci.yaml")
    return localised


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_holds_and_runs_what_follows(program, localised, dev_port, command):
    words = shlex.split(localised(command))[1:]
    with Web(port=dev_port if command.startswith("watchtui wait http://localhost:3000") else 0) as started_by_hand:
        started_by_hand.script("/", "up")
        result = program.run(*words)
    assert result.code == 0, result
    ran = (program.folder / "ran").read_text().splitlines() if (program.folder / "ran").exists() else []
    in_steps = ["stack up", "npm test", "stack down"] if "ci.yaml" in words else []
    assert ran == [line.removeprefix("./") for line in command.split(" -- ")[1:]] + in_steps


@pytest.mark.parametrize("source", blocks(PYTHON, "python"), ids=lambda source: source.split()[-1])
def test_each_python_example_runs(program, localised, source):
    (program.folder / "example.py").write_text(localised(source))
    argv = [sys.executable, *["-m", "pytest"] * ("def test_" in source), "example.py"]
    done = subprocess.run(argv, cwd=program.folder, env=program.env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
