"""DEFINITION on the command line: a file, a link, a short form, or flags named after the keys."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import click

from watchtui._control.admission import Batch, Request, admit
from watchtui._core.definitions.connector_defaults import ConnectorDefaults
from watchtui._core.definitions.options import OPTIONS, nest
from watchtui._core.definitions.target_guess import bare_kind, short_form
from watchtui._core.kinds import KINDS
from watchtui._home.config import Config, load_config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._home.yaml_files import reading_file

F = TypeVar("F", bound=Callable[..., object])

# What click collected for `definition_options`.
Given = Mapping[str, Any]


def definition_options(command: F) -> F:
    # Every flag may repeat as far as click knows, so that a repeat is refused rather than the last one kept.
    for option in reversed(OPTIONS):
        # The shell completes file names for a click.Path.
        typed = click.Path(readable=False) if option.metavar in ("PATH", "FILE") else str
        flag = click.option(
            option.flag, option.key, metavar=option.metavar, help=option.help, multiple=True, type=typed
        )
        command = flag(command)
    from_file = click.option(
        "-f",
        "files",
        metavar="FILE",
        type=click.Path(readable=False, allow_dash=True),
        multiple=True,
        help="Read the definitions from a YAML file; - is stdin.",
    )
    return click.argument("url", required=False)(from_file(command))


def anything_given(given: Given) -> bool:
    return any(given.values())


def admit_given(given: Given, home: Home, *, outbox: bool) -> Batch:
    config = load_config(home)

    def admitted(requests: Sequence[Request]) -> Batch:
        return admit(
            requests, home, config, Environment.here(), origin="cli", outbox=outbox, stdin_used="-" in given["files"]
        )

    flags = {option.key: given[option.key] for option in OPTIONS if given[option.key]}
    if not anything_given(given):
        raise click.UsageError(
            "say what to watch: -f FILE, a URL, host:port, or a flag such as --http, --tcp or --file"
        )
    if not given["files"]:
        return admitted([_with_url(given["url"], flags, home, config) if given["url"] else Request(nest(flags))])
    if flags or given["url"] or len(given["files"]) > 1:
        raise click.UsageError("-f takes one file and no other part of a definition; put the rest in the file")
    with reading_file(given["files"][0]) as documents:
        return admitted([Request(node) for each in documents for node in (each if isinstance(each, list) else [each])])


def _with_url(url: str, flags: dict[str, Any], home: Home, config: Config) -> Request:
    if not (kind := bare_kind(url := url.strip())) or flags.keys() & KINDS.keys():
        raise click.UsageError(
            "a bare argument must be a URL (such as https://, postgres:// or dns://) or host:port, "
            "and the only target; quote a value that has spaces"
        )
    if kind != "http":
        return Request(nest({kind: short_form(url, kind), **flags}))
    from watchtui._connectors.links import check_page, watch_from_link

    linked: dict[str, Any] | None = watch_from_link(url, home, config)
    if linked:
        keys: dict[str, Any] = nest(flags)
        return Request({**keys, **linked, "args": {**linked["args"], **keys.get("args", {})}})
    return Request(nest({"http": url, **flags}), ConnectorDefaults(warnings=check_page(url, flags, home, config)))
