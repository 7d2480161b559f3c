"""What a job's task does besides polling: looking before a server starts, and following a job past its verdict."""

import asyncio
from functools import partial

from watchtui._core.membership import Role
from watchtui._core.verdicts.groups import polling
from watchtui._core.verdicts.groups.policy import needed
from watchtui._core.verdicts.groups.polling import JobState
from watchtui._core.verdicts.groups.unit_of_work import UnitOfWork, id_of
from watchtui._core.watch import Reason, State, Watch, copy_with
from watchtui._engine.context import TaskContext

# A target that takes longer to answer is not somebody's running server.
_FIRST_LOOK_SECONDS = 5


def job_state(context: TaskContext, watch: Watch) -> tuple[JobState, int | None]:
    """How the job stands as its watch gets this verdict, and its exit code if it has one."""
    folder, supervisors = context.host.supervision(watch)
    if not (status := supervisors.status(folder)).is_over:
        return JobState.RUNNING, None
    # Shell text whose program is missing has an exit code, and has done nothing.
    could_not_start = watch.reason is Reason.UNREADABLE and status.exit is not None and status.exit.code in (126, 127)
    if watch.reason is not Reason.DISAPPEARED and (could_not_start or not status.may_have_run):
        return JobState.NEVER_RAN, None
    return JobState.OVER, status.exit and status.exit.code


async def follow(context: TaskContext, watch: Watch, *, kill: bool) -> None:
    """Record the end of a job that has its verdict. With `kill`, bring that end about."""
    folder, supervisors = context.host.supervision(watch)
    if kill and not await supervisors.end(folder):
        await context.apply(partial(polling.job_survived, watch_id=id_of(watch)))
        return
    status = await supervisors.ended(folder)
    ran, code = not folder.shows_no_start(status), status.exit and status.exit.code
    await context.apply(
        partial(polling.job_ended, watch_id=id_of(watch), exit_code=code, ran=ran, killed=status.killed)
    )


async def is_someone_elses(context: TaskContext, server: Watch) -> bool:
    """Whether a server's targets are ready before it has been started."""

    async def group_of(work: UnitOfWork) -> Watch:
        return await work.tree(await work.get(server.parent))

    async def is_ready(watch: Watch) -> bool:
        if watch.policy:
            ready = await asyncio.gather(*(is_ready(each) for each in watch.steps if each.role is not Role.SERVER))
            return sum(ready) >= needed(watch.policy, watch.counts)
        host, deadline = context.host, context.clock.now() + _FIRST_LOOK_SECONDS
        stored = (await host.retry(partial(context.store.load, id_of(watch))))[1]
        secrets = await host.secrets(stored.environment)
        if not secrets or watch.is_job or watch.kind in ("stream", "log") or stored.add_context.template:
            return False
        definition = host.readers.definition(watch, stored, secrets)
        polled, _ = await host.readers.poll_once(definition, copy_with(watch, deadline=deadline), secrets)
        return polled.state is State.DONE or polled.memory.holding_since is not None

    return await is_ready(await context.apply(group_of, durable=False))
