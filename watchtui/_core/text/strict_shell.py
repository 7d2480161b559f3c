"""Rewriting shell text so that a failure in the middle of it is seen, in any POSIX shell.

`pipefail` would not do: Debian's /bin/sh lacks it, and it takes a broken pipe, or a grep that finds nothing, for a
failure. So each part of a pipeline is wrapped, and reports its exit code to `_wt_judge`, whose exit code is the
pipeline's. A wrapper keeps its part's pipes open until it has reported. A part can therefore have met a broken pipe
only if the next part reported first. Nothing that is added has a newline, so line numbers stay as they are.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from watchtui._core.text.shell_marks import FAILURE_MARK, as_typed
from watchtui._core.text.shell_syntax import (
    AndOr,
    Pipeline,
    Script,
    ShellCommand,
    ShellSyntaxError,
    commands_in,
    parse_shell,
)

_GREPS = ("grep", "egrep", "fgrep", "zgrep", "bzgrep", "xzgrep", "zstdgrep", "pgrep", "rg")
_TESTS = ("[", "test", "[[", *_GREPS)
# Words that may stand before a program's name, with their options and numbers.
_BEFORE_PROGRAM = re.compile(r"\w+=.*|-.*|\d+\w?|sudo|env|command|exec|nice|time|timeout|stdbuf|git", re.DOTALL)
# Parts that may end well before their input does. Only before these is a job's stderr searched for a broken pipe.
_STOPS_READING = re.compile(
    r"\b(head|read|true|dd|cmp|exit|break)\b|(grep|rg)\b.*\s-(\w*[qml]|-quiet|-silent|-max)|sed\b.*[qQ]\b", re.DOTALL
)
# How these exit on a broken pipe, of which they may say nothing.
_BROKEN_PIPE_CODES = {"curl": 23, "wget": 3}
_IGNORES_SIGPIPE = re.compile(r"python[\d.]*|node|.*\.(py|js)")

# {spare}, {reports} and {stdout} are descriptors that the text itself doesn't use. `set -x` shows none of this.
_HELPERS = """
_wt_open() { _wt_status=$? _wt_flags=$-; set +x; exec {reports}>&1; exec >&{stdout}; };
_wt_begin() {
    exec {spare}>&- {reports}>&- {stdout}>&-; case $_wt_flags in *x*) set -x;; esac; return "$_wt_status";
};
_wt_watch() {
    _wt_said=nothing;
    while IFS= read -r _wt_line; do
        _wt_text=${_wt_line%_wt"_"exit:*};
        case $_wt_said:$_wt_text in
            pipe:*|*[Bb]roken" "[Pp]ipe*|*BrokenPipe*|*EPIPE*|*"signal 13"*) _wt_said=pipe;; *:?*) _wt_said=words;;
        esac;
        if [ "$_wt_text" = "$_wt_line" ]; then printf '%s\\n' "$_wt_line" >&2; continue; fi;
        printf %s "$_wt_text" >&2; [ "${_wt_line##*:}" != "$2" ] || _wt_said=$_wt_said-pipe;
        echo "$1 ${_wt_line##*:} $_wt_said" >&{reports}; break;
    done;
};
_wt_judge() {
    _wt_left=$1 _wt_ended=" " _wt_part=0 _wt_failure=0 _wt_last=0;
    while [ "$_wt_left" -gt 0 ]; do
        IFS=" " read -r _wt_n _wt_code _wt_said || return 141; _wt_left=$((_wt_left - 1));
        [ "$_wt_n" != "$1" ] || _wt_last=$_wt_code;
        case $_wt_ended in *" $((_wt_n + 1)) "*)
            case $_wt_code:$_wt_said in 141:*|269:*|120:*|*pipe) _wt_code=0;; esac;;
        esac;
        _wt_ended="$_wt_ended$_wt_n ";
        if [ "$_wt_code" != 0 ] && [ -z "${_wt_lax-}" ]; then {on_failure}; fi;
    done;
    return "$((_wt_failure ? _wt_failure : _wt_last))";
};
"""
_JOB_FAILURE = '[ "$_wt_n" -lt "$_wt_part" ] || _wt_part=$_wt_n _wt_failure=$_wt_code'
_POLL_FAILURE = f'case $_wt_said in words*|pipe*) echo "{FAILURE_MARK[:-1]}"":$_wt_code" >&{{spare}};; esac'
# A subshell is not the parent of its parent's jobs, and gets 127 for them. So no job is let exit with that.
_JOB_HELPERS = """
_wt_found_nothing() { [ "$1" = 1 ] && [ -z "${_wt_lax-}" ] || return "$1"; };
_wt_wait() {
    _wt_failure=0;
    while [ -n "${_wt_jobs-}" ]; do
        _wt_code=0; wait "${_wt_jobs%% *}" || _wt_code=$?; _wt_jobs=${_wt_jobs#* };
        case $_wt_code in 0|127) ;; *) _wt_failure=$_wt_code;; esac;
    done;
    wait; [ -n "${_wt_lax-}" ] || return "$_wt_failure";
};
"""
_BEGIN = "( { _wt_begin && :; } 2>/dev/null; "


def strict_job(text: str) -> str:
    """For `sh -e`. Raises ShellSyntaxError if it may have a pipeline, and can't be understood."""
    if as_typed(text) is not None or not re.search(r"\||\bwait\b", text):
        return text
    try:
        return _Rewriter(text, is_job=True).rewritten()
    except ShellSyntaxError:
        if re.search(r"(?<!\|)\|(?!\|)", text):
            raise
        return text


