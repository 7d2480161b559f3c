"""What was known when a watch was added. It is stored with the watch, so editing a preset changes no verdict."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any

from watchtui._core.immutable import immutable


@immutable(slots=True, repr=False)
class AddContext:
    """A tool's preset and arguments, and what else was fixed when the watch was added."""

    # Keys of a definition, used where the watch gives none of its own.
    preset: Mapping[str, Any] = field(default_factory=dict)
    # The kind whose facts the tool's readings have: "http", "command" or None.
    facts: str | None = None
    # What conditions read as `args`, with the defaults filled in.
    args: Mapping[str, Any] = field(default_factory=dict)
    # Further values for templates, fixed when the watch was registered: {"args": …, "result": …, "settings": …}.
    fixed: Mapping[str, Any] = field(default_factory=dict)
    # "on_done" or "on_fail": endings that are only recorded, and sent to no channel.
    quiet: tuple[str, ...] = ()
    # This watch's place in a chain of actions that register watches.
    link: int = 1
    # Arguments that came from an assistant or a reply. A `{secret.NAME}` in one of them is only text.
    outside: tuple[str, ...] = ()
    # Keys that this watch doesn't take from its tool's preset.
    withheld: tuple[str, ...] = ()
    # Its URL was typed as a bare argument, so it may be the page of a CI.
    bare_url: bool = False
    # It was stored from a login whose ssh agent is forwarded, and so will go with that login.
    forwarded_agent: bool = False
    # The preset's `every` was given by the user, beside the `steps` or `all` that this watch is a member of.
    group_gave_every: bool = False
    # It is stored, and so reports that something has happened, where `wait` asks whether it is so.
    stored: bool = False
    # It is a step, or a part of one, that comes after a job.
    after_job: bool = False
    # It, or its outermost group, comes `after` another watch.
    after_watch: bool = False
    # Dotted paths of the reading's fields that later steps use, which must be read and kept.
    kept_fields: tuple[str, ...] = ()
    # For a step that uses earlier steps' values, its keys before any variable was filled in. Each such value is a
    # variable there too, and `value_tokens` has the token that each of those stands for.
    template: Mapping[str, Any] | None = None
    value_tokens: Mapping[str, str] = field(default_factory=dict)
    # The variables that were filled in when the watch was added, for `edit` and `save`.
    variables: Mapping[str, str] = field(default_factory=dict)
