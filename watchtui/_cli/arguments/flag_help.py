"""`--help` and `--help-all` for the commands that take a definition, which have too many flags for one screen."""

import click

from watchtui._core.definitions.options import GROUP_OPTIONS, OPTIONS
from watchtui._core.parsing.option import Section

Row = tuple[str, str]

_OPTIONS = {option.key: option for option in (*OPTIONS, *GROUP_OPTIONS)}
_MOST_LINES, _COLUMNS = 60, 80
# The keys that `--help` shows, as far as it has room. The last are the first to go.
_COMMON_KEYS = {
    "wait": "timeout until contains http tcp file log command process serve fail_when fail_contains every each",
    "exec": "timeout notify name contains fail_contains kill stall_after ssh at each parallel on_done on_fail",
    "add": "timeout until contains notify http tcp file log command process name fail_when every each vars on_done",
}


def short_help(context: click.Context) -> str:
    own, keys = _rows(context)
    common = [key for key in _COMMON_KEYS.get(context.info_name or "", _COMMON_KEYS["add"]).split() if key in keys]
    while True:
        rows = [row for key, row in keys.items() if key in common]
        text = _page(context, {"The watch": rows, "Options": own})
        text += f"\n\n`{context.command_path} --help-all` has {len(keys) - len(rows)} more flags."
        if not common or sum(max(len(line) - 1, 0) // _COLUMNS + 1 for line in text.splitlines()) <= _MOST_LINES:
            return text
        common.pop()


def full_help(context: click.Context) -> str:
    own, keys = _rows(context)
    sections = {each.value: [row for key, row in keys.items() if _OPTIONS[key].section is each] for each in Section}
    return _page(context, {"Options": own, **sections})


def _rows(context: click.Context) -> tuple[list[Row], dict[str, Row]]:
    """Those of the command's own flags, and those of the definition's keys."""
    own, keys = [], {}
    for parameter in context.command.get_params(context):
        if not (isinstance(parameter, click.Option) and (row := parameter.get_help_record(context))):
            continue
        if not (option := _OPTIONS.get(parameter.name or "")):
            own.append(row)
        elif context.info_name != "exec":
            keys[option.key] = (row[0], f"{', '.join(option.inside)}: {row[1]}") if option.inside else row
        # The job is the target of `exec`, so it refuses any other.
        elif "exec" in option.inside or option.section not in (Section.TARGET, Section.INSIDE_TARGET):
            keys[option.key] = row
    return sorted(own, key=lambda row: "--help" in row[0]), keys


def _page(context: click.Context, sections: dict[str, list[Row]]) -> str:
    formatter = context.make_formatter()
    context.command.format_usage(context, formatter)
    context.command.format_help_text(context, formatter)
    for heading, rows in sections.items():
        if rows:
            with formatter.section(heading):
                formatter.write_dl(rows)
    return formatter.getvalue().rstrip("\n")
