"""What `psql` would add to a connection string: a service, the PG* variables, and the password file.

asyncpg has its own rules for these, but takes them from the polling process's environment rather than the watch's.
"""

import configparser
import os
import re
import stat
from collections.abc import Iterator
from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.kinds.connection_string import Settings
from watchtui._core.kinds.postgres import SYNTAX, allowed_methods
from watchtui._core.reading import Cause
from watchtui._system.paths import locate
from watchtui._targets.databases.session import login_name
from watchtui._targets.failures import Unreadable, shortage
from watchtui._targets.target import Context

_PROTECTIONS = (
    *("channel_binding", "require_auth", "gssencmode", "requirepeer", "sslcertmode", "sslnegotiation"),
    *("ssl_min_protocol_version", "ssl_max_protocol_version"),
)
_VARIABLES = {
    **{key: f"PG{key.upper()}" for key in ("host", "hostaddr", "port", "user", "password", "passfile", "options")},
    **{key: f"PG{key.upper()}" for key in ("sslmode", "sslrootcert", "sslcert", "sslkey", "sslcrl", "sslcrldir")},
    **{key: "PG" + key.upper().replace("_", "") for key in _PROTECTIONS},
    "dbname": "PGDATABASE",
    "application_name": "PGAPPNAME",
    "connect_timeout": "PGCONNECT_TIMEOUT",
    "target_session_attrs": "PGTARGETSESSIONATTRS",
}
_TLS_FILES = {"sslrootcert": "root.crt", "sslcrl": "root.crl", "sslcert": "postgresql.crt", "sslkey": "postgresql.key"}
_SOCKET_FOLDERS = ("/var/run/postgresql", "/tmp")
_PASSFILE_FIELD = r"((?:[^:\\]|\\.)*)"
_PASSFILE_LINE = re.compile(":".join([_PASSFILE_FIELD] * 5))
_MAX_FILE_CHARACTERS = 2**20


class Server(NamedTuple):
    """One of the hosts to try."""

    # A name, or the folder of a Unix socket.
    host: str
    # Where to connect, if not to `host`.
    address: str
    port: int
    password: str


class ResolvedLogin(NamedTuple):
    """All that is needed to connect."""

    settings: Settings
    servers: list[Server]
    # Why the password file was passed over, to be told if the login fails.
    note: str


def resolve(given: Settings, context: Context) -> ResolvedLogin:
    """Blocks on the disk. Raises Refusal or Unreadable."""
    env = context.env
    settings = {key: env[name] for key, name in _VARIABLES.items() if env.get(name)}
    if env.get("PGREQUIRESSL", "").startswith("1"):
        settings.setdefault("sslmode", "require")
    if service := given.get("service") or env.get("PGSERVICE"):
        settings |= _with_sslmode(_service(service, context))
    settings |= _with_sslmode(given)
    SYNTAX.check(settings)
    allowed_methods(settings.get("require_auth", ""))
    settings.setdefault("user", login_name(context))
    settings.setdefault("dbname", settings["user"])
    for key, name in _TLS_FILES.items():
        if os.path.exists(path := _path(f"~/.postgresql/{name}", context)):
            settings.setdefault(key, path)
    passfile = _path(settings.get("passfile", "~/.pgpass"), context)
    entries, note = ([], "") if "password" in settings else _read_passfile(passfile)
    servers = [
        Server(host, address, port, settings.get("password") or _password(entries, host, port, settings))
        for host, address, port in _hosts(settings)
    ]
    settings["sslmode"] = _sslmode(settings)
    if problem := SYNTAX.unenforceable(settings):
        raise Refusal(problem)
    if "requirepeer" in settings and any(server.host.startswith("/") for server in servers):
        raise Refusal("watchtui doesn't check who owns a socket; leave out requirepeer and PGREQUIREPEER")
    return ResolvedLogin(settings, servers, note)


def _with_sslmode(settings: Settings) -> Settings:
    """The older ways to ask for TLS. In JDBC, ssl=true verifies the server."""
    if settings.get("ssl", "").lower() == "true" or settings.get("requiressl") == "1":
        return {"sslmode": "verify-full" if "jdbc" in settings else "require", **settings}
    return {"sslmode": "disable", **settings} if "ssl" in settings else settings


def _sslmode(settings: Settings) -> str:
    mode = settings.get("sslmode", "prefer").lower()
    if settings.get("sslrootcert") == "system":
        return "verify-full"
    direct = settings.get("sslnegotiation", "").lower() == "direct"
    return "require" if direct and mode in ("disable", "allow", "prefer") else mode


def _path(path: str, context: Context) -> str:
    return locate(path, context.folder, context.env)


def _hosts(settings: Settings) -> Iterator[tuple[str, str, int]]:
    hosts = (settings.get("host") or settings.get("hostaddr", "")).split(",")
    addresses = settings["hostaddr"].split(",") if "hostaddr" in settings else [""] * len(hosts)
    ports = [int(port or 5432) for port in settings.get("port", "").split(",")]
    ports *= len(hosts) if len(ports) == 1 else 1
    if not len(hosts) == len(addresses) == len(ports):
        raise Unreadable(Cause.UNPREPARED, "give one port for all the hosts, or a port and an address for each")
    for host, address, port in zip(hosts, addresses, ports, strict=True):
        local = (folder for folder in _SOCKET_FOLDERS if os.path.exists(f"{folder}/.s.PGSQL.{port}"))
        yield host or next(local, "localhost"), address, port


def _service(name: str, context: Context) -> Settings:
    files = [_path(context.env.get("PGSERVICEFILE") or "~/.pg_service.conf", context)]
    files += [f"{folder}/pg_service.conf"] if (folder := context.env.get("PGSYSCONFDIR")) else []
    for file in files:
        services = configparser.ConfigParser(interpolation=None, strict=False, delimiters="=")
        try:
            services.read(file, encoding="utf-8-sig")
        except (configparser.Error, UnicodeError):  # its message would quote a line, which may hold a password
            raise Unreadable(Cause.UNPREPARED, f"{file} must hold only [service] and key=value lines") from None
        if services.has_section(name):
            return {key: value for key, value in services[name].items() if value}
    raise Unreadable(Cause.UNPREPARED, f'there is no service "{name}" in {" or ".join(files)}')


def _read_passfile(path: str) -> tuple[list[tuple[str, ...]], str]:
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode):
            return [], ""
        if mode & 0o077:
            return [], f"; {path} is ignored because others can read it: run chmod 600 on it"
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            lines = file.read(_MAX_FILE_CHARACTERS).split("\n")
    except OSError as error:
        if shortage(error):
            raise
        return [], ""
    return [entry.groups() for line in lines if not line.startswith("#") and (entry := _PASSFILE_LINE.match(line))], ""


def _password(entries: list[tuple[str, ...]], host: str, port: int, settings: Settings) -> str:
    wanted = ("localhost" if host in _SOCKET_FOLDERS else host, str(port), settings["dbname"], settings["user"])
    for *fields, password in entries:
        if all(field == "*" or _unescaped(field) == value for field, value in zip(fields, wanted, strict=True)):
            return _unescaped(password)
    return ""


def _unescaped(field: str) -> str:
    return re.sub(r"\\(.)", r"\1", field)
