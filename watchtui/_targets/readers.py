"""Opening a spec's reader. Readers are imported on first use, so a tcp watch never loads HTTP code."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from watchtui._core.kinds import Spec, kind_of
from watchtui._core.kinds.command import CommandSpec
from watchtui._core.kinds.log import STDIN, LogSpec
from watchtui._core.reading import Cursor
from watchtui._targets.target import Context, Target

if TYPE_CHECKING:
    from watchtui._targets.supervised.polling import Supervision


def open_target(spec: Spec, context: Context) -> Target:
    """Nothing is touched until the first `read`."""
    target: Target = resolve_name(kind_of(spec).reader)(spec, context)
    return target


def open_supervised(spec: Spec, context: Context, supervision: "Supervision | None") -> Target:
    """A job or a stream. Only a stored watch has `supervision`."""
    target: Target = resolve_name(kind_of(spec).reader)(spec, context, supervision)
    return target


def take_baseline(
    spec: Spec, folder: str, env: Mapping[str, str], names: frozenset[str] | None = None
) -> Cursor | None:
    """What has to be noted at the moment when a watch is added, because its first poll may come much later.

    `names` is what the conditions name, as in `Context`; None notes everything.
    """
    function = kind_of(spec).baseline
    return resolve_name(function)(spec, folder, env, names) if function else None


def open_log(spec: LogSpec, context: Context) -> Target:
    if spec.ssh:
        from watchtui._targets.log.remote import RemoteLogTarget

        return RemoteLogTarget(spec, spec.ssh, context)
    if spec.path == STDIN:
        from watchtui._targets.log.stdin import StdinTarget

        return StdinTarget(spec, context)
    from watchtui._targets.log.target import LogTarget

    return LogTarget(spec, context)


def open_command(spec: CommandSpec, context: Context) -> Target:
    if spec.ssh:
        from watchtui._targets.command.ssh import SshTarget

        return SshTarget(spec, spec.ssh, context)
    from watchtui._targets.command.local import CommandTarget

    return CommandTarget(spec, context)
