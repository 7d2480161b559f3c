"""Adding a channel to config.yaml, with every other line left as it was typed."""

import json
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from watchtui._core.errors import Refusal
from watchtui._core.parsing.yaml_loader import load_document
from watchtui._home.config import load_config
from watchtui._home.paths import Home

_BYTE_ORDER_MARKS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}


def with_channel(home: Home, name: str, url: str) -> bytes:
    """What config.yaml would be with this channel too. Raises Refusal."""
    if name in load_config(home).channels:
        raise Refusal(f'there is a channel "{name}" already; choose another name, or change it in {home.config_file}')
    data = Path(home.config_file).read_bytes() if os.path.exists(home.config_file) else b""
    encoding = _BYTE_ORDER_MARKS.get(data[:2]) or json.detect_encoding(data).removesuffix("-sig")
    document: Any = load_document(data) or {}
    key = next((key for key in document if key == "channels"), None)
    channels = document[key] if key and isinstance(document[key], dict) else {}
    wanted = {**document, "channels": {**channels, name: url}}
    # YAML has many layouts, so a new text counts only if it reads back as the old one plus the channel.
    for text in _candidates(data.decode(encoding), key, channels, name, url):
        with suppress(Refusal):
            if load_document(changed := text.encode(encoding)) == wanted:
                return changed
    raise Refusal(f"{home.config_file} is laid out in a way that can't be added to safely; add the channel by hand")


def save_config(home: Home, content: bytes) -> None:
    """Whole or not at all. A symbolic link and the file's permissions are kept, and a new file is private."""
    path = os.path.realpath(home.config_file)
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".config-")
    try:
        with open(descriptor, "wb") as file:
            with suppress(FileNotFoundError):
                os.fchmod(descriptor, stat.S_IMODE(os.stat(path).st_mode))
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _candidates(text: str, key: Any, channels: dict[Any, Any], name: str, url: str) -> Iterator[str]:
    """The text with the channel in each place where it may belong. `key` is the file's `channels`, with its line."""
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = re.findall(r"[^\r\n]*(?:\r\n|[\r\n])|[^\r\n]+", text)
    quoted = json.dumps(url, ensure_ascii=False)
    entry, flow_entry = f"{name}: {quoted}{newline}", f'"{name}": {quoted}'

    def indent(number: int) -> str:
        line = lines[number - 1].lstrip("\ufeff") if lines else ""
        return line[: len(line) - len(line.lstrip(" \xa0"))]

    def inserted(after: int, new: str) -> str:
        head = "".join(lines[:after])
        return head + newline * (head[-1:] not in ("", "\n", "\r")) + new + "".join(lines[after:])

    if key is None:
        for after in range(len(lines), max(len(lines) - 3, -1), -1):  # the file may end in "..." or "---"
            for margin in dict.fromkeys(["", indent(1)]):
                yield inserted(after, f"{margin}channels:{newline}{margin}  {entry}")
        for comma in (", ", ""):
            yield text.replace("{", f'{{"channels": {{{flow_entry}}}{comma}', 1)
        return
    if channels:
        first, *_, last = (each.line for each in [*channels, *channels])
        yield inserted(last, indent(first) + entry)
        yield inserted(first - 1, indent(first) + entry)
    head, rest = "".join(lines[: key.line - 1]), "".join(lines[key.line - 1 :])
    if empty := re.search(r"(channels[\"']? *:)(?: +(?:\{ *\}|~|null))?([^\r\n]*)", rest):
        yield f"{head}{rest[: empty.start()]}{empty[1]}{empty[2]}{newline}{indent(key.line)}  {entry.rstrip()}" + (
            rest[empty.end() :] or newline
        )
    if flow := re.search(r"channels[^{]*\{", rest):
        yield head + rest[: flow.end()] + flow_entry + ", " * bool(channels) + rest[flow.end() :]
