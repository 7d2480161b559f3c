"""Finding processes by the name of their program or script."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import psutil

_INTERPRETER = re.compile(
    r"(python|pypy|perl|ruby|php|lua|node|nodejs|deno|bun|java|julia|rscript|tclsh|pwsh|fish|(ba|da|a|k|z|c|tc)?sh)"
    r"[\d.]*",
    re.IGNORECASE,
)
_SHELL_OPTIONS = (r"-[a-zA-Z]*[oO]|--rcfile", r"-[a-zA-Z]*[cs][a-zA-Z]*")
# By an interpreter's name: the options that take a value, and those after which no script follows.
_OPTIONS = {
    "python": (r"-[WX]", r"-[a-zA-Z]*c"),
    "pypy": (r"-[WX]", r"-[a-zA-Z]*c"),
    "java": (r"-cp|-classpath|--class-path|-p|--module-path|--add-(opens|exports|modules)", r"-version"),
    "node": (r"-r|--require|--import|--loader", r"-[ep]|--eval|--print"),
    "php": (r"-[cd]", r"-r"),
    "deno": (r"run", r"eval"),
    "bun": (r"run", r"-e"),
}
_OTHER_OPTIONS = (r"-[Ir]", r"-[a-z]*[eE]")


def ancestors() -> list[int]:
    """Whatever started this process, which may well be waiting for it."""
    with suppress(psutil.Error):
        return [parent.pid for parent in psutil.Process().parents()]
    return [os.getppid()]


def pids_named(name: str) -> Iterator[int]:
    """`name` is a bare name or a real path. No process of watchtui's is found."""
    for pid in psutil.pids():
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            if pid != os.getpid() and _is_named(psutil.Process(pid), name):
                yield pid


def _is_named(process: psutil.Process, name: str) -> bool:
    known = process.as_dict(["name", "exe", "cmdline", "cwd"])
    argv = known["cmdline"] or []
    paths = [path for path in (known["exe"], *argv[:1], script_of(argv)) if path]
    names = {known["name"], *map(os.path.basename, paths)}
    if "watchtui" in names:
        return False
    if not os.path.isabs(name):
        return name in names
    return any(os.path.realpath(os.path.join(known["cwd"] or "/", path)) == name for path in paths)


def script_of(argv: Sequence[str]) -> str | None:
    """What an interpreter runs. Any other program's arguments are data: `vim job.py` is not job.py."""
    if not argv or not (interpreter := _INTERPRETER.fullmatch(os.path.basename(argv[0]))):
        return None
    family = interpreter[1].lower()
    takes_value, inline = _OPTIONS.get(family, _SHELL_OPTIONS if family.endswith("sh") else _OTHER_OPTIONS)
    words = iter(argv[1:])
    for word in words:
        if word == "-" or re.fullmatch(inline, word):
            return None
        if re.fullmatch(takes_value, word):
            if word.startswith("-"):  # and not a subcommand, such as deno's `run`
                next(words, None)
        elif not word.startswith("-"):
            return word
    return None
