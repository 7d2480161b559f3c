"""A command, which is readable when it exits with one of its `ok_codes`."""

from collections.abc import Collection, Sequence

from watchtui._core.reading import Cause, Failure, Reading
from watchtui._core.specs import CommandSpec
from watchtui._system import child
from watchtui._targets.failures import OVER_THE_LIMIT, in_words, is_missing, shortage, unreadable
from watchtui._targets.target import Context
from watchtui._targets.text import as_text

# A shell's exit codes for a command that never ran.
_NOT_EXECUTABLE, _NOT_FOUND = 126, 127


class CommandTarget:
    def __init__(self, spec: CommandSpec, context: Context) -> None:
        self._argv = ("/bin/sh", "-c", spec.run) if isinstance(spec.run, str) else spec.run
        self._ok_codes = spec.ok_codes
        self._context = context

    async def read(self) -> Reading:
        return await read_command(self._argv, self._ok_codes, self._context)

    async def close(self) -> None:
        """Nothing is held between polls."""


async def read_command(argv: Sequence[str], ok_codes: Collection[int], context: Context) -> Reading:
    try:
        finished = await child.run(argv, folder=context.folder, env=context.env)
    except OSError as error:
        failure = start_failure(error, argv[0], context.folder)
        code = _NOT_FOUND if is_missing(error) else _NOT_EXECUTABLE
        if failure.cause is Cause.DENIED and code in ok_codes:
            return Reading(text="", facts={"exit_code": code, "stderr": failure.text})
        return unreadable(failure)
    return reading_of(finished, ok_codes)


def start_failure(error: OSError, program: str, folder: str) -> Failure:
    if failure := shortage(error):
        return failure
    if error.filename == folder:
        return Failure(Cause.UNPREPARED, f"can't enter the watch's folder {folder}: {in_words(error)}")
    if is_missing(error):
        return Failure(Cause.DENIED, f"command not found: {program}")
    return Failure(Cause.DENIED, f"can't run {program}: {in_words(error)}")


def reading_of(finished: child.Finished, ok_codes: Collection[int]) -> Reading:
    if finished.overflowed:
        return Reading.failed(Cause.DENIED, f"the command's output is {OVER_THE_LIMIT}")
    code, stderr = finished.exit_code, as_text(finished.stderr).strip()
    if code in ok_codes:
        return Reading(text=as_text(finished.stdout), facts={"exit_code": code, "stderr": stderr})
    cause = Cause.DENIED if code in (_NOT_EXECUTABLE, _NOT_FOUND) else Cause.DOWN
    text = f"exit code {code}: {last_line(stderr)}" if stderr else f"exit code {code}"
    return Reading.failed(cause, text, exit_code=code, stderr=stderr)


def last_line(stderr: str) -> str:
    """Whole, however long: a secret that was cut in two could no longer be masked."""
    return stderr.rpartition("\n")[2].strip()
