"""The `mysql` kind of target: a MySQL or MariaDB server, and a query's rows."""

from typing import NamedTuple

from watchtui._core.kinds.connection_string import Syntax
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.sql import QUERY, needs_until
from watchtui._core.kinds.sql_parameters import PARAMETERS, bound_query
from watchtui._core.parsing.fields import Fields

# Each client's word for a mode of TLS, and MySQL's own.
SSL_MODES = {
    **dict.fromkeys(("disabled", "disable", "false"), "disabled"),
    **dict.fromkeys(("preferred", "prefer"), "preferred"),
    **dict.fromkeys(("required", "require", "skip-verify"), "required"),
    **dict.fromkeys(("verify_ca", "verify-ca"), "verify_ca"),
    **dict.fromkeys(("verify_identity", "verify-full", "true"), "verify_identity"),
}

SYNTAX = Syntax(
    schemes=("mysql", "mariadb"),
    options={
        "ssl-mode": SSL_MODES,
        **dict.fromkeys(("ssl-ca", "ssl-cert", "ssl-key", "socket", "connect_timeout"), ()),
    },
    aliases={
        **dict.fromkeys(("sslmode", "ssl_mode", "sslMode", "ssl", "tls", "useSSL"), "ssl-mode"),
        **{f"ssl_{file}": f"ssl-{file}" for file in ("ca", "cert", "key")},
        "unix_socket": "socket",
        "database": "dbname",
        "connect-timeout": "connect_timeout",
    },
    ignored=(
        *("charset", "collation", "parseTime", "loc", "timeout", "reconnect", "autoReconnect", "connection_limit"),
        *("serverTimezone", "useUnicode", "characterEncoding", "allowPublicKeyRetrieval", "connectTimeout"),
    ),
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
    every=2,
    recognises=SYNTAX.recognises,
    normalise=SYNTAX.with_scheme,
    side_effect=lambda spec: "A query may be costly" if spec.query else None,
    common_keys=("query",),
)
