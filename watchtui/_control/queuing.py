"""Making the watches of a group, or of a watch that comes `after` another. They are queued until they are started."""

import asyncio
import itertools
import time
from dataclasses import replace

from watchtui._control.admission import Admitted, Batch, own_mask
from watchtui._control.baseline import MAX_AT_ONCE, with_baseline_taken
from watchtui._core.definitions.model import Definition
from watchtui._core.verdicts.lifecycle import begin
from watchtui._core.verdicts.planning import new_group, plan_baselines
from watchtui._core.watch import Watch
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets


async def queued_watches(top: Admitted, batch: Batch, home: Home) -> Watch:
    """With ids that count from 1 in the order of `walk`, and with the baselines that refer to the adding."""
    ids, now = itertools.count(1), time.time()

    def queued(admitted: Admitted, parent: int | None) -> Watch:
        watch_id, mask = next(ids), own_mask(admitted, batch.environment)
        members = [queued(member, watch_id) for member in admitted.members]
        watch = new_group(admitted.definition, members, now, mask) if members else begin(admitted.definition, now, mask)
        after = admitted.definition.after
        return replace(watch, id=watch_id, parent=parent, root=parent and 1, after=after, queued=True, deadline=None)

    definitions: dict[int | None, Definition] = {number: each.definition for number, each in enumerate(top.walk(), 1)}
    planned = plan_baselines(queued(top, None), definitions)
    secrets, room = Secrets(batch.environment, lambda: batch.config), asyncio.Semaphore(MAX_AT_ONCE)

    async def with_baselines(watch: Watch) -> Watch:
        if watch.members:
            return replace(watch, members=tuple(await asyncio.gather(*map(with_baselines, watch.members))))
        if watch.baseline_by:
            return watch
        async with room:
            return await with_baseline_taken(definitions[watch.id], watch, secrets, home, lambda: batch.config)

    return await with_baselines(planned)
