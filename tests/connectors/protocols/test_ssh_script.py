import pytest

from watchtui._connectors.manifest.ssh_dialogue import read_dialogue
from watchtui._connectors.protocols.ssh_script import Script


def begun(*commands, **block):
    """A script that has typed its first command, at second 1."""
    script = Script(read_dialogue({"commands": list(commands), **block}))
    assert script.hear("Welcome\r\nlab1 # ", 0) is None
    assert script.hear("", 1) == commands[0]
    return script


@pytest.mark.parametrize("bar", ["#", "####", "Copying ###", "Copying 40%", "[===>"])
def test_a_progress_bar_that_pauses_is_no_prompt(bar):
    script = begun("copy", "reboot")
    assert [script.hear(f"copy\r\n{bar}", 2), script.hear("", 9)] == [None, None]
    assert script.hear("\r\nlab1 # ", 10) == "reboot"


def test_a_prompt_may_change():
    script = begun("configure", "commit")
    assert [script.hear("configure\r\nlab1 (config) # ", 2), script.hear("", 3)] == [None, "commit"]


@pytest.mark.parametrize(
    "echo",
    ["", "wait until ready\r\n", "wait un \rtil ready\r\n", "wait\r\nuntil ready\r\n", "\rlab1 # wait until ready\n"],
)
@pytest.mark.parametrize("size", [1, 1000])
def test_the_echo_is_left_out_however_it_arrives(echo, size):
    script = begun("wait until ready", fail_when="until")
    shown = f"{echo}50\b\b99 \x07\x1b[32mok\x1b(B\x1b[m\r\nlab1 # "
    for start in range(0, len(shown), size):
        assert not script.finished
        script.hear(shown[start : start + size], 2)
    assert script.finished
    assert script.result()["output"] == "99 ok"


def test_what_is_awaited_may_come_after_the_prompt():
    script = begun("reboot", done_when="going down")
    script.hear("reboot\r\nlab1 # ", 2)
    script.hear("", 30)
    assert not script.finished
    script.hear("\r\nThe system is going down\r\n", 31)
    script.hear("", 34)
    assert script.finished


def test_chatter_after_success_is_not_awaited_for_ever():
    script = begun("reboot", done_when="Rebooting")
    for second in range(2, 13):
        assert not script.finished
        script.hear("Rebooting" if second == 2 else ".", second)
    assert script.finished
