"""The `postgres` kind of target: a PostgreSQL server, and a query's rows."""

from collections.abc import Iterator
from typing import NamedTuple

from watchtui._core.kinds.connection_string import Syntax, is_reference
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.sql import QUERY, needs_until
from watchtui._core.kinds.sql_parameters import PARAMETERS, bound_query
from watchtui._core.parsing.fields import Fields

SYNTAX = Syntax(
    schemes=("postgres", "postgresql"),
    options={
        "sslmode": ("disable", "allow", "prefer", "require", "verify-ca", "verify-full"),
        "ssl": ("true", "false"),
        "target_session_attrs": ("any", "primary", "standby", "prefer-standby", "read-write", "read-only"),
        "channel_binding": ("disable", "prefer", "require"),
        **dict.fromkeys(("sslrootcert", "sslcert", "sslkey", "sslpassword", "sslcrl", "passfile", "service"), ()),
        **dict.fromkeys(("hostaddr", "connect_timeout", "application_name", "options", "search_path"), ()),
    },
    aliases={"database": "dbname", "schema": "search_path", "currentSchema": "search_path"},
    ignored=(
        *("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout"),
        *("client_encoding", "fallback_application_name", "gssencmode", "sslnegotiation", "sslcompression"),
        *("load_balance_hosts", "pgbouncer", "connection_limit", "pool_timeout", "pool_max_conns"),
    ),
    takes_pairs=True,
)


class PostgresSpec(NamedTuple):
    """A server, and what to ask it."""

    url: str
    query: str | None = None
    # The values of the query's placeholders. Each is read as the type that its place calls for.
    parameters: tuple[str, ...] = ()


def _parse(fields: Fields) -> PostgresSpec:
    return PostgresSpec(fields.need("url", SYNTAX.read), *bound_query(fields, mysql=False))


def _warnings(spec: PostgresSpec) -> Iterator[str]:
    if not is_reference(spec.url) and SYNTAX.parse(spec.url).get("channel_binding") == "require":
        yield "channel_binding=require is not enforced; to be sure of the server, use sslmode=verify-full"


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
    warnings=_warnings,
    every=2,
    recognises=SYNTAX.recognises,
    normalise=SYNTAX.with_scheme,
    side_effect=lambda spec: "A query may be costly" if spec.query else None,
    common_keys=("query",),
)
