"""The code of earlier releases, taken from the repository's history."""

import subprocess
import tarfile
from io import BytesIO
from pathlib import Path

import pytest

# By the format of their database.
RELEASES = {1: "cb42162", 2: "11d1402", 3: "fe931c0"}


def install_release(database_format, folder):
    """Returns the folder, which is for PYTHONPATH."""
    command = ["git", "archive", RELEASES[database_format], "watchtui"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder)
    return folder
