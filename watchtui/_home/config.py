"""config.yaml. Every key is optional, and so is the file."""

import os
from collections.abc import Mapping
from dataclasses import field

from watchtui._core.errors import Refusal
from watchtui._core.immutable import immutable
from watchtui._core.parsing.fields import Fields, duration, listed, mapping, named, plain, switch, text, whole, word
from watchtui._home.paths import Home
from watchtui._home.yaml_files import reading_file


@immutable(slots=True, repr=False)
class SecretSource:
    """Where a named secret's value comes from."""

    # "command", "file", "env" or "value"
    how: str
    what: str = field(repr=False)


@immutable(slots=True, repr=False)
class Config:
    """The settings in config.yaml, with their defaults."""

    default_timeout: float | None = None
    max_active: int = 1000
    # None keeps ended watches for ever.
    keep: float | None = 30 * 86400
    read_only: bool = False
    pollable: tuple[str, ...] = ()
    channels: Mapping[str, str] = field(default_factory=dict, repr=False)
    notify: tuple[str, ...] = ()
    secrets: Mapping[str, SecretSource] = field(default_factory=dict)
    # Each connector's settings, as JSON data.
    connectors: Mapping[str, Mapping[str, object]] = field(default_factory=dict, repr=False)
    theme: str | None = None
    ascii: bool = False
    bell: bool = True
    # The dashboard's actions that are bound to other keys than the usual.
    keys: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


_READERS = {
    "default_timeout": duration,
    "max_active": whole,
    "keep": lambda node: None if word(node).lower() == "forever" else duration(node),
    "read_only": switch,
    "pollable": listed(word),
    "channels": named(word),
    "notify": lambda node: _channels(node),
    "secrets": named(lambda node: _secret_source(node)),
    "connectors": named(lambda node: plain(mapping(node))),
    "theme": word,
    "ascii": switch,
    "bell": switch,
    "keys": named(listed(word)),
}


def load_config(home: Home) -> Config:
    """Read the file as it is now. Raises Refusal."""
    with reading_file(home.config_file, optional=True) as documents:
        if len(documents) > 1:
            raise Refusal('only one YAML document is expected; remove the "---" between them')
        fields = Fields(documents[0] if documents else {}, _READERS)
        return Config(**{key: fields.need(key, read) for key, read in _READERS.items() if key in fields})  # type: ignore[arg-type]


class LiveConfig:
    """A callable that returns the current config, reloading the file when it changes.

    A typo must not end running watches, so the last valid config stays in force until the file is fixed.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._config: Config | None = None
        self._stamp: object = None

    def __call__(self) -> Config:
        try:
            status = os.stat(self._home.config_file)
            stamp: object = (status.st_ino, status.st_mtime_ns, status.st_size)
        except OSError:
            stamp = None
        if self._config is None or stamp != self._stamp:
            try:
                self._config, self._stamp = load_config(self._home), stamp
            except Refusal:
                if self._config is None:
                    raise
        return self._config


def _channels(node: object) -> tuple[str, ...]:
    from watchtui._core.definitions.parse import read_channels

    return read_channels(node)


def _secret_source(node: object) -> SecretSource:
    if not isinstance(node, Mapping):
        return SecretSource("value", text(node))
    fields = Fields(node, ("command", "file", "env"))
    if len(given := fields.given()) != 1:
        raise fields.refusal("give one of command, file or env")
    how = str(next(iter(given)))
    return SecretSource(how, fields.need(how, _command if how == "command" else word))


def _command(node: object) -> str:
    import shlex

    return shlex.join(listed(text)(node)) if isinstance(node, list) else word(node)
