"""`watchtui doctor`"""

import os
import time
from collections.abc import Iterator
from typing import NamedTuple

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.loop import run_async
from watchtui._cli.printing.output import emit, say
from watchtui._control.waiting import trouble_of
from watchtui._core.errors import WatchtuiError, unknown
from watchtui._home.config import Config, load_config
from watchtui._home.deaths import recent_deaths
from watchtui._home.environment import Environment
from watchtui._home.lock import lock_holder
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets
from watchtui._home.service import UserService, lingers
from watchtui._store.sync_reads import Counts, check_integrity, read_counts


class Finding(NamedTuple):
    """One line of the report."""

    subject: str
    text: str
    ok: bool = True


@click.command("doctor")
@json_option
def command(as_json: bool) -> int:
    """Report on the files, the runner, connectors and channels.

    It changes nothing and sends nothing, and exits 1 if it finds a problem.

    \b
    Example:
      watchtui doctor
    """
    home = Home.find()
    findings = [*_folders(home), *_database(home), _service(home), *_connectors(home)]
    try:
        config = load_config(home)
    except WatchtuiError as error:
        findings.append(Finding("config", str(error), ok=False))
    else:
        absent = "" if os.path.exists(home.config_file) else " (absent, so the defaults apply)"
        findings += [Finding("config", home.config_file + absent), *_dashboard(home, config)]
        findings += run_async(_secrets_and_channels(config))
    for finding in findings:
        if as_json:
            emit(finding._asdict())
        else:
            say(f"{'ok' if finding.ok else 'PROBLEM':<8} {finding.subject:<14} {finding.text}")
    return 0 if all(finding.ok for finding in findings) else 1


def _folders(home: Home) -> Iterator[Finding]:
    yield Finding("config folder", home.config)
    if not os.path.isdir(home.state):
        yield Finding("state folder", f"{home.state} (made on first use)")
    elif not os.access(home.state, os.W_OK):
        yield Finding("state folder", f"{home.state} can't be written", ok=False)
    elif os.stat(home.state).st_mode & 0o077:
        yield Finding("state folder", f"{home.state} is open to other users; chmod 700 it", ok=False)
    else:
        yield Finding("state folder", home.state)
    if os.path.exists(home.log):
        yield Finding("runner's log", home.log)


def _database(home: Home) -> Iterator[Finding]:
    counts = Counts()
    try:
        if os.path.exists(home.database):
            counts = read_counts(home)
            check_integrity(home)
            contents = f"{counts.active} active, {counts.unseen} unseen, {counts.undelivered} to deliver"
            yield Finding("database", f"{home.database} (integrity ok; {contents})")
        else:
            yield Finding("database", f"{home.database} (made on first use)")
    except WatchtuiError as error:
        yield Finding("database", str(error), ok=False)
    try:
        holder = lock_holder(home)
    except OSError as error:
        yield Finding("runner", f"can't read {home.lock}: {error.strerror}", ok=False)
        return
    if warning := recent_deaths(home, time.time()).warning:
        yield Finding("runner", f"{warning}; {home.log} or the kernel's log (`dmesg`) may say why", ok=False)
    if holder and (trouble := trouble_of(holder)):
        yield Finding("runner", trouble, ok=False)
    elif holder:
        yield Finding("runner", f"pid {holder.pid}" + (", in a dashboard" if holder.dashboard else ""))
    elif counts.work:
        yield Finding(
            "runner", "NO RUNNER, though there is work; open the dashboard, or start `watchtui run`", ok=False
        )
    else:
        yield Finding("runner", "none, and none is needed")


def _service(home: Home) -> Finding:
    service = UserService(home)
    if not os.path.exists(service.path):
        return Finding("service", "none, so nothing resumes the watches after a reboot; see `watchtui service install`")
    if problem := service.problem():
        return Finding("service", f"{service.path} {problem}; run `watchtui service install` again", ok=False)
    at_login = f" (it starts only when you log in; `sudo loginctl enable-linger {os.getuid()}` mends that)"
    return Finding("service", service.path + ("" if lingers() else at_login))


def _connectors(home: Home) -> Iterator[Finding]:
    from watchtui._connectors.catalog import load_catalog

    catalog = load_catalog(home)
    yield Finding("connectors", f"{len(catalog.tools)} tools; your own go in {home.connectors}")
    for file, problem in catalog.broken.items():
        yield Finding("connectors", problem if file in problem else f"{file}: {problem}", ok=False)


def _dashboard(home: Home, config: Config) -> Iterator[Finding]:
    from watchtui._ui.keymap import Keymap
    from watchtui._ui.themes import theme_problems

    yield from (Finding("themes", problem, ok=False) for problem in theme_problems(home, config))
    try:
        Keymap(config.keys)
    except WatchtuiError as error:
        yield Finding("config", str(error), ok=False)


async def _secrets_and_channels(config: Config) -> list[Finding]:
    from watchtui._notify.channels import check_channel

    secrets, findings = Secrets(Environment.here(), lambda: config), []
    for name in config.secrets:
        try:
            await secrets.fill(f"{{secret.{name}}}")
            findings.append(Finding("secret", name))
        except WatchtuiError as error:
            findings.append(Finding("secret", str(error), ok=False))
    for name, url in config.channels.items():
        try:
            check_channel(name, await secrets.fill(url))
            findings.append(Finding("channel", f"{name} (`watchtui notify {name}` sends a test)"))
        except WatchtuiError as error:
            findings.append(Finding("channel", secrets.mask.text(f"{name}: {error}"), ok=False))
    missing = [name for name in config.notify if name not in config.channels]
    return findings + [
        Finding("channel", f"notify: {unknown('channel', name, config.channels)}", False) for name in missing
    ]
