"""What a manifest declares: a connector and its tools."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from watchtui._connectors.manifest.parameters import Parameter
from watchtui._connectors.manifest.ssh_dialogue import Dialogue
from watchtui._core.conditions import Condition
from watchtui._core.reading import Cause
from watchtui._home.config import Config

# The kind of target whose facts a protocol's readings have.
FACTS = {"http": "http", "shell": "command"}
# An argument before the URL's path. One straight after base_url doesn't count: it is refused if it changes the server.
_ARGUMENT_IN_SERVER = re.compile(r"(?!\{settings\.base_url\}\{args\.)(?:[^/?#]*://)?[^/?#]*\{args\.")


@dataclass(frozen=True, slots=True)
class Setting:
    """The declaration of a value that config.yaml gives to a connector."""

    required: bool = False
    secret: bool = False
    default: object = None


@dataclass(frozen=True, slots=True)
class Connector:
    """The part of a manifest that all its tools share."""

    id: str
    bundled: bool
    settings: Mapping[str, Setting]
    # The setting that lists named servers, and what each of those sets.
    instances: str | None
    instance_fields: Mapping[str, Setting]
    verify_tls: bool


@dataclass(frozen=True, slots=True)
class BasicAuth:
    """The templates of Basic authentication."""

    username: str
    password: str


@dataclass(frozen=True, slots=True)
class Pick:
    """Keep, of the list at `path`, the first item of which `where` is true."""

    path: str
    where: Condition


@dataclass(frozen=True, slots=True)
class Exchange:
    """One request of an HTTP tool, as templates, and what to do with its reply."""

    method: str
    url: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    login: BasicAuth | None
    body: object
    form: object
    # A setting that lists further fields of the form.
    form_from: str | None
    ok_codes: frozenset[int]
    # Tried on the reply so far.
    when: Condition | None
    pick: Pick | None
    # The reply becomes this field of the reply so far, rather than taking its place.
    into: str | None
    # With `into`: if this request fails, so does the poll.
    required: bool
    # Even so, the server may answer that it is missing or not allowed.
    may_be_refused: bool
    # The field that holds a list which the server gives a page at a time.
    pages: str | None
    # The fields to add to the reply: {field: (header, regex)}.
    from_headers: Mapping[str, tuple[str, str]]


@dataclass(frozen=True, slots=True)
class Command:
    """What a shell tool runs, as templates."""

    # An inner tuple is an option with its value, left out when that is not set.
    argv: tuple[str | tuple[str, ...], ...]
    env: Mapping[str, str]
    ok_codes: frozenset[int]


@dataclass(frozen=True, slots=True)
class Events:
    """A command that prints a line whenever a shell tool may have something new to report, as templates."""

    command: Command
    # KIND/NAME or KIND, where KIND may be several with commas. They are `{object.kind}` and `{object.name}`.
    objects: str
    rewrite: tuple[tuple[str, str], ...]
    # Arguments that are added while they are the same for all the watches that share the command.
    narrow: tuple[str | tuple[str, ...], ...]
    # A regex for the line on stderr which says that the command has begun to listen.
    listening: str | None
    # The command that lists a Kubernetes kind. With it, each line is a watch event that holds the whole object.
    list: tuple[str | tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Fault:
    """A reply that means that the target could not be read, and why."""

    when: Condition
    cause: Cause
    # The server is there, and has answered with an error.
    answered: bool
    text: str | None
    # It only shows that the preset's condition can't be judged, so it doesn't apply under a watch's own.
    preset_only: bool


@dataclass(frozen=True, slots=True)
class Link:
    """The address of a page in the browser that stands for a watch on the tool."""

    path: str
    # The only site that this is for, if there is one.
    site: str | None
    base_url: str
    # Templates of the path's groups, for arguments that are not simply the group of their name.
    args: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Tool:
    """A named request, command or ssh dialogue, with its parameters and its preset."""

    name: str
    connector: Connector
    description: str = ""
    protocol: str = "unknown"
    destructive: bool = False
    unsupported: str | None = None
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    preset: Mapping[str, Any] = field(default_factory=dict)
    # The `async` block.
    block: Mapping[str, object] | None = None
    timeout: float | None = None
    exchanges: tuple[Exchange, ...] = ()
    command: Command | None = None
    events: Events | None = None
    dialogue: Dialogue | None = None
    # A key of ADAPTERS.
    adapter: str | None = None
    faults: tuple[Fault, ...] = ()
    links: tuple[Link, ...] = ()
    # The dotted paths that a watch keeps of a reply, besides those that it reads. None keeps all of it.
    keep: tuple[str, ...] | None = None
    # Every token in the templates that it is run with.
    tokens: frozenset[str] = frozenset()

    @property
    def starts_watch(self) -> bool:
        return self.block is not None

    @property
    def reads_replies(self) -> bool:
        """Whether it looks into a reply itself, whatever the watch's conditions ask for."""
        reads_lists = any(each.pick or each.pages for each in self.exchanges)
        return bool(self.faults or self.adapter or self.exchanges[1:] or reads_lists)

    @property
    def takes_server_from_arguments(self) -> bool:
        return any(_ARGUMENT_IN_SERVER.match(each.url) for each in self.exchanges)

    def is_safe(self, config: Config) -> bool:
        """Whether it changes nothing, as `read_only` and assistants' watches require."""
        if self.destructive or self.unsupported:
            return False
        only_reads = bool(self.exchanges) and all(each.method.upper() in ("GET", "HEAD") for each in self.exchanges)
        return only_reads or self.connector.bundled or self.name in config.pollable
