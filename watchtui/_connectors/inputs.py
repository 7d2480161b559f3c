"""The values that one run of a tool is made with: its arguments and settings, with the secrets filled in."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from watchtui._connectors.manifest.model import Tool
from watchtui._connectors.manifest.parameters import bind, is_set
from watchtui._connectors.manifest.settings import (
    BASE_URL,
    VERIFY_TLS,
    defaults_of,
    is_secret_setting,
    settings_for,
    with_fallbacks,
)
from watchtui._connectors.permissions import typed_secrets
from watchtui._connectors.urls import origin_of
from watchtui._core.text.templates import follow, references, tokens
from watchtui._core.text.values import spell
from watchtui._home.config import Config
from watchtui._targets.target import TargetSecrets

_OWN_PLACES = ("args", "settings", "env", "secret")


@dataclass(frozen=True, slots=True)
class Inputs:
    """The values for the tokens in a tool's templates."""

    args: Mapping[str, object] = field(repr=False)
    settings: Mapping[str, object] = field(repr=False)
    # The values of the manifest's own `{env.NAME}` and `{secret.NAME}`.
    referenced: Mapping[str, str] = field(repr=False)
    # The tokens whose values hold a `{secret.NAME}`.
    with_secrets: frozenset[str] = frozenset()
    # The reply so far, in a tool that makes several requests.
    poll: object = None
    # The `kind` and `name` that an `events` command is run for.
    subject: Mapping[str, str] | None = None

    def value(self, token: str) -> object:
        """Empty if it is not set, and None if the token is not one of ours."""
        place, dot, _ = token.partition(".")
        places = {"args": self.args, "settings": self.settings, "poll": self.poll, "object": self.subject}
        if not dot or (place not in _OWN_PLACES and places.get(place) is None):
            return None
        try:
            value = follow(places, token)
        except LookupError:
            value = self.referenced.get(token)
        return "" if value is None else value

    def text(self, token: str) -> str | None:
        return None if (value := self.value(token)) is None else spell(value)

    def text_if_set(self, token: str) -> str | None:
        return self.text(token) or None

    def leaves_empty(self, template: object) -> bool:
        """Whether the template has tokens, and none of them is set."""
        values = [value for token in tokens(template) if (value := self.value(token)) is not None]
        return bool(values) and not any(map(is_set, values))


async def gather_inputs(
    tool: Tool, given: Mapping[str, object], outside: Collection[str], config: Config, secrets: TargetSecrets
) -> Inputs:
    """Raises WatchtuiError. The arguments named in `outside` are taken as they are."""
    for secret in typed_secrets(tool, given):
        secrets.hide(secret)
    settings = settings_for(tool, given, config)
    defaults = {name: parameter.default for name, parameter in tool.parameters.items()}
    chosen = {name: value for name, value in with_fallbacks(tool, given, settings).items() if is_set(value)}
    own = {name: value for name, value in (defaults | chosen).items() if name not in outside or name not in chosen}
    args = bind(
        tool.name, tool.parameters, chosen | {name: await _filled(value, secrets) for name, value in own.items()}
    )
    server = args[BASE_URL] if tool.links else ""
    if server and origin_of(server) != origin_of(await _filled(settings.get(BASE_URL, ""), secrets)):
        return Inputs(args, {**_public_defaults(tool), BASE_URL: server}, {})
    places = {f"args.{name}": value for name, value in own.items()}
    places |= {f"settings.{name}": value for name, value in settings.items()}
    return Inputs(
        args,
        await _filled_settings(tool, settings, secrets) | ({BASE_URL: server} if server else {}),
        {token: await secrets.fill(f"{{{token}}}") for token in tool.tokens if token.startswith(("env.", "secret."))},
        frozenset(name for name, value in places.items() if any(t.startswith("secret.") for t in tokens(value))),
    )


def _public_defaults(tool: Tool) -> dict[str, object]:
    """The default settings that hold no secret. A server that is not in config.yaml gets only these."""
    defaults = defaults_of(tool.connector.settings).items()
    return {
        name: value for name, value in defaults if not (is_secret_setting(tool.connector, name) or references(value))
    }


async def _filled_settings(tool: Tool, settings: Mapping[str, object], secrets: TargetSecrets) -> dict[str, object]:
    """Fill in only the settings that this tool uses, so that no other instance's secrets are looked up."""
    used = {token.split(".")[1] for token in tool.tokens if token.startswith("settings.")}
    used |= {VERIFY_TLS, *(each.form_from or "" for each in tool.exchanges)}
    if tool.dialogue:
        used |= settings.keys() - {tool.connector.instances}
    filled = {name: await _filled(value, secrets) for name, value in settings.items() if name in used}
    for name, value in {**settings, **filled}.items():
        if is_secret_setting(tool.connector, name) and (name in filled or not references(value)):
            secrets.hide(spell(value))
    return filled


async def _filled(value: object, secrets: TargetSecrets) -> object:
    if isinstance(value, Mapping):
        return {key: await _filled(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [await _filled(item, secrets) for item in value]
    return await secrets.fill(value) if isinstance(value, str) else value