@lru_cache(maxsize=256)
def watched_poll(text: str) -> str:
    """It gives the same output and exit code, and FAILURE_MARK. Text that can't be understood is left as it is."""
    if as_typed(text) is not None or re.search("pipefail|pipestatus", text, re.IGNORECASE):
        return text
    try:
        return _Rewriter(text, is_job=False).rewritten()
    except ShellSyntaxError:
        return text


def negates_a_program(text: str) -> bool:
    """Whether it ends in `! PROGRAM`, which any error of the program makes true."""
    try:
        last = [pipeline for each in parse_shell(text)[-1:] for pipeline in each.pipelines]
    except ShellSyntaxError:
        return False
    return any(each.negated and _program(each.parts[-1]) not in ("[", "test", "[[") for each in last)


def _program(command: ShellCommand) -> str:
    words = (word.lstrip("\\") for word in command.words if not _BEFORE_PROGRAM.fullmatch(word))
    return command.keyword or next(words, "").rpartition("/")[2]


class _Position(NamedTuple):
    """What the surroundings of a command make of its failure."""

    # `||` follows, in a poll.
    handled: bool = False
    # Its exit code is that of a part of a pipeline, and nothing nearer tests it.
    in_part: bool = False
    # That part is not the last.
    in_earlier_part: bool = False
    # A false test before `&&` would fail that part, only because nothing is run after it.
    forgives_tests: bool = False

    def tested(self) -> "_Position":
        return _Position(self.handled)


