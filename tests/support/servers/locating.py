"""Finding the programs that tests run: first where `.ci/install-servers` puts them, then on PATH."""

import os
import shutil
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "watchtui-test-servers"
SEARCH_PATH = os.pathsep.join([str(CACHE / "bin"), *os.get_exec_path(), "/usr/sbin"])


def find(name):
    """The path of a program. If there is none, the test is skipped."""
    return shutil.which(name, path=SEARCH_PATH) or pytest.skip(f"{name} is missing: run `bash .ci/install-servers`")
