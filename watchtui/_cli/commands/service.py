"""`watchtui service install` and `watchtui service remove`"""

import os

import click

from watchtui._cli.printing.output import complain, say
from watchtui._home.paths import Home
from watchtui._home.service import UserService, enable_linger


@click.group("service")
def command() -> None:
    """Resume the watches after a reboot, with a systemd user unit.

    \b
    Example:
      watchtui service install
    """


@command.command("install")
def install() -> None:
    """Write and enable the unit, and let it run without a login.

    Stopping or removing the unit kills no job.
    """
    service = UserService(Home.find())
    service.install()
    if problem := enable_linger():
        say(f"installed {service.path}; after a reboot, the watches resume when you log in")
        complain(f"to resume them without a login, run `sudo loginctl enable-linger {os.getuid()}` ({problem})")
    else:
        say(f"installed {service.path}; the watches resume after a reboot")


@command.command("remove")
def remove() -> None:
    """Disable and delete the unit. The runner and the jobs go on."""
    service = UserService(Home.find())
    say(f"removed {service.path}" if service.remove() else "no service is installed")
