"""The `watchtui` command."""

import atexit
import gc
import os
import sys

from watchtui._cli.printing.streams import fill_closed_descriptors, flush_streams


def _main() -> None:
    # Looking for cycles finds next to nothing here, yet it stalls the polls of many watches.
    gc.set_threshold(50_000)
    exit_codes: list[int] = []
    atexit.register(_skip_teardown, exit_codes)  # first, so that it runs after every other exit handler
    fill_closed_descriptors()
    try:
        try:
            _run(sys.argv[1:])
        finally:
            flush_streams()
    except SystemExit as leaving:
        if isinstance(leaving.code, int | None):
            exit_codes.append(leaving.code or 0)
        raise


def _skip_teardown(exit_codes: list[int]) -> None:
    """Python would now free its objects one by one, while a script waits for the verdict."""
    if exit_codes:
        os._exit(exit_codes[0])


def _run(arguments: list[str]) -> None:
    if os.getpid() == 1:
        from watchtui._cli.init_process import fork_worker

        if command := fork_worker():
            from watchtui._cli.following import FollowingCommand

            sys.exit(FollowingCommand(command).execute())
    # A tmux status bar runs this every few seconds, so it doesn't wait for the other commands' libraries to load.
    if arguments in (["status"], ["status", "--json"]):
        from watchtui._cli.printing.status_line import report_status

        sys.exit(report_status(as_json=len(arguments) == 2))
    if arguments[:1] == ["wait"]:
        gc.disable()  # loading makes no garbage; `run_async` turns it on again
    try:
        from watchtui._cli.main import main

        sys.exit(main(arguments))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    _main()
