"""The programs under test. watchtui is measured as its users have it: from a wheel, with its bytecode compiled."""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from tests.support.servers import locating

CHECKOUT = Path(__file__).parents[2]
CACHE = locating.CACHE.with_name("watchtui-benchmark")
PYTHON, WATCHTUI = CACHE / "venv/bin/python", CACHE / "venv/bin/watchtui"
WAIT_ON, WAIT_FOR_IT = CACHE / "bin/wait-on", CACHE / "bin/wait-for-it"
HWATCH, PUEUE, PUEUED = CACHE / "bin/hwatch", CACHE / "bin/pueue", CACHE / "bin/pueued"
START_SERVER_AND_TEST, ANSIBLE_PLAYBOOK = CACHE / "bin/start-server-and-test", CACHE / "bin/ansible-playbook"
# It has tenacity and Ansible.
PEERS_PYTHON = CACHE / "python/bin/python"
KUBECTL = locating.CACHE / "bin/kubectl"


def require_peers() -> None:
    for peer in (WAIT_ON, WAIT_FOR_IT, HWATCH, PUEUE, PUEUED, KUBECTL, START_SERVER_AND_TEST, ANSIBLE_PLAYBOOK):
        if not peer.exists():
            sys.exit(f"{peer.name} is missing: run `bash tests/benchmark/install-peers`")


def install_watchtui() -> None:
    if not PYTHON.exists():
        _output(sys.executable, "-m", "venv", CACHE / "venv")
    with tempfile.TemporaryDirectory() as folder:
        _output(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, CHECKOUT)
        _output(PYTHON, "-m", "pip", "uninstall", "--yes", "watchtui")
        _output(PYTHON, "-m", "pip", "install", "--compile", *Path(folder).glob("*.whl"))


def describe_machine() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = {
        "Python": _output(PYTHON, "--version"),
        "Node.js": _output("node", "--version"),
        "wait-on": _npm_version("npm", "wait-on"),
        "start-server-and-test": _npm_version("start-server", "start-server-and-test"),
        "tenacity": _python_version("tenacity"),
        "ansible-core": _python_version("ansible-core"),
        "kubectl": _output(KUBECTL, "version", "--client"),
        "hwatch": _output(HWATCH, "--version"),
        "pueue": _output(PUEUE, "--version"),
        "grep": _output("grep", "--version"),
    }
    return (
        f"{processor[1] if processor else platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, load {os.getloadavg()[0]:.1f}. "
    ) + ", ".join(name + " " + re.findall(r"\d+\.[\d.]+", text)[0] for name, text in versions.items())


def _npm_version(folder: str, package: str) -> str:
    return str(json.loads((CACHE / folder / "node_modules" / package / "package.json").read_text())["version"])


def _python_version(package: str) -> str:
    return _output(PEERS_PYTHON, "-c", f"import importlib.metadata as m; print(m.version({package!r}))")


def _output(*argv: str | Path) -> str:
    done = subprocess.run(argv, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, argv))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout
