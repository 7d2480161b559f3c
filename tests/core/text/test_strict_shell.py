"""Rewritten shell text, run by each real shell that is installed."""

import shutil
import subprocess
import sys

import pytest

from watchtui._core.text.shell_marks import FAILURE_MARK
from watchtui._core.text.shell_syntax import ShellSyntaxError
from watchtui._core.text.strict_shell import negates_a_program, strict_job, watched_poll

FLOOD = f"{sys.executable} -S -c 'while True: print(1)'"
SHELLS = {"dash": ["dash"], "bash as sh": ["bash", "--posix"], "busybox": ["busybox", "sh"]}
LOGIN_SHELLS = {**SHELLS, "bash": ["bash"], "zsh": ["zsh", "-f"]}


def installed(shells):
    return pytest.mark.parametrize("shell", [pytest.param(v, id=k) for k, v in shells.items() if shutil.which(v[0])])


@pytest.fixture
def run(shell, tmp_path):
    def run(text, *flags):
        options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL, "timeout": 30}
        done = subprocess.run([*shell, *flags, "-c", text], cwd=tmp_path, **options)
        return done.returncode, done.stdout, done.stderr

    return run


FAILING = {
    "false; echo on": 1,
    "(exit 3) | cat; echo on": 3,
    "false | true": 1,
    "(sleep 0.1; exit 3) | true": 3,
    "(echo a; sleep 0.1; echo bad >&2; exit 3) | head -1": 3,
    "(echo Broken pipe >&2; exit 3) | head -1": 3,
    "(exit 141) | cat": 141,
    "echo a | (cat; exit 4) | cat": 4,
    "yes | (exit 5)": 5,
    "no-such-program | cat": 127,
    "grep x /no/such | wc -l": 2,
    "echo a | grep b": 1,
    "false | cat && echo on": 1,
    "{ false; echo on; } | cat": 1,
    "x=$(false | cat); echo on": 1,
    "x=`false | cat`; echo on": 1,
    "f() { false | cat; echo on; }; f": 1,
    "( { false | cat; } | cat )": 1,
    "for i in 1; do case $i in 1|2) false | cat;; esac; done": 1,
    "cat <<E | (cat; exit 6) | cat\na | b\nE\necho on": 6,
    "set +e && false | true; set -e; (exit 7) | true": 7,
    "false | cat & wait $!": 1,
    "(exit 8) | cat & true & wait; echo on": 8,
    "no-such-program & wait": 126,
    "echo a | while read x; do [ $x = a ] && (exit 9); done": 9,
    "IFS=3; set -u; (exit 3) | cat": 3,
}
HEALTHY = [
    "yes | head -1",
    "yes | cat | cat | head -1",
    f"{FLOOD} | head -1",
    f"{FLOOD} | cat | grep -q 1",
    f"{FLOOD} 2>&1 | head -1",
    f"{FLOOD} 2>/dev/null | head -1",
    "if seq 1000000 | grep -q 5; then echo yes; else false; fi",
    "seq 1000000 | grep -q 5 && echo yes",
    "echo a | grep b | wc -l",
    "echo a | LC_ALL=C /bin/grep b | wc -l",
    "for f in a b; do echo $f | grep a; done | wc -l",
    "{ if grep -q x /dev/null; then echo wrong; fi; } | cat",
    "printf 'a\\nb\\n' | while read x; do [ $x = a ] && echo $x; done; echo on",
    "false | true || true",
    "f() { yes | head -1; }; f 2>/dev/null > out; { f | f; } 2>&1; cat out",
    "set +e; false | true; echo $?",
    "true; set +e; false | true; echo $?",
    "(exit 4) || echo $? | cat",
    "! echo a | grep b",
    "echo 'a | b' \"c | $(echo d | tr d e)\" \\| ${x:-'|'} $((1 | 2)) | cat # f | g",
    "echo a |\n # why\n cat |\\\n cat",
    "cat <<-'E' | tr a b\n\ta | $(false)\n\tE\necho $(case a in (a|b) echo c | cat;; esac)",
    "exec 9>nine 8>eight; echo a | cat >&9; echo b | cat >&8; cat nine eight",
    "set -- a 'b c'; printf '%s\\n' \"$@\" | cat",
    "{ (sleep 60; :) >/dev/null 2>&1 & echo $! > pid; } | head -1; pkill -P $(cat pid) || true",
    "true & (true & wait); echo a | cat & wait",
    "sleep 60 & kill $!; wait",
    f"{shutil.which('timeout')} 1 sh -c 'echo a; exec sleep 9' | head -1",
    f"echo a > f; {shutil.which('tail')} -f f | head -1",
]


@installed(SHELLS)
def test_a_job_stops_at_its_first_failure(run):
    found = {text: run(strict_job(text), "-e") for text in FAILING}
    assert {text: code for text, (code, _, _) in found.items()} == FAILING
    assert [text for text, (_, stdout, _) in found.items() if "on" in stdout] == []


@installed(SHELLS)
def test_a_healthy_job_does_what_it_does_in_a_plain_shell(run):
    assert {text: run(strict_job(text), "-e")[:2] for text in HEALTHY} == {text: (0, run(text)[1]) for text in HEALTHY}


@installed(SHELLS)
def test_a_trace_and_an_error_show_only_what_was_typed(run):
    assert run(strict_job("set -x; echo a | cat"), "-e")[2].count("\n") == 2
    assert run(strict_job(text := "true\nno-such-program | cat"), "-e")[2] == run(text)[2]


@pytest.mark.parametrize("text", ["echo 'a | b", "a | | b", "if a | b", "a |", "$(" * 2000 + "a | b"])
def test_a_pipeline_that_cannot_be_understood_is_an_error_unless_it_is_to_run_as_typed(text):
    with pytest.raises(ShellSyntaxError):
        strict_job(text)
    assert strict_job(f"set +e; {text}") == f"set +e; {text}"
    assert watched_poll(text) == text


BROKEN_POLLS = [
    "ls /no/such | wc -l",
    "echo a | ls /no/such | wc -l; true",
    "ls /no/such | head -1",
    "(printf oops >&2; false) | wc -l",
    "(echo Broken pipe >&2; false) | wc -l",
    '[ "$(ls /no/such | wc -l)" -eq 0 ]',
    'test -z "$(ls /no/such)"',
    "if ls /no/such | grep -q x; then echo busy; else echo idle; fi",
]
GOOD_POLLS = [
    "echo idle | grep busy | wc -l",
    "echo a | grep b",
    "echo note >&2; false | { echo other >&2; wc -l; }",
    "(echo warning >&2; echo a) | wc -l",
    "ls /no/such 2>/dev/null | wc -l",
    "{ ls /no/such | wc -l; } 2>/dev/null",
    "cat /no/such 2>&1 | wc -l",
    "(ls /no/such || true) | wc -l",
    "ls /no/such | grep x || echo none",
    "x=$(ls /no/such) || echo none",
    "x=$(exit 3); echo $? $(echo a; echo b;) `echo c` $()",
    "yes | head -1",
    f"{FLOOD} | head -1",
]


@installed(LOGIN_SHELLS)
def test_a_poll_tells_of_an_earlier_part_that_failed_and_said_so(run):
    assert [text for text in BROKEN_POLLS if FAILURE_MARK not in run(watched_poll(text))[2]] == []


@installed(LOGIN_SHELLS)
def test_any_other_poll_is_as_in_a_plain_shell(run):
    found = {text: run(watched_poll(text)) for text in GOOD_POLLS}
    assert [text for text, (_, _, stderr) in found.items() if FAILURE_MARK in stderr] == []
    assert {text: each[:2] for text, each in found.items()} == {text: run(text)[:2] for text in GOOD_POLLS}


@pytest.mark.parametrize("shell", [["bash"]])
def test_the_syntax_of_bash_is_kept(run):
    text = "a=(1 2); function f { [[ a =~ (a|b) ]] && ((1 | 2)) && cat <(echo ${a[1]}) <<< $'\\'|'; }; f | cat"
    assert watched_poll(text) != text and run(watched_poll(text)) == (0, "2\n", "")


def test_a_negated_program_is_found():
    assert all(map(negates_a_program, ["! kubectl get pod x", "cd a && ! ls | grep x"]))
    assert not any(map(negates_a_program, ["! test -e x", "[ ! -e x ]", "echo '! a'", "if ! a; then b; fi"]))
