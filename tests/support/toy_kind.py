"""A kind of target that watchtui doesn't have: its record and its reader. It counts the entries of a folder."""

from pathlib import Path
from typing import NamedTuple

from watchtui._core.kinds import Kind
from watchtui._core.parsing.fields import word
from watchtui._core.parsing.option import Option
from watchtui._core.reading import Reading


class TraySpec(NamedTuple):
    """A folder, and which of its entries count."""

    folder: str
    suffix: str


class TrayTarget:
    """The reader."""

    def __init__(self, spec, context):
        self._folder, self._suffix = Path(context.folder, spec.folder), spec.suffix

    async def read(self):
        entries = len(list(self._folder.glob(f"*{self._suffix}")))
        return Reading(facts={"entries": entries}, summary=f"{entries} in the tray")

    async def close(self):
        pass


KIND = Kind(
    name="tray",
    noun="a tray",
    metavar="FOLDER",
    help="Watch a tray of files.",
    example="tray:inbox",
    spec=TraySpec,
    parse=lambda fields: TraySpec(fields.need("folder", word), fields.get("suffix", word, "")),
    describe=lambda spec: f"tray {spec.folder}",
    reader="tests.support.toy_kind:TrayTarget",
    main_key="folder",
    options=(Option("suffix", "TEXT", "Count only names that end in this.", placeholder="any ending"),),
    facts=("entries",),
    until="tray.entries > 0",
    every=7,
    recognises=lambda typed: typed.startswith("tray:"),
    normalise=lambda typed: typed.removeprefix("tray:"),
    side_effect=lambda spec: "Opening this tray rings a bell" if spec.folder == "alarmed" else None,
    common_keys=("suffix",),
)
