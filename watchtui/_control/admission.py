"""Deciding whether definitions may be watched. Everything that can be refused before the first poll is refused here."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from watchtui._core.definitions.connector_defaults import ConnectorDefaults
from watchtui._core.definitions.group import define_group
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.options import KEYS
from watchtui._core.definitions.parse import define, target_of
from watchtui._core.definitions.warnings import pasted_status_word
from watchtui._core.errors import Refusal, unknown
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.kinds.log import STDIN, LogSpec
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.parsing.fields import Fields, mapping, under
from watchtui._core.secrets.masking import Mask, TypedSecrets
from watchtui._core.text.templates import tokens
from watchtui._core.verdicts.lifecycle import begin
from watchtui._core.watch import Watch
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._targets.readers import take_baseline

_ACTIONS = ("on_done", "on_fail")


class Request(NamedTuple):
    """A definition's mapping, or a `start_watch` object, with whatever its sender supplies besides."""

    keys: object
    connector_defaults: ConnectorDefaults = ConnectorDefaults()


@dataclass(frozen=True, slots=True)
class Admitted:
    """A definition that has passed every check, and the form of it that is stored."""

    definition: Definition
    # What may be stored of it: typed secrets have been swapped for tokens.
    keys: Mapping[str, Any]
    connector_defaults: ConnectorDefaults
    # A group's members, in order. Its own definition then comes from `define_group`.
    members: tuple["Admitted", ...] = ()
    # What is stored as `StoredDefinition.source`.
    source: Mapping[str, Any] | None = None

    @property
    def is_queued(self) -> bool:
        """It is a group, or comes after another watch."""
        return bool(self.members) or self.definition.after is not None

    def walk(self) -> Iterator["Admitted"]:
        yield self
        for member in self.members:
            yield from member.walk()


class Batch(NamedTuple):
    """Definitions that were admitted together, and are added together or not at all."""

    watches: tuple[Admitted, ...]
    environment: Environment
    config: Config
    assistant: bool = False


def admit(
    requests: Iterable[Request],
    home: Home,
    config: Config,
    environment: Environment,
    *,
    origin: str,
    outbox: bool = True,
    assistant: bool = False,
    stdin_used: bool = False,
) -> Batch:
    """Raises Refusal. Without an `outbox` there is nothing to deliver messages and actions, so they are refused."""
    requests = list(requests)
    if not requests:
        raise Refusal("there is no watch here; a definition needs at least a target and a timeout")
    if outbox and len(requests) > config.max_active:
        raise Refusal(
            f"{len(requests)} watches would pass the limit of {config.max_active}; raise max_active in config.yaml"
        )
    hidden = TypedSecrets(environment.hidden, environment.env)
    # First, since one watch may repeat another's secret, and a refusal may quote any of them.
    hidden.notice([request.keys for request in requests])
    defaults = {"origin": origin, **({"notify": list(config.notify)} if outbox and config.notify else {})}
    forwarded = outbox and _has_forwarded_agent(environment.env)
    admitted = []
    with _masking_refusals(hidden):
        for request in requests:
            keys, connector_defaults, secrets = _through_connectors(request, home, config)
            connector_defaults = replace(
                connector_defaults, preset={**defaults, **connector_defaults.preset}, forwarded_agent=forwarded
            )
            definition = define(keys, connector_defaults, config.default_timeout)
            fields = Fields(keys)
            if pasted := pasted_status_word(definition):
                raise fields.refusal(pasted[1], pasted[0])
            if isinstance(definition.target, LogSpec) and definition.target.path == STDIN:
                _check_stdin(fields, foreground=origin == "cli" and not outbox, used=stdin_used)
                stdin_used = True
            _check_hidden(definition, fields, environment.hidden)
            _check_read_only(definition, fields, config)
            _check_outbox(definition, fields, config, outbox)
            secrets += _check_tool_actions(definition, home, config)
            stored: Any = hidden.conceal([definition.keys, asdict(connector_defaults)], secrets)
            if any(token in environment.hidden for token in tokens(definition.keys)):  # a copy of a stored watch
                definition = load_definition(stored[0], ConnectorDefaults(**stored[1]), hidden)
            admitted.append(Admitted(definition, stored[0], ConnectorDefaults(**stored[1])))
    return Batch(tuple(admitted), replace(environment, hidden=hidden.values), config, assistant)


@contextmanager
def _masking_refusals(hidden: TypedSecrets) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        mask = Mask(hidden.values.values())
        refusal.problem, refusal.keys = mask.text(refusal.problem), tuple(map(mask.text, refusal.keys))
        refusal.flag_advice = refusal.flag_advice and mask.text(refusal.flag_advice)
        raise


