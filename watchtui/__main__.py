"""The `watchtui` command."""

import atexit
import gc
import sys


def _main() -> None:
    # Looking for cycles finds next to nothing here, yet it stalls the polls of many watches, and on the way out it
    # takes a fifth of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    arguments = sys.argv[1:]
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