class _Rewriter:
    """Walks the script from left to right, and copies the text with additions."""

    def __init__(self, text: str, *, is_job: bool) -> None:
        self._text, self._is_job = text, is_job
        self._script = parse_shell(text)
        # Each replaces the text between two positions. Those at one position are in their order.
        self._edits: list[tuple[int, int, str]] = []
        self._needs_helpers = False
        free = [digit for digit in "9876543" if not re.search(rf"(?<!\d){digit}[<>]|[<>]&\s*{digit}", text)]
        if len(free) < 3:
            raise ShellSyntaxError("it uses too many file descriptors")
        self._stdout, self._reports, self._spare = free[:3]
        # A wrapper has a pid of its own, so background jobs that the text signals are left alone.
        waits = any(command.words[:1] == ["wait"] for command in commands_in(self._script))
        self._wraps_background = waits and not re.search(r"\bp?kill(all)?\b", text)
        self._follows_background = is_job and self._wraps_background and not re.search(r"\$\{?!|\bjobs\b", text)

    def rewritten(self) -> str:
        self._visit(self._script, _Position())
        if not self._needs_helpers:
            return self._text
        helpers = (_HELPERS + _JOB_HELPERS * self._is_job).replace(
            "{on_failure}", _JOB_FAILURE if self._is_job else _POLL_FAILURE
        )
        for name, descriptor in (("spare", self._spare), ("reports", self._reports), ("stdout", self._stdout)):
            helpers = helpers.replace(f"{{{name}}}", descriptor)
        pieces, done = [" ".join(helpers.split()), " "], 0
        for start, end, added in sorted(self._edits, key=lambda edit: edit[0]):
            pieces += [self._text[done:start], added]
            done = end
        return "".join([*pieces, self._text[done:]])

    def _insert(self, position: int, text: str) -> None:
        self._edits.append((position, position, text))
        self._needs_helpers = True

    def _visit(self, script: Script, position: _Position) -> None:
        for each in script:
            if each.background is None:
                self._and_or(each, position)
            elif self._follows_background:
                self._insert(each.start, "( trap '[ $? != 127 ] || exit 126' EXIT; ( ")
                self._and_or(each, position.tested())
                self._insert(each.end, " ) )")
                self._insert(each.background + 1, ' _wt_jobs="${_wt_jobs-}$! ";')
            elif self._wraps_background:
                self._and_or(each, position.tested())

    def _and_or(self, and_or: AndOr, position: _Position) -> None:
        *tested, last = and_or.pipelines
        operators = [operator for operator, _ in and_or.operators]
        only_tests = "||" not in operators and all(_program(each.parts[-1]) in _TESTS for each in tested)
        as_if = self._is_job and position.forgives_tests and tested and only_tests
        if as_if:
            self._insert(and_or.start, "if ")
        for index, pipeline in enumerate(tested):
            self._pipeline(pipeline, _Position(position.handled or (not self._is_job and "||" in operators[index:])))
        if as_if:
            self._edits.append((at := and_or.operators[-1][1], at + 2, "; then "))
        self._pipeline(last, position)
        if as_if:
            self._insert(and_or.end, "; fi")

    def _pipeline(self, pipeline: Pipeline, position: _Position) -> None:
        parts, position = pipeline.parts, position.tested() if pipeline.negated else position
        if position.handled:
            return
        if len(parts) == 1:
            self._command(parts[0], position)
            return
        stoppers = [part for part in parts if _STOPS_READING.search(self._text, part.start, part.end)]
        self._open(parts[0].start)
        for number, part in enumerate(parts, 1):
            is_earlier = part is not parts[-1]
            is_watched = is_earlier and (not self._is_job or any(each.start > part.start for each in stoppers))
            before, after = self._watched(number, self._silent_code(part)) if is_watched else self._unwatched(number)
            self._insert(part.start, before)
            self._command(part, _Position(False, True, True, True) if is_earlier else position._replace(in_part=True))
            self._insert(part.end, after)
        self._close(parts[-1].end, len(parts))

    def _command(self, command: ShellCommand, position: _Position) -> None:
        words = command.words
        if self._is_job and position.in_earlier_part and _program(command) in _GREPS:
            before, after = "{ ", " || { _wt_found_nothing $?; } 2>/dev/null; }"
        elif words[:1] == ["set"] and (flag := re.match(r"set (?:\S+ )*?([-+])(\w*e|o errexit)", " ".join(words))):
            before, after = f"{{ _wt_lax={'1' * (flag[1] == '+')}; ", "; }"
        else:
            before, after = "_wt_" * (words == ["wait"] and self._follows_background), ""
        self._edits.append((command.start, command.start, before))
        for script in command.substitutions:
            self._substitution(script)
        for script in command.conditions:
            self._visit(script, position.tested())
        if position.in_part and command.keyword in ("for", "while", "until"):
            position = position._replace(forgives_tests=True)
        for script in command.bodies:
            self._visit(script, position.tested() if command.keyword == "function" else position)
        self._edits.append((command.end, command.end, after))

    def _substitution(self, script: Script) -> None:
        """In a poll it is like an earlier part: `test -z "$(kubectl get pods)"` is true when kubectl fails."""
        first = script[0].pipelines[0].parts[0] if script else None
        if self._is_job or not (first and (first.words or first.keyword)) or script[-1].background is not None:
            self._visit(script, _Position())
            return
        before, after = self._watched(1, None)
        self._open(script[0].start)
        self._insert(script[0].start, before)
        self._visit(script, _Position())
        self._insert(script[-1].end, after)
        self._close(script[-1].end, 1)

    def _open(self, position: int) -> None:
        self._insert(position, " { ( { _wt_open; } 2>/dev/null; ")

    def _close(self, position: int, parts: int) -> None:
        self._insert(position, f" ) | {{ _wt_judge {parts}; }} {self._spare}>&2 2>/dev/null; }} {self._stdout}>&1")

    def _unwatched(self, number: int) -> tuple[str, str]:
        return f"( trap 'echo {number} \"$?\" >&{self._reports}' EXIT; {_BEGIN}", " ) )"

    def _silent_code(self, part: ShellCommand) -> int | None:
        """How this part exits on a broken pipe, where its stderr would not tell of one."""
        program, typed = _program(part), self._text[part.start : part.end]
        # In `timeout 60 docker logs -f app | grep -q ready`, the first part may never print again.
        if any(word.rpartition("/")[2] == "timeout" for word in part.words[:2]):
            return 124
        is_unheard = "2>&1" in typed or ("2>" in typed and _IGNORES_SIGPIPE.fullmatch(program))
        return _BROKEN_PIPE_CODES.get(program, 1 if is_unheard else None)

    def _watched(self, number: int, silent_code: int | None) -> tuple[str, str]:
        """Its stderr passes through `_wt_watch`, and so does its exit code."""
        spare, reports, code = self._spare, self._reports, silent_code or "none"
        # Before an EXIT trap, BusyBox undoes the redirections of the groups around it, so the trap can't use stderr.
        trap = f"trap 'echo _wt\"_exit:$?\" >&{reports}' EXIT"
        before = f"( exec {spare}>&1; ( exec 2>&1 {reports}>&1; exec >&{spare}; {trap}; {_BEGIN}"
        return before, f" ) ) | _wt_watch {number} {code} )"
