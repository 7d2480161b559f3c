"""Refusing to run a job beside the same one, which an earlier watch has left running."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from watchtui._control.admitted import Batch
from watchtui._control.jobs import running_jobs
from watchtui._core.errors import Refusal, UnknownWatch
from watchtui._core.kinds import read_target
from watchtui._core.kinds.command import as_shell_text
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._core.verdicts.groups.unit_of_work import id_of
from watchtui._core.watch import JOB_KINDS
from watchtui._home.environment import load_environment
from watchtui._home.paths import Home
from watchtui._store import queries
from watchtui._store.database import Database, open_database
from watchtui._store.format import StoreError
from watchtui._store.sync_reads import read_counts


async def refuse_repeats_in(database: Database, batch: Batch) -> None:
    keys = (each.definition.keys for top in batch.watches for each in top.walk())
    await refuse_repeats(database, keys, batch.environment.folder)


async def refuse_repeats_unstored(home: Home, batch: Batch) -> None:
    """For a `wait`, which works whatever is wrong with the database, and upgrades none."""
    with suppress(StoreError):
        if read_counts(home).jobs_left:
            async with open_database(home) as database:
                await refuse_repeats_in(database, batch)


async def refuse_repeats(
    database: Database,
    definitions: Iterable[Mapping[str, Any]],
    folder: str,
    or_else: str = ", or add --again to run a second one",
) -> None:
    """`definitions` are the keys of the new watches, with their secrets."""
    if not (commands := {command for keys in definitions if (command := _command_of(keys))}):
        return
    for job in running_jobs(database.home, await queries.followed_jobs(database)):
        with suppress(UnknownWatch):
            stored = await queries.definition(database, id_of(job.watch))
            keys: Any = stored.keys
            with suppress(OSError, ValueError):
                keys = TypedSecrets(load_environment(database.home, stored.environment).hidden).reveal(keys)
            if stored.folder == folder and _command_of(keys) in commands:
                advice = f"end it with `watchtui cancel --kill {job.watch.id}`{or_else}"
                raise Refusal(f"the same command still runs in this folder, as {job}", flag_advice=advice)


def _command_of(keys: Mapping[str, Any]) -> tuple[str, str | None] | None:
    """A job's command and host, whether it was given as text or as a list."""
    for kind in (kind for kind in JOB_KINDS if kind in keys):
        with suppress(Refusal):
            spec: Any = read_target(kind, keys[kind])
            return " ".join(as_shell_text(spec.run).split()), getattr(spec, "ssh", None)
    return None
