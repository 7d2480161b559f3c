"""Commands on another host, through the system's ssh and a real sshd."""

import pytest

from tests.support.outcomes import DONE, UNREADABLE, ending, still_waiting, verdict_of


@pytest.fixture(autouse=True)
def configured(program, sshd):
    program.env |= sshd.env
    program.config(default_timeout="2m")


def test_a_command_runs_on_the_other_side(program, sshd):
    result = program.wait(
        command={"run": "echo $SSH_CONNECTION", "ssh": sshd.host}, match=f" {sshd.port}$", max_polls=1
    )
    assert ending(result) == DONE


def test_a_stored_watch_polls_over_ssh_until_the_condition_holds(program, sshd, tmp_path):
    report = tmp_path / "report.json"
    report.write_text('{"finished": false}')
    watch = program.add(command={"run": ["cat", report], "ssh": sshd.host}, until="finished", every=0.2)
    assert still_waiting(program, watch)["last"] == {"finished": False}

    report.write_text('{"finished": true}')
    assert verdict_of(program, watch) == DONE


def test_the_words_of_an_argv_reach_the_other_side_untouched(program, sshd):
    words = ["two words", "$HOME", "it's; true"]
    result = program.wait(command={"run": ["printf", "%s|", *words], "ssh": sshd.host}, max_polls=1)
    assert result.record["last"]["_raw"] == "two words|$HOME|it's; true|"


def test_the_exit_code_is_that_of_the_remote_command(program, sshd):
    result = program.wait(command={"run": "exit 7", "ssh": sshd.host}, until="command.exit_code == 7", max_polls=1)
    assert ending(result) == DONE


def test_a_refused_key_ends_the_watch_at_once(program, sshd):
    result = program.wait(command={"run": "true", "ssh": sshd.host_that_refuses_our_key})
    assert (ending(result), result.record["polls"]) == (UNREADABLE, 1)
    assert "permission denied" in result.record["error"].lower()


def test_an_unknown_host_key_ends_the_watch_at_once(program, sshd):
    result = program.wait(command={"run": "true", "ssh": sshd.host_with_unknown_key})
    assert (ending(result), result.record["polls"]) == (UNREADABLE, 1)
    assert "host key" in result.record["error"].lower()
