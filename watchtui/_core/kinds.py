"""The kinds of target: how each is written, what facts it has, and its defaults."""

import re
import shlex
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from watchtui._core.errors import Refusal, unknown
from watchtui._core.fields import (
    Fields,
    data,
    is_off,
    is_on,
    listed,
    mapping,
    named,
    plain,
    refuse_curly_quotes,
    text,
    whole,
    word,
)
from watchtui._core.specs import (
    SUCCESS_CODES,
    CommandSpec,
    FileSpec,
    HttpSpec,
    LogSpec,
    ProcessSpec,
    Spec,
    TcpSpec,
    ToolSpec,
)
from watchtui._core.templates import TOKEN

_HTTP_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")


class Kind(NamedTuple):
    read: Callable[[Fields], Spec]
    # The keys of the long form. The first is the one that the short form gives.
    keys: tuple[str, ...]
    facts: tuple[str, ...] = ()
    until: str | None = None
    every: float = 1
    # Its reading is lines, each judged by itself.
    by_line: bool = False


def read_target(kind: str, node: object) -> Spec:
    keys = KINDS[kind].keys
    if isinstance(node, Mapping):
        return KINDS[kind].read(Fields(node, keys))
    try:
        return KINDS[kind].read(Fields({keys[0]: node}))
    except Refusal as refusal:
        refusal.keys = ()  # the short form has no inner key to point at
        raise


def describe(spec: Spec) -> str:
    """The target in a few words, for lists and default names."""
    match spec:
        case HttpSpec(url=url):
            return re.sub(r"^https?://([^/?#]*@)?", "", url, flags=re.IGNORECASE).partition("?")[0].rstrip("/")
        case TcpSpec(host=host, port=port):
            return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        case FileSpec(path=path) | LogSpec(path=path):
            return path
        case CommandSpec(run=run, ssh=ssh):
            return (f"{ssh}: " if ssh else "") + " ".join((run if isinstance(run, str) else shlex.join(run)).split())
        case ProcessSpec(pid=pid):
            return f"pid {pid}"
        case ToolSpec(name=name, args=args):
            telling = ("build_number", "host", "ip", "lab", "id", "name", "number")
            return next((f"{name} {args[key]}" for key in telling if args.get(key) not in (None, "")), name)


def _literal(node: object) -> str:
    refuse_curly_quotes(node)
    return word(node)


def _path(node: object) -> str:
    # Taken as typed, it would name a file that is never there, and `not file.exists` would hold at once.
    if re.search(r"\{(env|secret)\.", path := _literal(node)):
        raise Refusal("{env.NAME} and {secret.NAME} are not filled in in a path; write the path itself")
    return path


def _log_path(node: object) -> str:
    if "*" in (path := _path(node)):
        raise Refusal("a log is one file, not a glob; name the current one, and its rotation is followed")
    return path


def _http(fields: Fields) -> HttpSpec:
    return HttpSpec(
        url=fields.need("url", _url),
        method=fields.get("method", _method, "GET"),
        headers=fields.get("headers", _headers, {}),
        body=fields.get("body", lambda node: data(node) if isinstance(node, Mapping | list) else text(node)),
        ok_codes=fields.get("ok_codes", _statuses, SUCCESS_CODES),
        verify=fields.get("verify", lambda node: is_on(node) or (not is_off(node) and word(node)), True),
        cert=fields.get("cert", _cert, ()),
    )


def _url(node: object) -> str:
    url = _literal(node)
    if url.startswith(("{env.", "{secret.")):
        return url
    try:
        parts = urlsplit(TOKEN.sub("1", url))
        host, _ = parts.hostname, parts.port
    except ValueError:
        hint = "; in a password, write / ? # [ ] as %2F %3F %23 %5B %5D" if "@" in url else ""
        raise Refusal(f"the URL's host or port is not valid{hint}") from None
    if parts.scheme not in ("http", "https"):
        raise Refusal("a URL must start with http:// or https://")
    if not host or re.search(r"\s", host) or not url.isprintable():
        raise Refusal("the URL's host or port is not valid")
    return url


def _method(node: object) -> str:
    if not _HTTP_TOKEN.fullmatch(method := word(node).upper()):
        raise Refusal(f'"{method}" is not an HTTP method')
    return method


