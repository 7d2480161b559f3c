"""A real terminal: one pane on a tmux server of its own."""

import shlex
import subprocess
import tempfile
from pathlib import Path

from tests.support.processes import family, kill
from tests.support.program import COMMAND
from tests.support.servers.locating import find
from tests.support.waiting import eventually

# The pane outlives its command, so that a test can read the last words and the exit code.
CONFIG = """
set -g remain-on-exit on
set -g status off
set -g default-terminal tmux-256color
set -g default-shell /bin/sh
set -s escape-time 0
"""


class Pane:
    """A context manager. `start` runs watchtui in the pane, with the home and folder of `program`."""

    def __init__(self, program):
        self._program = program
        self._tmux = find("tmux")
        # pytest's own folders can be too long for a socket's path.
        self._folder = tempfile.TemporaryDirectory(prefix="tmux-")
        self._socket = Path(self._folder.name, "socket")
        self._config = Path(self._folder.name, "tmux.conf")
        self._config.write_text(CONFIG)
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        kill([member for process in self._processes if process.is_running() for member in family(process.pid)])
        self._folder.cleanup()

    def tmux(self, *args):
        """Run any tmux command on the private server."""
        argv = [self._tmux, "-u", "-S", self._socket, "-f", self._config, *map(str, args)]
        env = self._program.env | {"LC_ALL": "C.UTF-8"}
        done = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=30)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self, *args, columns=120, rows=36):
        return self.start_command([*COMMAND, *args], columns=columns, rows=rows)

    def start_command(self, argv, columns=120, rows=36):
        """Run something other than watchtui, such as a shell."""
        command = "exec " + shlex.join(map(str, argv))
        self.tmux("new-session", "-d", "-x", columns, "-y", rows, "-c", self._program.folder, command)
        self.pid = int(self.variable("pane_pid"))
        self._processes += family(int(self.variable("pid")))
        return self

    def variable(self, name):
        """One of tmux's format variables, such as `window_bell_flag` or `alternate_on`."""
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def keys(self, *names):
        """Press keys by their tmux names: `j`, `Enter`, `Escape`, `C-c`."""
        self.tmux("send-keys", "--", *names)

    def type(self, text):
        # As hex, because tmux takes a final semicolon for the end of its command.
        self.tmux("send-keys", "-H", *(f"{byte:02x}" for byte in text.encode()))

    def screen(self, colours=False):
        return self.tmux("capture-pane", "-p", *(["-e"] if colours else []))

    def shows(self, *texts, seconds=20):
        """Wait until all the texts are on the screen, and return it."""
        return self._screen_when(lambda screen: all(text in screen for text in texts), f"lacks {texts}", seconds)

    def hides(self, *texts, seconds=20):
        """Wait until none of the texts is on the screen, and return it."""
        return self._screen_when(lambda screen: not any(text in screen for text in texts), f"has {texts}", seconds)

    def _screen_when(self, holds, complaint, seconds):
        def probe():
            screen = self.screen()
            assert holds(screen), f"the screen still {complaint}:\n{screen}"
            return screen

        return eventually(probe, seconds)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def exit_code(self, seconds=20):
        """Wait for the command to end."""

        def status():
            # tmux 3.3 can miss the signal of a pane's end. The end of any other child makes it look again.
            self.tmux("run-shell", "true")
            return self.variable("pane_dead_status")

        return int(eventually(status, seconds))

    def hang_up(self):
        """Take the terminal away, as a lost SSH connection does."""
        self.tmux("kill-server")
