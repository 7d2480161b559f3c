"""`--help` for the commands that take a definition, whose many flags stand under headings."""

from collections.abc import Mapping

import click

from watchtui._core.parsing.option import Option, Section

_OWN_FLAGS = "Options"


def help_with_headings(context: click.Context, options: Mapping[str, Option]) -> str:
    """`options` has the definition's keys. Any other flag is the command's own, and those come first."""
    command = context.command
    rows: dict[str, list[tuple[str, str]]] = {_OWN_FLAGS: [], **{section.value: [] for section in Section}}
    for parameter in command.get_params(context):
        if not (isinstance(parameter, click.Option) and (record := parameter.get_help_record(context))):
            continue
        if not (option := options.get(parameter.name or "")):
            rows[_OWN_FLAGS].append(record)
        elif option.inside:
            rows[option.section.value].append((record[0], f"{', '.join(option.inside)}: {record[1]}"))
        else:
            rows[option.section.value].append(record)
    if command.name == "exec":  # its job is its target, so it refuses any other
        del rows[Section.TARGET.value], rows[Section.INSIDE_TARGET.value]

    formatter = context.make_formatter()
    command.format_usage(context, formatter)
    command.format_help_text(context, formatter)
    for heading, flags in rows.items():
        with formatter.section(heading):
            formatter.write_dl(flags)
    return formatter.getvalue().rstrip("\n")
