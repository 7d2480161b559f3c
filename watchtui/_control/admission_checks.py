"""What a well-formed definition can still be refused for: who asks, how it is run, and what config.yaml allows."""

from collections.abc import Mapping

from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.options import EXPANDED_KEYS
from watchtui._core.errors import unknown
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.parsing.fields import Fields, under
from watchtui._core.text.templates import tokens
from watchtui._home.config import Config
from watchtui._home.paths import Home

_ACTIONS = ("on_done", "on_fail")


def check_assistant(fields: Fields) -> None:
    for key in (*EXPANDED_KEYS, "after", "exec", "stream"):
        if key in fields:
            raise fields.refusal("is not for assistants, who can start only a single watch that polls", key)


def check_hidden(definition: Definition, fields: Fields, kept: Mapping[str, str]) -> None:
    for key, value in definition.keys.items():
        for token in tokens(value):
            if token.startswith("hidden.") and token not in kept:
                problem = f"{{{token}}} stands for a secret that was not kept; type it again, or use {{secret.NAME}}"
                refusal = fields.refusal(problem, key)
                refusal.token = f"{{{token}}}"
                raise refusal


def check_read_only(definition: Definition, fields: Fields, config: Config) -> None:
    if not config.read_only:
        return
    if definition.kind == "exec":
        raise fields.refusal("read_only in config.yaml allows no jobs", "exec")
    if isinstance(definition.target, HttpSpec) and definition.target.method not in ("GET", "HEAD"):
        raise fields.refusal(
            f"read_only in config.yaml allows only GET and HEAD, not {definition.target.method}", "http"
        )
    for key in _ACTIONS:
        if getattr(definition, key):
            raise fields.refusal("read_only in config.yaml allows no actions", key)


def check_unstored(definition: Definition, fields: Fields) -> None:
    needs_store = {"exec": "run a job", "after": "come after a stored watch"}
    needs_store |= {key: "deliver this" for key in ("notify", *_ACTIONS) if getattr(definition, key)}
    for key, what in needs_store.items():
        if key in fields:
            raise fields.refusal(f"`wait` stores nothing, so it can't {what}; use `watchtui add --wait`", key)


def check_channels(definition: Definition, fields: Fields, config: Config) -> None:
    for channel in definition.notify or ():
        if channel not in config.channels:
            problem = unknown("channel", channel, config.channels)
            raise fields.refusal(f"{problem} (channels are defined in config.yaml)", "notify")
        from watchtui._notify.channels import check_channel

        with under("notify"):
            check_channel(channel, config.channels[channel])


def check_stdin(fields: Fields, *, foreground: bool, used: bool) -> None:
    if not foreground:
        raise fields.refusal("only `watchtui wait` can read stdin; a stored watch needs the log's path", "log")
    if used:
        raise fields.refusal("stdin can be read only once, and `-f -` or another watch already reads it", "log")


def check_tool_actions(definition: Definition, home: Home, config: Config) -> list[str]:
    """Returns the secrets among the tools' arguments."""
    secrets = []
    for key in _ACTIONS:
        if (action := getattr(definition, key)) and "tool" in action:
            from watchtui._connectors.permissions import admit_action_tool

            with under(key):
                secrets += admit_action_tool(ToolSpec(action["tool"], action["args"]), home, config)
    return secrets
