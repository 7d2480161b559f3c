"""A connector's settings, as config.yaml gives them."""

from collections.abc import Mapping

from watchtui._connectors.manifest.model import Connector, Setting, Tool
from watchtui._connectors.manifest.parameters import SECRET_NAME, is_set
from watchtui._core.errors import Refusal, nearest, unknown
from watchtui._core.text.values import spell
from watchtui._home.config import Config

# As an argument of a tool that has links, it names another server than the configured one.
BASE_URL = "base_url"
VERIFY_TLS = "verify_tls"
_OF_SSH = ("host", "port", "username", "password", "known_hosts")


def settings_for(tool: Tool, given: Mapping[str, object], config: Config) -> dict[str, object]:
    """The settings of the instance that the arguments pick, with the defaults. References are not filled in."""
    connector = tool.connector
    configured = _configured(connector, config)
    declared = {**connector.settings, **connector.instance_fields}
    elsewhere = bool(tool.links) and is_set(given.get(BASE_URL))
    if instances := instances_of(connector, config):
        configured |= _instance(connector, instances, given.get("instance"))
    elif is_set(given.get("instance")) and connector.instances:
        raise Refusal(
            f'{connector.id} has no instance "{given["instance"]}"; {_how_to_list(connector)}', argument="instance"
        )
    elif connector.instances and declared[connector.instances].required and not elsewhere:
        raise Refusal(f"{connector.id} needs an instance; {_how_to_list(connector)}")
    else:
        declared = dict(connector.settings)
    _check_spelling(tool, configured, declared)
    settings = defaults_of(declared) | configured
    for name, setting in declared.items():
        if setting.required and name not in settings and not elsewhere:
            place = f"connectors: {{{connector.id}: {{{name}: ...}}}}"
            if name in connector.instance_fields:
                place = f"it to the instance, under connectors.{connector.id}.{connector.instances}"
            raise Refusal(f'{connector.id} needs the setting "{name}"; in config.yaml, add {place}')
    return settings


def defaults_of(declared: Mapping[str, Setting]) -> dict[str, object]:
    return {name: setting.default for name, setting in declared.items() if is_set(setting.default)}


def is_secret_setting(connector: Connector, name: str) -> bool:
    if name == connector.instances:  # the list holds every instance's credentials
        return True
    setting = connector.instance_fields.get(name) or connector.settings.get(name)
    return setting.secret if setting else bool(SECRET_NAME.search(name))


def with_fallbacks(tool: Tool, given: Mapping[str, object], settings: Mapping[str, object]) -> dict[str, object]:
    """The setting `default_NAME` stands in for an argument that is not given."""
    fallbacks = {name: settings[f"default_{name}"] for name in tool.parameters if f"default_{name}" in settings}
    return {**given, **{name: value for name, value in fallbacks.items() if not is_set(given.get(name))}}


def instances_of(connector: Connector, config: Config) -> list[dict[str, object]]:
    listing = _configured(connector, config).get(connector.instances or "", [])
    if isinstance(listing, Mapping) and all(isinstance(each, Mapping) for each in listing.values()):
        listing = [{"name": name, **each} for name, each in listing.items()]
    if not isinstance(listing, list) or not all(isinstance(each, Mapping) for each in listing):
        raise Refusal(f"{connector.id}: the instances are not a list; {_how_to_list(connector)}")
    return [{name: value for name, value in each.items() if is_set(value)} for each in listing]


def _configured(connector: Connector, config: Config) -> dict[str, object]:
    return {name: value for name, value in config.connectors.get(connector.id, {}).items() if is_set(value)}


def _instance(connector: Connector, instances: list[dict[str, object]], wanted: object) -> dict[str, object]:
    if not is_set(wanted):
        return instances[0]
    by_name = {spell(each["name"]): each for each in instances if "name" in each}
    if spell(wanted) not in by_name:
        raise Refusal(
            f"{connector.id}: {unknown('instance', spell(wanted), by_name)} (they are set in config.yaml)",
            argument="instance",
        )
    return by_name[spell(wanted)]


def _how_to_list(connector: Connector) -> str:
    needed = ["name", *(name for name, each in connector.instance_fields.items() if each.required and name != "name")]
    fields = ", ".join(f"{name}: ..." for name in needed)
    return f"in config.yaml, write connectors: {{{connector.id}: {{{connector.instances}: [{{{fields}}}]}}}}"


def _check_spelling(tool: Tool, configured: Mapping[str, object], declared: Mapping[str, Setting]) -> None:
    """A misspelt `token` would poll without credentials, and a misspelt `base_url` another server."""
    known = {*declared, *(_OF_SSH if tool.dialogue else ()), VERIFY_TLS, "name"}
    for name in configured:
        if name in known or f"settings.{name}" in tool.tokens or name.startswith("default_"):
            continue
        if meant := nearest(name, declared.keys() - configured.keys()):
            raise Refusal(f'config.yaml: {tool.connector.id} has no setting "{name}"; did you mean "{meant}"?')
