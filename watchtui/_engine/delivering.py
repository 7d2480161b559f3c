"""Sending one message, and running one `on_done` or `on_fail`."""

import asyncio
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from watchtui._control.readers import Readers
from watchtui._control.resource_errors import check_spare_descriptors, resource_error_behind
from watchtui._core.errors import Refusal, WatchtuiError, unknown
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._core.text.printable import cut
from watchtui._core.text.templates import render_argv
from watchtui._core.verdicts.outbox import Delivery, Status
from watchtui._home.environment import Environment
from watchtui._home.secrets import Secrets
from watchtui._system import child
from watchtui._targets.command import start_failure

if TYPE_CHECKING:
    from watchtui._store.database import Database

_TIME_LIMIT = 3600
_KEPT_OUTPUT = 64 * 1024


async def send(message: Delivery, secrets: Secrets | None, readers: Readers) -> tuple[Status, str]:
    """Without the watch's own `secrets`, the channel's are looked up in this process's environment."""
    from watchtui._notify import channels

    secrets, name = secrets or Secrets(Environment("/", os.environ), readers.config), message.channel or ""
    try:
        if name not in (known := readers.config().channels):
            return Status.PENDING, unknown("channel", name, known)
        title, body, success = (message.payload[part] for part in ("title", "body", "success"))
        await channels.send(await secrets.fill(known[name]), title=title, body=body, success=success)
    except WatchtuiError as error:
        return Status.PENDING, secrets.mask.text(str(error))
    return Status.DONE, "sent"


async def perform(
    delivery: Delivery, secrets: Secrets, readers: Readers, database: "Database | None"
) -> tuple[Status, str]:
    """Run the action. Returns its status and masked output. PENDING means that it never started, so retry."""
    action: Any = TypedSecrets(secrets.environment.hidden).reveal(delivery.payload["action"])
    try:
        check_spare_descriptors()
        if readers.config().read_only:
            return Status.SKIPPED, "not run: read_only is set in config.yaml"
    except (OSError, Refusal) as error:
        return Status.PENDING, secrets.mask.text(f"not started: {resource_error_behind(error) or error}")
    try:
        async with asyncio.timeout(_TIME_LIMIT):
            if "run" in action:
                status, outcome = await _run(action["run"], delivery.payload["values"], secrets, tied=database is None)
            else:
                from watchtui._control.calls import act_with_tool

                status, outcome = await act_with_tool(
                    action, delivery.payload, secrets, readers.home, readers.config(), database
                )
    except TimeoutError:
        return Status.UNKNOWN, "stopped at the time limit of 1 hour"
    except WatchtuiError as error:
        status, outcome = Status.FAILED, f"not run: {error}"
    return status, cut(secrets.mask.text(outcome), 500)


async def _run(template: list[str], values: Mapping[str, str], secrets: Secrets, *, tied: bool) -> tuple[Status, str]:
    argv, environment = render_argv(template, values.get), secrets.environment
    try:
        done = await child.run(
            argv,
            folder=environment.folder,
            env=environment.env,
            umask=environment.umask,
            limit=_KEPT_OUTPUT,
            keep_tail=True,
            tied=tied,
        )
    except OSError as error:
        status = Status.PENDING if resource_error_behind(error) else Status.FAILED
        return status, f"not started: {start_failure(error, argv[0], environment.folder).text}"
    if done.exit_code == 0:
        return Status.DONE, "exit code 0"
    said = (done.stderr or done.stdout).decode(errors="replace").strip().rpartition("\n")[2]
    return Status.FAILED, f"exit code {done.exit_code}" + (f": {said}" if said else "")