def _header(node: object) -> str:
    refuse_curly_quotes(node)
    return text(node)


def _headers(node: object) -> dict[str, str]:
    headers = {name.strip(): value.strip() for name, value in named(_header)(node).items()}
    for name, value in headers.items():
        if not _HTTP_TOKEN.fullmatch(name):
            raise Refusal("a header's name may hold only letters, digits and dashes")
        if re.search(r"[\r\n]", value):
            raise Refusal(f"the value of {name} has a line break")
    return headers


def _cert(node: object) -> tuple[str, ...]:
    if len(paths := listed(word)(node)) not in (1, 2):
        raise Refusal("give one file that holds the certificate and its key, or a list of the two files")
    return paths


def _codes(node: object) -> list[str]:
    if not (codes := [code for item in listed(word)(node) for code in re.findall(r"[^\s,]+", item.lower())]):
        raise Refusal("must name at least one code")
    return codes


def _statuses(node: object) -> frozenset[int]:
    statuses: set[int] = set()
    for code in _codes(node):
        first = whole(code.replace("xx", "00"), 100, 599)
        statuses.update(range(first, first + (100 if code.endswith("xx") else 1)))
    return frozenset(statuses)


def exit_codes(node: object) -> frozenset[int]:
    return frozenset(whole(code, 0, 255) for code in _codes(node))


def _tcp(node: object) -> TcpSpec:
    if not (address := re.fullmatch(r"(?:\[([^\s\[\]]+)\]|([^\s:/\[\]]+)):([0-9]+)", word(node))):
        raise Refusal("write host:port, or [::1]:port for an IPv6 address (in quotes in YAML)")
    return TcpSpec(address[1] or address[2], whole(address[3], 1, 65535))


def _begin(node: object) -> str:
    if (begin := word(node).lower()) not in ("start", "end"):
        raise Refusal(unknown("place", begin, ("start", "end")))
    return begin


def argv(node: object) -> tuple[str, ...]:
    if not isinstance(node, list | tuple) or not node or not text(node[0]):
        raise Refusal("expected a list of the program and its arguments, as in [systemctl, restart, app]")
    return listed(text)(node)


def _ssh(node: object) -> str:
    if (host := word(node)).startswith("-") or re.search(r"\s", host):
        raise Refusal("give a host, as in user@host; options belong in ~/.ssh/config")
    return host


def _command(fields: Fields) -> CommandSpec:
    return CommandSpec(
        run=fields.need("run", lambda node: argv(node) if isinstance(node, list | tuple) else _literal(node)),
        ok_codes=fields.get("ok_codes", exit_codes, frozenset({0})),
        ssh=fields.get("ssh", _ssh),
    )


def tool_name(node: object) -> str:
    if not re.fullmatch(r"[^\s.]+\.\S+", name := word(node)):
        raise Refusal("write connector.tool; `watchtui tools` lists them")
    return name


def tool_args(node: object) -> dict[str, object]:
    return named(plain)(mapping(node))


KINDS = {
    "http": Kind(
        _http,
        keys=("url", "method", "headers", "body", "ok_codes", "verify", "cert"),
        facts=("status", "headers", "elapsed", "cert_days"),
        until="reachable",
        every=5,
    ),
    "tcp": Kind(lambda fields: fields.need("address", _tcp), keys=("address",), facts=("closed",), until="reachable"),
    "file": Kind(
        lambda fields: FileSpec(fields.need("path", _path)),
        keys=("path",),
        facts=("exists", "size", "age", "count", "path", "modified", "fresh", "quiet"),
        until="file.exists",
    ),
    "log": Kind(
        lambda fields: LogSpec(fields.need("path", _log_path), fields.get("from", _begin)),
        keys=("path", "from"),
        facts=("exists", "lines"),
        by_line=True,
    ),
    "command": Kind(
        _command,
        keys=("run", "ok_codes", "ssh"),
        facts=("exit_code", "stderr"),
        until="command.exit_code == 0",
        every=5,
    ),
    "process": Kind(
        lambda fields: ProcessSpec(fields.need("pid", whole)),
        keys=("pid",),
        facts=("running",),
        until="not process.running",
    ),
    "tool": Kind(lambda fields: ToolSpec(fields.need("name", tool_name)), keys=("name",), every=60),
}
