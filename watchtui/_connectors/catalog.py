"""Every connector that there is: the bundled presets, and the manifests in the user's folder."""

import functools
import glob
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from watchtui._connectors.manifest.model import Tool
from watchtui._connectors.manifest.parse import Manifest, read_id, read_manifest
from watchtui._core.errors import Refusal, unknown
from watchtui._core.parsing.fields import Fields
from watchtui._home.paths import Home
from watchtui._home.yaml_files import reading_file

_PRESETS = os.path.join(os.path.dirname(__file__), "presets")
# The tool that a link stands for when the connector that knew such links has been replaced.
LOST_LINK = "pasted-link"


@dataclass(frozen=True, slots=True)
class _Broken:
    """A manifest file that could not be loaded."""

    # The connector that the file was meant to be, as far as one can tell.
    id: str
    problem: str


class Catalog:
    """Finds tools by name. A bundled manifest is read only when it is needed."""

    def __init__(self, files: Mapping[str, Manifest | _Broken]) -> None:
        # The problem of each file that could not be loaded.
        self.broken: dict[str, str] = {}
        self._paths: dict[str, str] = {}
        self._files = files
        for path, loaded in sorted(files.items(), key=lambda entry: isinstance(entry[1], _Broken)):
            first = self._paths.setdefault(loaded.id, path)
            if isinstance(loaded, _Broken):
                self.broken[path] = loaded.problem
            elif first != path:
                self.broken[path] = f'the id "{loaded.id}" is taken by {first}; remove one of the two'

    @functools.cached_property
    def tools(self) -> Mapping[str, Tool]:
        manifests = (self._manifest(name) for name in self._ids() if self._paths.get(name) not in self.broken)
        return {tool.name: tool for manifest in manifests for tool in manifest.tools.values()}

    def find(self, name: str) -> Tool:
        connector, _, bare = name.partition(".")
        if connector not in self._ids():
            problem = unknown("connector", connector, self._ids())
            broken = "".join(f"; {path} could not be loaded: {why}" for path, why in self.broken.items())
            raise Refusal(f"{problem} (`watchtui tools` lists the tools){broken}")
        tools = self._manifest(connector).tools
        if bare in tools:
            return tools[bare]
        problem = unknown("tool", name, [tool.name for tool in tools.values()])
        if connector in self._replaced_ids() and (bare == LOST_LINK or bare in _bundled(connector).tools):
            lost = "this link" if bare == LOST_LINK else name
            problem = (
                f'{lost} needs the bundled connector "{connector}", which {self._paths[connector]} replaces; '
                "to have both, give that manifest another id, there and in config.yaml"
            )
        raise Refusal(problem)

    def replaced_tools(self) -> list[Tool]:
        """The bundled tools that a user's manifest of the same id replaces."""
        return [tool for connector in self._replaced_ids() for tool in _bundled(connector).tools.values()]

    def _replaced_ids(self) -> list[str]:
        return sorted(self._paths.keys() & _bundled_ids())

    def _ids(self) -> list[str]:
        return sorted({*self._paths, *_bundled_ids()})

    def _manifest(self, connector: str) -> Manifest:
        if connector not in self._paths:
            return _bundled(connector)
        # No falling back on the bundled one: its tool of the same name may mean something else.
        if isinstance(loaded := self._files[self._paths[connector]], _Broken):
            raise Refusal(f"the manifest {self._paths[connector]} must be mended first: {loaded.problem}")
        return loaded


def load_catalog(home: Home) -> Catalog:
    """The catalog as it is now. A file is parsed again only when it has changed."""
    files = {}
    for pattern in ("*", os.path.join("*", "manifest.*")):
        for name in sorted(glob.glob(pattern, root_dir=home.connectors)):
            if name.lower().endswith((".yaml", ".yml")):
                path = os.path.join(home.connectors, name)
                files[path] = _load(path, os.path.dirname(name) or os.path.splitext(name)[0], _stamp(path))
    return Catalog(files)


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_mtime_ns, status.st_size


@functools.lru_cache(maxsize=256)
def _load(path: str, likely_id: str, stamp: object) -> Manifest | _Broken:
    try:
        with reading_file(path) as documents:
            if len(documents) != 1:
                raise Refusal("a manifest is one YAML document, with an id and tools")
            with suppress(Refusal):
                likely_id = Fields(documents[0]).need("id", read_id)
            return read_manifest(documents[0])
    except Refusal as refusal:
        refusal.source = None
        return _Broken(likely_id, str(refusal))


@functools.cache
def _bundled_ids() -> tuple[str, ...]:
    return tuple(name.removesuffix(".yaml") for name in os.listdir(_PRESETS) if name.endswith(".yaml"))


@functools.cache
def _bundled(connector: str) -> Manifest:
    with reading_file(os.path.join(_PRESETS, f"{connector}.yaml")) as documents:
        return read_manifest(documents[0], bundled=True)
