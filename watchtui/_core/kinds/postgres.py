"""The `postgres` kind of target: a PostgreSQL server, and a query's rows."""

from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.kinds.connection_string import Settings, Syntax
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.sql import QUERY, needs_until
from watchtui._core.kinds.sql_parameters import PARAMETERS, bound_query
from watchtui._core.parsing.fields import Fields

AUTH_METHODS = ("password", "md5", "gss", "sspi", "scram-sha-256", "oauth", "none")
_TLS_VERSIONS = ("tlsv1", "tlsv1.1", "tlsv1.2", "tlsv1.3")


def allowed_methods(require_auth: str) -> set[str]:
    """Those that are listed, or all but those that are listed with a "!"."""
    listed = require_auth.split(",") if require_auth else []
    names = {name.removeprefix("!") for name in listed}
    if not names <= set(AUTH_METHODS) or len({name.startswith("!") for name in listed}) > 1:
        raise Refusal(f'require_auth must list some of {", ".join(AUTH_METHODS)}, with "!" before all or none of them')
    return set(AUTH_METHODS) - names if not listed or listed[0].startswith("!") else names


def _unenforceable(settings: Settings) -> str | None:
    if settings.get("gssencmode", "").lower() == "require":
        return "watchtui has no GSSAPI encryption; put gssencmode=disable and sslmode=verify-full in the URL"
    if settings.get("sslcertmode", "").lower() == "require":
        return "watchtui can't tell whether the server asks for a certificate; put sslcertmode=allow in the URL"
    return None


SYNTAX = Syntax(
    schemes=("postgres", "postgresql"),
    options={
        "sslmode": ("disable", "allow", "prefer", "require", "verify-ca", "verify-full"),
        "ssl": ("true", "false"),
        "requiressl": ("0", "1"),
        "sslnegotiation": ("postgres", "direct"),
        "sslcertmode": ("disable", "allow", "require"),
        **dict.fromkeys(("ssl_min_protocol_version", "ssl_max_protocol_version"), _TLS_VERSIONS),
        **dict.fromkeys(("channel_binding", "gssencmode"), ("disable", "prefer", "require")),
        "target_session_attrs": ("any", "primary", "standby", "prefer-standby", "read-write", "read-only"),
        **dict.fromkeys(("sslrootcert", "sslcert", "sslkey", "sslpassword", "sslcrl", "sslcrldir"), ()),
        **dict.fromkeys(("require_auth", "requirepeer", "passfile", "service"), ()),
        **dict.fromkeys(("hostaddr", "connect_timeout", "application_name", "options", "search_path"), ()),
    },
    aliases={
        "database": "dbname",
        "channelBinding": "channel_binding",
        **dict.fromkeys(("schema", "currentSchema"), "search_path"),
    },
    ignored=(
        *("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout"),
        *("client_encoding", "fallback_application_name", "sslcompression"),
        *("load_balance_hosts", "pgbouncer", "connection_limit", "pool_timeout", "pool_max_conns"),
    ),
    takes_pairs=True,
    unenforceable=_unenforceable,
)


class PostgresSpec(NamedTuple):
    """A server, and what to ask it."""

    url: str
    query: str | None = None
    # The values of the query's placeholders. Each is read as the type that its place calls for.
    parameters: tuple[str, ...] = ()


def _parse(fields: Fields) -> PostgresSpec:
    return PostgresSpec(fields.need("url", SYNTAX.read), *bound_query(fields, mysql=False))


KIND = Kind(
    name="postgres",
    noun="a PostgreSQL database",
    metavar="URL",
    help="Watch a PostgreSQL database.",
    example="postgres://user@host/db",
    spec=PostgresSpec,
    parse=_parse,
    describe=lambda spec: SYNTAX.describe(spec.url),
    reader="watchtui._targets.databases.target:PostgresTarget",
    host=lambda spec: SYNTAX.host(spec.url),
    main_key="url",
    options=(QUERY, PARAMETERS),
    facts=("in_recovery",),
    until="reachable",
    needs_until=needs_until,
    refusals=lambda spec, keys: SYNTAX.refusals(spec.url),
    every=2,
    recognises=SYNTAX.recognises,
    normalise=SYNTAX.with_scheme,
    side_effect=lambda spec: "A query may be costly" if spec.query else None,
    common_keys=("query",),
)
