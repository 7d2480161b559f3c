"""The `tool` kind of target: a preset, or another connector's tool."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.kinds.kind import Kind
from watchtui._core.parsing.fields import mapping, named, plain, word

# Keys of `AddContext.fixed`, which no template can name. The first tells an earlier run's result from this one's. The
# second says that the preset waits for a removal, and so needs a first look as gone() does.
ADDED_AT, AWAITS_REMOVAL = "tool added at", "tool awaits removal"


class ToolSpec(NamedTuple):
    """A tool and its arguments."""

    name: str
    args: Mapping[str, object] = MappingProxyType({})


def tool_name(node: object) -> str:
    if not re.fullmatch(r"[^\s.]+\.\S+", name := word(node)):
        raise Refusal("write connector.tool; `watchtui tools` lists them")
    return name


def tool_args(node: object) -> dict[str, object]:
    return named(plain)(mapping(node))


def _describe(spec: ToolSpec) -> str:
    identifying = ("build_number", "host", "ip", "lab", "id", "name", "number", "pr", "sha", "iid", "waiter")
    return next(
        (f"{spec.name} {spec.args[key]}" for key in identifying if spec.args.get(key) not in (None, "")), spec.name
    )


KIND = Kind(
    name="tool",
    noun="a tool",
    metavar="CONNECTOR.TOOL",
    help="Watch a connector's tool.",
    example="github.run, or a link to a build",
    spec=ToolSpec,
    parse=lambda fields: ToolSpec(fields.need("name", tool_name)),
    describe=_describe,
    # It also needs the config and the manifests, so the probe opens it in a way of its own.
    reader="watchtui._connectors.tool_target:ToolTarget",
    main_key="name",
    every=60,
)
