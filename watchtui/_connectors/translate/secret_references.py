"""Telling a user's own `{secret.NAME}` from one that arrived in a reply or from an assistant."""

from collections.abc import Mapping

from watchtui._core.text.templates import Lookup, map_text, references, render


def fill_arguments(
    templates: Mapping[str, object], own: Lookup, foreign: Lookup
) -> tuple[dict[str, object], tuple[str, ...]]:
    """The arguments, and the names of those in which a foreign value has spelled a reference."""

    def either(token: str) -> str | None:
        return value if (value := own(token)) is not None else foreign(token)

    def filled(template: object, lookup: Lookup) -> object:
        return map_text(template, lambda text: render(text, lookup))

    args = {name: filled(template, either) for name, template in templates.items()}
    outside = tuple(name for name in args if references(args[name]) != references(filled(templates[name], own)))
    return args, outside
