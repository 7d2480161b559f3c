"""Tab, pressed in the real shells."""

import shlex

import pytest

from tests.support.program import COMMAND
from tests.support.servers.locating import find

SHELLS = {
    "bash": (["--norc", "--noprofile"], 'eval "$(watchtui completion bash)"'),
    "zsh": (["-f"], 'autoload -U compinit; compinit -u -D; eval "$(watchtui completion zsh)"'),
    "fish": (["--no-config", "--private"], "watchtui completion fish | source"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_choices_and_files(shell, pane, program, tmp_path_factory):
    options, loading = SHELLS[shell]
    own = tmp_path_factory.mktemp("shell")
    (own / "watchtui").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    (own / "watchtui").chmod(0o755)
    (program.folder / "deploy.yaml").touch()
    places = [f"{name}={own}" for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")]
    pane.start_command(["env", *places, f"PATH={own}:{program.env['PATH']}", find(shell), *options], columns=200)
    pane.type(f"{loading}; echo loaded-$(echo yes)\n")
    pane.shows("loaded-yes")

    for typed, completed in (
        ("ext", "extend"),
        ("wait --fail-w", "wait --fail-when"),
        ("list --state ti", "list --state timed_out"),
        ("add -f dep", "add -f deploy.yaml"),
    ):
        pane.type(f"watchtui {typed}\t")
        pane.shows(f"watchtui {completed}")
        pane.keys("C-u")


def test_an_unknown_shell_is_refused_with_the_choices(program):
    result = program.run("completion", "tcsh")
    assert (result.code, result.out) == (2, "")
    assert "'bash', 'zsh', 'fish'" in result.err
