"""A command, which is readable when it exits with one of its `ok_codes`."""

import re
import time
from collections.abc import Collection, Sequence

from watchtui._core.kinds.command import CommandSpec
from watchtui._core.reading import MAX_READING_BYTES, TAIL_LINES, Cause, Failure, Reading
from watchtui._core.text.shell_marks import FAILURE_MARK
from watchtui._system import child
from watchtui._system.concurrency_limits import command_turn
from watchtui._targets.command import scripts
from watchtui._targets.failures import OVER_THE_LIMIT, in_words, is_missing, shortage, unreadable
from watchtui._targets.target import Context
from watchtui._targets.text import as_text, decode

# A shell's exit codes for a command that never ran.
_NOT_EXECUTABLE, _NOT_FOUND = 126, 127
_SLOW_SECONDS = 1.0
_OUTPUT_CHARACTERS = 4000
_KILLED = (
    "the command was killed at poll_timeout, and will be run again at each poll: use exec for a job that must run "
    "once, stream for a command that prints without end, or a longer poll_timeout for a slow check"
)
_HALF_WAY = (
    "what the rest of the command made of that is not judged; if the error is expected, put 2>/dev/null after that part"
)


class CommandTarget:
    """A command on this machine."""

    def __init__(self, spec: CommandSpec, context: Context) -> None:
        self._argv = ("/bin/sh", "-c", spec.run) if isinstance(spec.run, str) else spec.run
        self._ok_codes = spec.ok_codes
        self._context = context
        self._launcher = Launcher(context, sweep=True)

    async def read(self) -> Reading:
        return await read_command(self._argv, self._ok_codes, self._context, self._launcher)

    def timed_out(self, text: str) -> Reading:
        return self._launcher.killed(f"{text}, so the command was killed")

    async def close(self) -> None:
        """Nothing is held between polls."""


class Launcher:
    """Runs one target's programs, each in its turn and in the watch's environment."""

    def __init__(self, context: Context, *, sweep: bool = False) -> None:
        """With `sweep`, what a program leaves running in its process group is killed."""
        self._context, self._sweep = context, sweep
        self._slow = False
        self._output_at_kill: str | None = None

    async def run(self, argv: Sequence[str], script: bytes | None = None) -> child.Finished:
        context, self._output_at_kill = self._context, None
        async with command_turn(slow=self._slow):
            started = time.monotonic()
            try:
                return await child.run(
                    argv,
                    folder=context.folder,
                    env=context.env,
                    umask=context.umask,
                    stdin=script,
                    limit=MAX_READING_BYTES + (len(scripts.MARK) if script else 0),
                    tied=True,
                    sweep=self._sweep,
                    on_cancel=self._keep_output,
                )
            finally:
                self._slow = time.monotonic() - started > _SLOW_SECONDS

    def killed(self, text: str) -> Reading:
        """The reading of a run that was cancelled at the time limit."""
        return Reading(failure=Failure(Cause.DOWN, text), warnings=(_KILLED,), output=self._output_at_kill)

    def _keep_output(self, stdout: bytes, stderr: bytes) -> None:
        encoding = self._context.encoding
        self._output_at_kill = _output(
            as_text(stdout.replace(scripts.MARK, b"", 1), encoding), _unmarked(_stderr(stderr, encoding))
        )


async def read_command(
    argv: Sequence[str], ok_codes: Collection[int], context: Context, launcher: Launcher | None = None
) -> Reading:
    launcher, finished = launcher or Launcher(context), None
    try:
        if script := scripts.local_input(watched := scripts.with_parts_watched(argv)):
            finished = scripts.unmarked(await launcher.run((argv[0], "-s"), script))
        finished = finished or await launcher.run(argv if script else watched)
    except OSError as error:
        failure = start_failure(error, argv[0], context.folder)
        code = _NOT_FOUND if is_missing(error) else _NOT_EXECUTABLE
        if failure.cause is Cause.DENIED and code in ok_codes:
            facts = {"exit_code": code, "stderr": failure.text}
            return Reading(text="", facts=facts, summary=f"exited {code}", output=failure.text)
        return unreadable(failure)
    return reading_of(finished, ok_codes, context.encoding)


def start_failure(error: OSError, program: str, folder: str) -> Failure:
    if failure := shortage(error):
        return failure
    if error.filename == folder:
        return Failure(Cause.UNPREPARED, f"can't enter the watch's folder {folder}: {in_words(error)}")
    if is_missing(error):
        return Failure(Cause.DENIED, f"command not found: {program}")
    return Failure(Cause.DENIED, f"can't run {program}: {in_words(error)}")


def reading_of(finished: child.Finished, ok_codes: Collection[int], encoding: str | None) -> Reading:
    if finished.overflowed:
        return Reading.failed(Cause.DENIED, f"the command's output is {OVER_THE_LIMIT}")
    code, stderr = finished.exit_code, _stderr(finished.stderr, encoding)
    stdout, decoding = decode(finished.stdout, encoding)
    if FAILURE_MARK in stderr:
        return _broken_half_way(stdout, stderr)
    facts, summary = {"exit_code": code, "stderr": stderr}, f"exited {code}"
    if code in ok_codes:
        output = _output(stdout, stderr) if code else None
        return Reading(text=stdout, facts=facts, summary=summary, decoding=decoding, output=output)
    cause = Cause.DENIED if code in (_NOT_EXECUTABLE, _NOT_FOUND) else Cause.DOWN
    text = f"exit code {code}: {last_line(stderr)}" if stderr else f"exit code {code}"
    return Reading(facts=facts, failure=Failure(cause, text), summary=summary, output=_output(stdout, stderr))


def _broken_half_way(stdout: str, stderr: str) -> Reading:
    """The exit code is the last part's, which says nothing true, so it is left unknown."""
    before, _, after = stderr.partition(FAILURE_MARK)
    code, stderr = after.partition("\n")[0], _unmarked(stderr)
    cause = Cause.DENIED if code in (str(_NOT_EXECUTABLE), str(_NOT_FOUND)) else Cause.DOWN
    failure = Failure(cause, f"part of the command exited {code}: {last_line(before.strip())}")
    return Reading(facts={"stderr": stderr}, failure=failure, warnings=(_HALF_WAY,), output=_output(stdout, stderr))


def _unmarked(stderr: str) -> str:
    return re.sub(rf"{FAILURE_MARK}\d+\n?", "", stderr).strip()


def last_line(stderr: str) -> str:
    """Never truncated: a secret that was cut in two could no longer be masked."""
    return stderr.rpartition("\n")[2].strip()


def _stderr(data: bytes, encoding: str | None) -> str:
    # Beside a program that prints UTF-16, the shell and ssh still complain in ASCII, which has no zero bytes.
    wide = encoding is not None and b"\0" in "a".encode(encoding)
    return as_text(data, None if wide and b"\0" not in data else encoding).strip()


def _output(stdout: str, stderr: str) -> str | None:
    return "\n".join(end for end in map(_end_of, (stdout, stderr)) if end) or None


def _end_of(text: str) -> str:
    """The last lines, less any line or word that the cut has split: half a secret could no longer be masked."""
    text = text.rstrip()
    end = text[-_OUTPUT_CHARACTERS:]
    if len(end) < len(text):
        end = end.partition("\n")[2] or re.sub(r"^\S+", "", end)
    return "\n".join(end.split("\n")[-TAIL_LINES:])
