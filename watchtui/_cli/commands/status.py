"""`watchtui status`"""

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.printing.status_line import report_status


@click.command("status")
@json_option
def command(as_json: bool) -> int:
    """Print one short line for a status bar.

    It says NO RUNNER if there is work and nothing to do it.

    \b
    Example, in ~/.tmux.conf:
      set -g status-right '#(watchtui status)'
    """
    return report_status(as_json=as_json)
