"""The writes that no rule is needed for: marks, requests for a poll, and removing what is not needed any more."""

from collections.abc import Collection

from watchtui._home.environment import remove_environments
from watchtui._store import vacuum
from watchtui._store.database import Database, Transaction
from watchtui._store.sync_reads import FOLLOWED_JOBS, HAS_FAILED_ACTION

# How long a watch that may be retried or rolled back keeps its folder and environment.
ENVIRONMENT_DAYS = 7
_NEEDED_ENVIRONMENTS = f"""
    SELECT environment FROM watches JOIN definitions ON watch_id = id WHERE state = 'active'
    UNION SELECT environment FROM watches JOIN definitions ON watch_id = id WHERE {FOLLOWED_JOBS}
    UNION SELECT environment FROM outbox WHERE status IN ('pending', 'running')
    UNION SELECT environment FROM watches JOIN definitions ON watch_id = id WHERE coalesce(root, id) IN (
        SELECT top.id FROM watches AS part JOIN watches AS top ON top.id = coalesce(part.root, part.id)
        WHERE (part.role = 'undo' OR (part.kind IN ('exec', 'serve') AND top.state != 'done'))
        AND (top.state = 'active' OR top.ended_at > ?))"""


async def request_poll(database: Database, watch_ids: Collection[int]) -> None:
    async with database.transaction(durable=False) as transaction:
        await transaction.run("UPDATE counters SET revision = revision + 1, schedule_revision = schedule_revision + 1")
        await transaction.run_many(
            """UPDATE watches SET poll_requests = poll_requests + 1,
               schedule_revision = (SELECT schedule_revision FROM counters)
               WHERE (id = ? OR parent = ? OR root = ?) AND +work = 'poll'""",
            [(watch_id,) * 3 for watch_id in watch_ids],
        )


async def mark_seen(database: Database, watch_ids: Collection[int], *, failures_too: bool = False) -> None:
    async with database.transaction(durable=False) as transaction:
        await transaction.run("UPDATE counters SET revision = revision + 1")
        update = "UPDATE watches SET unseen = 0, revision = (SELECT revision FROM counters) WHERE id = ? AND unseen"
        update += "" if failures_too else f" AND NOT {HAS_FAILED_ACTION}"
        await transaction.run_many(update, [(watch_id,) for watch_id in watch_ids])


async def remove(transaction: Transaction, watch_ids: Collection[int]) -> None:
    """Outermost watches, with their members. A later run of one is then that of the run before it."""
    await transaction.run(
        """UPDATE counters
           SET revision = revision + 1, schedule_revision = schedule_revision + 1, removals = removals + 1"""
    )
    for watch_id in watch_ids:
        for column in ("retry_of", "rollback_of"):
            earlier = "(SELECT coalesce(retry_of, rollback_of, id) FROM watches WHERE id = ?1)"
            await transaction.run(f"UPDATE watches SET {column} = {earlier} WHERE {column} = ?1", watch_id)
        await transaction.run("DELETE FROM watches WHERE id = ?", watch_id)


async def prune(database: Database, ended_before: float | None) -> None:
    """Remove old verdicts that were seen, their settled deliveries, and unused environment files."""
    async with database.transaction(durable=False) as transaction:
        if await transaction.change(
            f"""DELETE FROM watches WHERE ended_at < ? AND NOT unseen AND parent IS NULL
                AND id NOT IN (SELECT watch_id FROM outbox WHERE status IN ('pending', 'running'))
                AND id NOT IN (SELECT coalesce(root, id) FROM watches WHERE {FOLLOWED_JOBS})""",
            ended_before,
        ):
            await transaction.run("UPDATE counters SET revision = revision + 1, removals = removals + 1")
        await transaction.run(
            "DELETE FROM outbox WHERE status NOT IN ('pending', 'running') AND watch_id NOT IN (SELECT id FROM watches)"
        )
    await remove_unused_environments(database)
    await vacuum.release_free_pages(database)


async def remove_unused_environments(database: Database) -> None:
    """Remove the environment files that no active watch, open delivery, retry or rollback may need.

    A deletion can't be rolled back, so this runs in its own transaction, after the one that ended the last user.
    """
    async with database.transaction(durable=False) as transaction:
        needed = await transaction.run(_NEEDED_ENVIRONMENTS, database.now() - ENVIRONMENT_DAYS * 24 * 3600)
        remove_environments(database.home, {name for (name,) in needed})
