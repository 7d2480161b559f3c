"""The `watchtui` command."""

import atexit
import gc
import sys

from watchtui._cli.streams import fill_closed_descriptors, flush_streams


def _main() -> None:
    # Looking for cycles finds next to nothing here, yet it stalls the polls of many watches, and on the way out it
    # takes a fifth of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    fill_closed_descriptors()
    try:
        _run(sys.argv[1:])
    finally:
        flush_streams()


def _run(arguments: list[str]) -> None:
    # A tmux status bar runs this every few seconds, so it doesn't wait for the other commands' libraries to load.
    if arguments in (["status"], ["status", "--json"]):
        from watchtui._cli.status_line import report_status

        sys.exit(report_status(as_json=len(arguments) == 2))
    try:
        from watchtui._cli.main import main

        sys.exit(main(arguments))
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    _main()
