"""From a spec to its kind of target. A kind is imported when first used, so that a port never pays for HTTP."""

from collections.abc import Mapping

from watchtui._core.reading import Cursor
from watchtui._core.specs import CommandSpec, FileSpec, HttpSpec, LogSpec, ProcessSpec, Spec, TcpSpec
from watchtui._targets.target import Context, Target


def open_target(spec: Spec, context: Context) -> Target:
    """Nothing is touched until the first `read`."""
    match spec:
        case HttpSpec():
            from watchtui._targets.http.target import HttpTarget

            return HttpTarget(spec, context)
        case TcpSpec():
            from watchtui._targets.tcp import TcpTarget

            return TcpTarget(spec, context)
        case FileSpec():
            from watchtui._targets.file import FileTarget

            return FileTarget(spec, context)
        case LogSpec():
            from watchtui._targets.log.target import LogTarget

            return LogTarget(spec, context)
        case CommandSpec(ssh=str(host)):
            from watchtui._targets.ssh import SshTarget

            return SshTarget(spec, host, context)
        case CommandSpec():
            from watchtui._targets.command import CommandTarget

            return CommandTarget(spec, context)
        case ProcessSpec():
            from watchtui._targets.process import ProcessTarget

            return ProcessTarget(spec, context)
    raise TypeError("a tool is opened by its connector")


def anchor(spec: Spec, folder: str, env: Mapping[str, str], names: frozenset[str] | None = None) -> Cursor | None:
    """What has to be noted at the moment when a watch is added, because its first poll may come much later.

    `names` is what the conditions name, as in `Context`. Given that, files are scanned only for `file.fresh`.
    """
    match spec:
        case FileSpec() if names is None or "file.fresh" in names:
            from watchtui._targets.file import baseline_of

            return baseline_of(spec.path, folder, env)
        case LogSpec(begin="end"):
            from watchtui._system.paths import locate
            from watchtui._targets.log.trail import end_of

            return end_of(locate(spec.path, folder, env))
        case ProcessSpec():
            from watchtui._targets.process import identify

            return identify(spec.pid)
    return None
