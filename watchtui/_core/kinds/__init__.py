"""The registry of the kinds of target. Each module here holds one kind's record; its reader is in `_targets`."""

from collections.abc import Mapping

from watchtui._core.errors import Refusal
from watchtui._core.kinds import (
    call,
    command,
    dns,
    exec,
    file,
    grpc,
    http,
    log,
    mysql,
    pauses,
    ping,
    postgres,
    process,
    redis,
    serve,
    stream,
    tcp,
    tls,
    tool,
    websocket,
)
from watchtui._core.kinds.kind import Kind, Spec
from watchtui._core.parsing.fields import Fields

__all__ = ["KINDS", "Kind", "Spec", "describe", "is_kind", "kind_of", "read_target"]


class _Registry(dict[str, Kind]):
    """It lists the kinds that can be typed. `call`, which only a Python program can give, is found by name alone."""

    def __missing__(self, name: str) -> Kind:
        return {call.KIND.name: call.KIND}[name]


# In the order of the help and the form.
KINDS = _Registry(
    (kind.name, kind)
    for kind in (
        http.KIND,
        tcp.KIND,
        file.KIND,
        log.KIND,
        command.KIND,
        exec.KIND,
        serve.KIND,
        stream.KIND,
        process.KIND,
        postgres.KIND,
        mysql.KIND,
        redis.KIND,
        dns.KIND,
        tls.KIND,
        grpc.KIND,
        websocket.KIND,
        ping.KIND,
        tool.KIND,
        pauses.APPROVE,
        pauses.SLEEP,
    )
)


def is_kind(name: str) -> bool:
    return name in KINDS or name == call.KIND.name


def kind_of(spec: Spec) -> Kind:
    return next(kind for kind in (*KINDS.values(), call.KIND) if type(spec) is kind.spec)


def describe(spec: Spec) -> str:
    return kind_of(spec).describe(spec)


def read_target(name: str, node: object) -> Spec:
    """From the long form, which is a mapping, or the short one."""
    kind = KINDS[name]
    if isinstance(node, Mapping):
        return kind.parse(Fields(node, kind.keys))
    try:
        return kind.parse(Fields({kind.main_key: node}))
    except Refusal as refusal:
        refusal.keys = ()  # the short form has no inner key to point at
        raise
