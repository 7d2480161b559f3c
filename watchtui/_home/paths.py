"""Where the files are."""

import os
from typing import NamedTuple

_CONFIG_NAMES = ("config.yaml", "config.yml", "Config.yaml", "Config.yml", "config.YAML", "config.YML", "CONFIG.YAML")


class Home(NamedTuple):
    """Plain text paths: `watchtui status` can't afford to import pathlib."""

    config: str
    state: str

    @classmethod
    def find(cls) -> "Home":
        if folder := os.environ.get("WATCHTUI_HOME"):
            folder = os.path.abspath(os.path.expanduser(folder))
            return cls(folder, folder)
        import platformdirs

        return cls(platformdirs.user_config_dir("watchtui"), platformdirs.user_state_dir("watchtui"))

    @property
    def config_file(self) -> str:
        """Under whichever of its usual names it was saved: an ignored `read_only` would be worse than an error."""
        paths = [os.path.join(self.config, name) for name in _CONFIG_NAMES]
        return next(filter(os.path.lexists, paths), paths[0])

    @property
    def connectors(self) -> str:
        return os.path.join(self.config, "connectors")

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
    def log(self) -> str:
        return os.path.join(self.state, "runner.log")

    @property
    def surroundings(self) -> str:
        return os.path.join(self.state, "surroundings")

    def make_state_folder(self) -> None:
        os.makedirs(self.state, 0o700, exist_ok=True)


def private(path: str, flags: int) -> int:
    """An opener for files that only their owner may read."""
    return os.open(path, flags, 0o600)
