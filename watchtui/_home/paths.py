"""Where the files are."""

import os
import stat
from typing import NamedTuple

from watchtui._core.errors import Refusal

_CONFIG_NAMES = ("config.yaml", "config.yml", "Config.yaml", "Config.yml", "config.YAML", "config.YML", "CONFIG.YAML")


class Home(NamedTuple):
    """The config and state folders. They are strings, as `watchtui status` can't afford to import pathlib."""

    config: str
    state: str

    @classmethod
    def find(cls) -> "Home":
        """Raises Refusal for root in somebody else's folder."""
        if folder := os.environ.get("WATCHTUI_HOME"):
            folder = os.path.abspath(os.path.expanduser(folder))
            _refuse_root_in(folder)
            return cls(folder, folder)
        import platformdirs

        home = cls(platformdirs.user_config_dir("watchtui"), platformdirs.user_state_dir("watchtui"))
        # An earlier `sudo -E` may have left a state folder of root's in the user's home.
        if home.state.startswith(os.path.join(users_home := os.path.expanduser("~"), "")):
            _refuse_root_in(users_home)
        _refuse_root_in(home.state)
        return home

    @property
    def config_file(self) -> str:
        """Under whichever of its usual names it was saved: an ignored `read_only` would be worse than an error."""
        paths = [os.path.join(self.config, name) for name in _CONFIG_NAMES]
        return next(filter(os.path.lexists, paths), paths[0])

    @property
    def connectors(self) -> str:
        return os.path.join(self.config, "connectors")

    @property
    def saved(self) -> str:
        return os.path.join(self.config, "watches")

    @property
    def themes(self) -> str:
        return os.path.join(self.config, "themes")

    @property
    def database(self) -> str:
        return os.path.join(self.state, "watchtui.db")

    @property
    def lock(self) -> str:
        return os.path.join(self.state, "runner.lock")

    @property
    def host_lock(self) -> str:
        return os.path.join(self.state, "host.lock")

    @property
    def handover_lock(self) -> str:
        return os.path.join(self.state, "handover.lock")

    @property
    def log(self) -> str:
        return os.path.join(self.state, "runner.log")

    @property
    def environment(self) -> str:
        return os.path.join(self.state, "surroundings")

    def make_state_folder(self) -> None:
        os.makedirs(self.state, 0o700, exist_ok=True)


def _refuse_root_in(folder: str) -> None:
    """A folder that isn't there yet belongs to whoever owns the place where it would be made."""
    if os.geteuid() != 0:
        return
    while not os.path.exists(folder):
        folder = os.path.dirname(folder) or "."
    status = os.stat(folder)
    if status.st_uid == 0 or status.st_mode & stat.S_ISVTX:  # a folder like /tmp is everybody's
        return
    import pwd

    try:
        owner = pwd.getpwuid(status.st_uid).pw_name
    except KeyError:
        owner = f"user {status.st_uid}"
    raise Refusal(
        f"running as root, but {folder} belongs to {owner}: root's files there would lock them out, and a root runner "
        "would run their commands. Run it without sudo, or give root its own folder with `sudo -H` or WATCHTUI_HOME"
    )


def private(path: str, flags: int) -> int:
    """An opener for files that only their owner may read."""
    return os.open(path, flags, 0o600)