def begin_now(admitted: Admitted, environment: Environment) -> Watch:
    """The new watch, with whatever must be noted of its target at this moment: a log's end, a process's identity."""
    cursor = take_baseline(admitted.definition.target, environment.folder, environment.env, admitted.definition.names)
    return begin(admitted.definition, time.time(), own_mask(admitted, environment), cursor)


def own_mask(admitted: Admitted, environment: Environment) -> Mask:
    """Only a watch's own secrets can be in its name, and a large batch has a great many others."""
    own = tokens([admitted.keys, admitted.connector_defaults.preset])
    return Mask(environment.hidden[token] for token in own if token in environment.hidden)


def load_definition(keys: Mapping[str, Any], connector_defaults: ConnectorDefaults, hidden: TypedSecrets) -> Definition:
    """The definition that was stored."""
    if hidden.values:
        revealed: Any = hidden.reveal([keys, asdict(connector_defaults)])
        keys, connector_defaults = revealed[0], ConnectorDefaults(**revealed[1])
    return define_group(keys, connector_defaults) if "group" in keys else define(keys, connector_defaults)


def _through_connectors(request: Request, home: Home, config: Config) -> tuple[object, ConnectorDefaults, list[str]]:
    """The keys, the connector defaults, and the secrets among a tool's arguments."""
    keys, connector_defaults = request.keys, request.connector_defaults
    if "poll" in Fields(keys):
        from watchtui._connectors.translate.start_watch import from_start_watch

        keys, connector_defaults = from_start_watch(mapping(keys), connector_defaults)
    _, target = target_of(Fields(keys, KEYS))
    if not isinstance(target, ToolSpec):
        return keys, connector_defaults, []
    from watchtui._connectors.permissions import admit_polled_tool

    with under(next(key for key in Fields(keys).given() if key == "tool")):
        return keys, *admit_polled_tool(target, connector_defaults, home, config)


def _has_forwarded_agent(env: Mapping[str, str]) -> bool:
    return "SSH_CONNECTION" in env and "SSH_AGENT_PID" not in env and bool(env.get("SSH_AUTH_SOCK"))


def _check_hidden(definition: Definition, fields: Fields, kept: Mapping[str, str]) -> None:
    for key, value in definition.keys.items():
        for token in tokens(value):
            if token.startswith("hidden.") and token not in kept:
                problem = f"{{{token}}} stands for a secret that was not kept; type it again, or use {{secret.NAME}}"
                refusal = fields.refusal(problem, key)
                refusal.token = f"{{{token}}}"
                raise refusal


def _check_stdin(fields: Fields, *, foreground: bool, used: bool) -> None:
    if not foreground:
        raise fields.refusal("only `watchtui wait` can read stdin; a stored watch needs the log's path", "log")
    if used:
        raise fields.refusal("stdin can be read only once, and `-f -` or another watch already reads it", "log")


def _check_read_only(definition: Definition, fields: Fields, config: Config) -> None:
    if not config.read_only:
        return
    if isinstance(definition.target, HttpSpec) and definition.target.method not in ("GET", "HEAD"):
        raise fields.refusal(
            f"read_only in config.yaml allows only GET and HEAD, not {definition.target.method}", "http"
        )
    for key in _ACTIONS:
        if getattr(definition, key):
            raise fields.refusal("read_only in config.yaml allows no actions", key)


def _check_outbox(definition: Definition, fields: Fields, config: Config, outbox: bool) -> None:
    for key in ("notify", *_ACTIONS):
        if not outbox and key in fields and getattr(definition, key):
            raise fields.refusal("`wait` stores nothing, so it can't deliver this; use `watchtui add --wait`", key)
    for channel in (definition.notify or ()) if outbox else ():
        if channel not in config.channels:
            problem = unknown("channel", channel, config.channels)
            raise fields.refusal(f"{problem} (channels are defined in config.yaml)", "notify")
        from watchtui._notify.channels import check_channel

        with under("notify"):
            check_channel(channel, config.channels[channel])


def _check_tool_actions(definition: Definition, home: Home, config: Config) -> list[str]:
    secrets = []
    for key in _ACTIONS:
        if (action := getattr(definition, key)) and "tool" in action:
            from watchtui._connectors.permissions import admit_action_tool

            with under(key):
                secrets += admit_action_tool(ToolSpec(action["tool"], action["args"]), home, config)
    return secrets
