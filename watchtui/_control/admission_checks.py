"""What a well-formed definition can still be refused for: who asks, how it is run, and what config.yaml allows."""

from collections.abc import Callable, Mapping

from watchtui._control.admitted import Admitted
from watchtui._core.definitions.expanded import at
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.options import EXPANDED_KEYS
from watchtui._core.errors import Refusal, unknown
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.kinds.pauses import SleepSpec
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.parsing.fields import Fields, under
from watchtui._core.text.templates import tokens
from watchtui._core.watch import JOB_KINDS
from watchtui._home.config import Config
from watchtui._home.paths import Home

_ACTIONS = ("on_done", "on_fail")


def check_assistant(fields: Fields) -> None:
    for key in (*EXPANDED_KEYS, "after", "exec", "serve", "stream", "approve", "sleep"):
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
    if definition.kind in JOB_KINDS:
        raise fields.refusal("read_only in config.yaml allows no jobs", definition.kind)
    if isinstance(definition.target, HttpSpec) and definition.target.method not in ("GET", "HEAD"):
        raise fields.refusal(
            f"read_only in config.yaml allows only GET and HEAD, not {definition.target.method}", "http"
        )
    for key in _ACTIONS:
        if getattr(definition, key):
            raise fields.refusal("read_only in config.yaml allows no actions", key)


def check_unstored(fields: Fields, can_ask: Callable[[], bool]) -> None:
    if "after" in fields:
        raise fields.refusal(
            "`wait` stores nothing, so it can't come after a stored watch; use `watchtui add --wait`", "after"
        )
    if "approve" in fields and not can_ask():
        problem = "there is no terminal to ask on; use `watchtui add --wait`, and answer with `watchtui approve`"
        raise fields.refusal(problem, "approve")


def check_sleep(definition: Definition, fields: Fields) -> None:
    if isinstance(definition.target, SleepSpec) and definition.target.seconds > (definition.timeout or 0):
        raise fields.refusal("is longer than the timeout, so it can't hold; give a longer timeout", "sleep")


def check_captures_used(top: Admitted) -> None:
    """A value that a step takes from an earlier one must be among that one's captures."""
    definitions = {each.placement.serial: each.definition for each in top.walk()}

    def check(admitted: Admitted) -> None:
        for use in admitted.placement.links.values:
            source, (kind, _, name) = definitions[use.source], use.path.partition(".")
            if kind == "captured" and name not in source.capture:
                hint = unknown("capture", name, source.capture) + "; add it under that step's capture" * (
                    not source.capture
                )
                raise Refusal(f"{{{use.token}}}: {hint}")
            if source.kind in ("approve", "sleep"):
                raise Refusal(f"{{{use.token}}}: that step reads nothing")
        for member in admitted.members:
            with at(member.written_at):
                check(member)

    check(top)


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
