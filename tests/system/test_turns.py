import asyncio
import os

import pytest

from tests.support.waiting import soon
from watchtui._system import child, concurrency_limits
from watchtui._system.concurrency_limits import COMMANDS_TOGETHER, Gate, command_turn, time_limit
from watchtui._targets.command import read_command
from watchtui._targets.target import Context


async def yes():
    return True


async def no():
    return False


async def test_only_so_many_start_together():
    gate, inside, counts = Gate(3), set(), []

    async def work(number):
        async with gate.turn(yes):
            inside.add(number)
            await asyncio.sleep(0)
            counts.append(len(inside))
            inside.remove(number)

    await asyncio.gather(*map(work, range(20)))
    assert (len(counts), max(counts)) == (20, 3)


@pytest.mark.parametrize("still_starting", [no, yes], ids=["asleep", "spinning"])
async def test_work_that_hangs_gives_up_its_turn(still_starting):
    gate, reached = Gate(1, longest_turn=0.3 if still_starting is yes else 600), False
    async with asyncio.timeout(60), gate.turn(still_starting), gate.turn(no):
        reached = True
    assert reached


async def test_the_time_limit_stands_still_in_the_line_and_runs_on_after_it():
    gate, reached = Gate(1), []

    async def poll():
        async with time_limit(0.05), gate.turn(yes):
            reached.append("its turn")
            await asyncio.Event().wait()

    async with gate.turn(yes):
        waiting = asyncio.create_task(poll())
        await asyncio.sleep(0.2)
    with pytest.raises(TimeoutError):
        await waiting
    assert reached == ["its turn"]


async def test_a_quick_command_does_not_wait_behind_slow_ones():
    started = []

    async def hang():
        async with command_turn(slow=True):
            started.append(True)
            await asyncio.Event().wait()

    hung = [asyncio.create_task(hang()) for _ in range(50 * COMMANDS_TOGETHER)]
    await asyncio.sleep(0)
    async with command_turn():
        assert len(started) < len(hung)
    for task in hung:
        task.cancel()
    await asyncio.wait(hung)


async def test_a_command_that_computes_counts_as_load():
    spinning = asyncio.create_task(child.run(["sh", "-c", "(while :; do :; done); :"], folder="/", env=os.environ))
    try:
        assert await soon(concurrency_limits._runnable_descendants) >= 1
    finally:
        spinning.cancel()
        await asyncio.wait([spinning])


async def test_commands_wait_their_turn_and_are_given_the_time_back(tmp_path):
    context = Context(str(tmp_path), os.environ, None)

    async def poll():
        async with time_limit(600):
            limit = concurrency_limits._limit.get()
            first = limit.when()
            reading = await read_command(["sleep", "0.3"], {0}, context)
            return reading.summary, limit.when() - first

    summaries, waits = zip(*await asyncio.gather(*(poll() for _ in range(3 * COMMANDS_TOGETHER))), strict=True)
    assert set(summaries) == {"exited 0"}
    assert sum(wait > 0.1 for wait in waits) >= 2 * COMMANDS_TOGETHER
