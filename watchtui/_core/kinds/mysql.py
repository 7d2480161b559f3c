"""The `mysql` kind of target: a MySQL or MariaDB server, and a query's rows."""

from typing import NamedTuple

from watchtui._core.kinds.connection_string import Settings, Syntax
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.sql import QUERY, needs_until
from watchtui._core.kinds.sql_parameters import PARAMETERS, bound_query
from watchtui._core.parsing.fields import Fields

# Each client's word for a mode of TLS, and MySQL's own.
_SSL_MODES = {
    **dict.fromkeys(("disabled", "disable", "false"), "disabled"),
    **dict.fromkeys(("preferred", "prefer"), "preferred"),
    **dict.fromkeys(("required", "require", "skip-verify", "trust"), "required"),
    **dict.fromkeys(("verify_ca", "verify-ca"), "verify_ca"),
    **dict.fromkeys(("verify_identity", "verify-full", "true"), "verify_identity"),
}
_JDBC_SWITCHES = ("requireSSL", "verifyServerCertificate", "trustServerCertificate", "allowPublicKeyRetrieval")


def ssl_mode(settings: Settings) -> str:
    """In MySQL's words. Its own option decides over another client's."""

    def on(key: str) -> bool:
        return settings.get(key, "").lower() == "true"

    if word := settings.get("ssl-mode") or settings.get("ssl"):
        return _SSL_MODES.get(word.lower(), word)
    if (word := settings.get("useSSL", "true").lower()) != "true":
        return _SSL_MODES.get(word, word)
    if on("useSSL") and settings["scheme"] == "mariadb":  # MariaDB's JDBC driver verifies, and MySQL's doesn't
        return "required" if on("trustServerCertificate") else "verify_identity"
    if "ssl-ca" in settings or on("verifyServerCertificate"):
        return "verify_ca"
    return "required" if "ssl-cert" in settings or on("requireSSL") else "preferred"


def _unenforceable(settings: Settings) -> str | None:
    if ssl_mode(settings) == "verify_ca" and "ssl-ca" not in settings:
        return (
            "without ssl-ca=FILE, VERIFY_CA would pass any public certificate; add it, or use ssl-mode=VERIFY_IDENTITY"
        )
    return None


SYNTAX = Syntax(
    schemes=("mysql", "mariadb"),
    options={
        **dict.fromkeys(("ssl-mode", "ssl", "useSSL"), _SSL_MODES),
        **dict.fromkeys(("ssl-ca", "ssl-cert", "ssl-key", "socket", "connect_timeout", *_JDBC_SWITCHES), ()),
    },
    aliases={
        **dict.fromkeys(("sslmode", "ssl_mode", "sslMode"), "ssl-mode"),
        "tls": "ssl",
        "useSsl": "useSSL",
        **{f"ssl_{file}": f"ssl-{file}" for file in ("ca", "cert", "key")},
        "unix_socket": "socket",
        "database": "dbname",
        "connect-timeout": "connect_timeout",
    },
    ignored=(
        *("charset", "collation", "parseTime", "loc", "timeout", "reconnect", "autoReconnect", "connection_limit"),
        *("serverTimezone", "useUnicode", "characterEncoding", "connectTimeout"),
    ),
    unenforceable=_unenforceable,
)


class MysqlSpec(NamedTuple):
    """A server, and what to ask it."""

    url: str
    query: str | None = None
    # The values of the query's placeholders.
    parameters: tuple[str, ...] = ()


def _parse(fields: Fields) -> MysqlSpec:
    return MysqlSpec(fields.need("url", SYNTAX.read), *bound_query(fields, mysql=True))


KIND = Kind(
    name="mysql",
    noun="a MySQL database",
    metavar="URL",
    help="Watch a MySQL or MariaDB database.",
    example="mysql://user@host/db",
    spec=MysqlSpec,
    parse=_parse,
    describe=lambda spec: SYNTAX.describe(spec.url),
    reader="watchtui._targets.databases.target:MysqlTarget",
    host=lambda spec: SYNTAX.host(spec.url),
    main_key="url",
    options=(QUERY, PARAMETERS),
    until="reachable",
    needs_until=needs_until,
    refusals=lambda spec, keys: SYNTAX.refusals(spec.url),
    every=2,
    recognises=SYNTAX.recognises,
    normalise=SYNTAX.with_scheme,
    side_effect=lambda spec: "A query may be costly" if spec.query else None,
    common_keys=("query",),
)
