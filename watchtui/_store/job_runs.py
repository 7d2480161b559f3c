"""Finding the other runs of a job."""

from collections.abc import Collection

from watchtui._store.database import Database


async def ids_of_jobs(database: Database, targets: Collection[str]) -> list[int]:
    """The jobs, ended or not, whose command is shown as one of these targets."""
    rows = await database.read("SELECT id, target FROM watches WHERE kind = 'exec' ORDER BY id")
    return [watch_id for watch_id, target in rows if target in targets]
