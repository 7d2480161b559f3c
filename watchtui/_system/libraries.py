"""The large libraries that only some features load."""

import json
import shlex
import sys
from importlib.util import find_spec
from urllib.parse import unquote, urlsplit

from watchtui._core.errors import Refusal


def require(library: str, purpose: str) -> None:
    """Refuse now, rather than fail later in the background, if it isn't installed. It is not imported."""
    if find_spec(library) is None:
        raise Refusal(f"{purpose} needs the {library} package; reinstall watchtui, or run `pip install {library}`")


def require_extra(library: str, extra: str, purpose: str) -> None:
    """As `require`, for a library that only one of watchtui's extras installs."""
    if find_spec(library) is None:
        command = shlex.join([sys.executable, "-m", "pip", "install", *_own_requirement(extra)])
        raise Refusal(f'{purpose} needs {library}, which is in the extra "{extra}"; install it with: {command}')


def _own_requirement(extra: str) -> list[str]:
    """watchtui is in no package index, so this names the folder, file or repository that it was installed from."""
    from importlib.metadata import distributions

    records = (each.read_text("direct_url.json") for each in distributions(name="watchtui"))
    source = json.loads(next(filter(None, records), "{}"))
    if "url" not in source:
        return [f"PATH_OF_THE_CLONE[{extra}]"]
    if vcs := source.get("vcs_info"):
        return [f"watchtui[{extra}] @ {vcs['vcs']}+{source['url']}@{vcs['commit_id']}"]
    if (url := urlsplit(source["url"])).scheme != "file":
        return [f"watchtui[{extra}] @ {source['url']}"]
    editable = ["-e"] if source.get("dir_info", {}).get("editable") else []
    return [*editable, f"{unquote(url.path)}[{extra}]"]
