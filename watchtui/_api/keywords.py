"""The keywords of the public functions, for editors and type checkers. A test keeps them in step with `OPTIONS`."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from os import PathLike
from typing import Any, TypeAlias, TypedDict

Duration: TypeAlias = float | str | timedelta
Pathname: TypeAlias = str | PathLike[str]
# Shell text, a program, or a program and its arguments.
Command: TypeAlias = Pathname | Sequence[Pathname | float]
# As in a file: a mapping of keys, a list of those, or their YAML.
_Nested: TypeAlias = Mapping[str, Any] | Sequence[Any]
# A list gives several targets, and a mapping is a target's long form.
_Target: TypeAlias = str | Sequence[str] | Mapping[str, Any]
_PathTarget: TypeAlias = Pathname | Sequence[Pathname] | Mapping[str, Any]
_Pairs: TypeAlias = Mapping[str, Any]


class _SharedKeywords(TypedDict, total=False):
    # What to watch.
    http: _Target | None
    ws: _Target | None
    tcp: _Target | None
    file: _PathTarget | None
    log: _PathTarget | None
    command: Command | _Pairs | None
    exec: Command | _Pairs | None
    stream: Command | _Pairs | None
    process: int | Sequence[int] | _Target | None
    postgres: _Target | None
    mysql: _Target | None
    redis: _Target | None
    dns: _Target | None
    tls: _Target | None
    grpc: _Target | None
    ping: _Target | None
    tool: str | None
    approve: str | None
    sleep: Duration | None
    # The options of some targets.
    args: _Pairs | None
    method: str | None
    headers: _Pairs | None
    body: _Nested | None
    ok_codes: int | str | Sequence[int | str] | None
    verify: bool | Pathname | None
    cert: Pathname | Sequence[Pathname] | None
    socket: Pathname | None
    http2: bool | None
    from_: str | None
    ssh: str | None
    program: str | None
    pidfile: Pathname | None
    query: str | Sequence[str] | None
    parameters: _Pairs | None
    record: str | None
    resolver: str | None
    server_name: str | None
    service: str | None
    # When it holds or fails, and how text is read.
    contains: str | None
    fail_contains: str | None
    match: str | None
    fail_match: str | None
    stable_for: Duration | None
    count: int | None
    stages: _Nested | None
    capture: Mapping[str, str] | None
    parse: str | None
    encoding: str | None
    # Time and limits.
    timeout: Duration | None
    max_polls: int | None
    every: Duration | None
    stall_after: Duration | None
    kill: bool | None
    poll_timeout: Duration | None
    max_errors: int | str | None
    max_cycles: int | str | None
    # Names, messages and actions.
    name: str | None
    message: _Nested | None
    fail_message: _Nested | None
    progress: bool | _Nested | None
    notify: bool | Sequence[str] | None
    on_done: _Nested | None
    on_fail: _Nested | None
    origin: str | None
    # Fleets, steps and variables.
    steps: _Nested | None
    all: _Nested | None
    each: _Pairs | None
    need: int | str | None
    fail_fast: bool | None
    parallel: int | str | None
    waves: _Nested | None
    max_failures: int | str | None
    at: str | datetime | None
    undo: _Nested | None
    cleanup: _Nested | None
    rollback: str | None
    vars: _Pairs | None
    # These are no keys of a definition.
    any: bool
    again: bool
    definition: Pathname | None
    cwd: Pathname | None
    env: Mapping[str, str] | None


class ServingKeywords(_SharedKeywords, total=False):
    """Those of `serving`."""

    call: Callable[[], object] | None
    inline: bool
    until: str | Callable[[Any], object] | None
    fail_when: str | Callable[[Any], object] | None


class WaitKeywords(ServingKeywords, total=False):
    """Those of `wait` and `wait_async`."""

    serve: Command | None


class AddKeywords(_SharedKeywords, total=False):
    """Those of `add`."""

    serve: Command | None
    until: str | None
    fail_when: str | None
    after: int | None
    no_start: bool
