"""Root in somebody else's home."""

import os

import pytest

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture
def theirs(tmp_path_factory):
    os.chown(folder := tmp_path_factory.mktemp("theirs"), 4321, 4321)
    return folder


@pytest.mark.parametrize("command", ["status", "list", "run", "doctor", "add --file x --timeout 9"])
@pytest.mark.parametrize("variable", ["HOME", "WATCHTUI_HOME"])
def test_root_is_refused_before_any_file_is_made(program, theirs, command, variable):
    env = {"WATCHTUI_HOME": "", "XDG_STATE_HOME": "", "XDG_CONFIG_HOME": "", variable: str(theirs)}
    result = program.run(*command.split(), env=env)
    assert result.code == 2 and f"running as root, but {theirs} belongs to" in result.err
    assert list(theirs.iterdir()) == []


def test_a_new_folder_inside_theirs_is_refused_and_one_of_roots_own_is_not(program, theirs):
    assert program.run("list", env={"WATCHTUI_HOME": str(theirs / "a" / "b")}).code == 2
    assert program.run("list", env={"HOME": str(theirs)}).code == 0
