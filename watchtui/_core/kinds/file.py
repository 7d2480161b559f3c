"""The `file` kind of target: a file, a folder, or the matches of a glob."""

from typing import NamedTuple

from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.shared import path, unquoted


class FileSpec(NamedTuple):
    """A path or a glob, as typed."""

    path: str


KIND = Kind(
    name="file",
    noun="a file",
    metavar="PATH",
    help="Watch a file, or the newest match of a glob.",
    example="out/report-*.pdf",
    spec=FileSpec,
    parse=lambda fields: FileSpec(fields.need("path", path)),
    describe=lambda spec: spec.path,
    reader="watchtui._targets.file:FileTarget",
    host=lambda spec: "localhost",
    main_key="path",
    facts=("exists", "size", "age", "count", "path", "modified", "fresh", "quiet"),
    until="ready()",
    baseline="watchtui._targets.file:baseline",
    local=True,
    missing_for=5,
    normalise=unquoted,
)
