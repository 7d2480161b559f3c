"""A change night, written to the store poll by poll as a runner would write it, on a clock that only the test moves.

await change_night(database)
async with opened(database, now=NIGHT_NOW) as dashboard: ...
"""

from unittest.mock import patch

from tests.support.histories import Staged, clock_at
from tests.support.story import DOWN, START, lines
from watchtui._control import client
from watchtui._core.reading import Cause, Reading
from watchtui._core.verdicts.groups.wording import below
from watchtui._store import queries

NIGHT_NOW = START + 1200
# Just after the last thing that happens to any of the releases below.
RELEASE_NOW = START + 270
UP = Reading("", summary="open")
NO_ROUTE = Reading.failed(Cause.DOWN, "no route to host")


async def fleet(database, hosts="web{01..12}", name="patch tuesday", **keys):
    return await Staged.add(database, name=name, each={"host": hosts}, tcp="{host}:22", every=10, **keys)


async def change_night(database):
    """A release at its second step, a fleet with a straggler, a job, a log in stages, and what waits or has ended."""
    release = await Staged.add(
        database,
        name="release 4.2.0",
        timeout="2h",
        steps=[
            {"name": "database", "tcp": "db.example.com:5432"},
            {"name": "migrate", "exec": ["./migrate", "4.2.0"]},
            {"name": "web", "each": {"host": "app{1..4}"}, "http": "http://{host}:8080/health"},
            {"name": "smoke test", "http": "https://shop.example.com/basket"},
        ],
    )
    await release.poll("database", DOWN, UP, at=START + 40)
    tables = ["customers", "addresses", "products", "prices", "baskets", "invoices", "payments", "orders"]
    applied = [f"applying 00{41 + number}_{table}" for number, table in enumerate(tables)]
    await release.prints("migrate", "12 migrations to apply", *applied, at=NIGHT_NOW - 3)

    patching = await fleet(database, timeout="45m")
    for number in range(1, 13):
        if number != 7:
            await patching.poll(f"web{number:02}", DOWN, UP, at=START + 200 + 37 * number)
    await patching.poll("web07", *[DOWN] * 120, at=START + 5)

    backup = await Staged.add(database, name="nightly backup", exec=["./backup.sh", "--full"], timeout="4h")
    copied = [f"copied {percent}% ({percent * 4} of 400 GB)" for percent in range(2, 64, 2)]
    await backup.prints("nightly backup", "snapshot taken", *copied, at=NIGHT_NOW - 2)

    stages = [{"name": "down", "until": "not reachable"}, {"name": "back up", "until": "reachable"}]
    reboot = await Staged.add(
        database, name="reboot core-sw1", tcp="core-sw1:22", stages=stages, every=5, timeout="30m"
    )
    await reboot.poll("reboot core-sw1", UP, *[NO_ROUTE] * 20, at=NIGHT_NOW - 101)

    await Staged.add(database, name="warm the cache", http="https://shop.example.com/", after=release.id, timeout="5m")

    await _renewed_certificate(database)
    return {"release": release, "fleet": patching, "backup": backup, "reboot": reboot}


async def six_plain_watches(database):
    """No groups and no jobs. Two of the names differ only at their ends."""
    deploy = await Staged.add(
        database,
        name="deploy 4.2",
        http="https://app.example.com/version",
        until='version == "4.2.0" and ready >= 40',
        fail_when='state == "rolled-back"',
        progress="{poll.ready} of 40 ready",
        every=30,
    )
    rolling = ({"version": "4.1.9", "ready": poll * 2 // 3, "state": "rolling"} for poll in range(40))
    await deploy.poll("deploy 4.2", *rolling, at=NIGHT_NOW - 39 * 30)
    for host, reading in (("web01", DOWN), ("web02", NO_ROUTE)):
        name = f"patch tuesday reboot {host}"
        await (await Staged.add(database, name=name, tcp=f"{host}:22", every=10)).poll(
            name, *[reading] * 12, at=NIGHT_NOW - 111
        )
    log = await Staged.add(database, name="search index", log="/var/log/indexer.log", match="index is ready")
    await log.poll("search index", lines(*(f"indexed shard {shard} of 16" for shard in range(1, 12))), at=NIGHT_NOW)
    nightly = await Staged.add(
        database,
        name="nightly",
        http="https://ci.example.com/job/nightly/18",
        until='result == "SUCCESS"',
        fail_when='result == "FAILURE"',
    )
    await nightly.poll("nightly", {"result": None}, {"result": "FAILURE"}, at=START + 600)
    await _renewed_certificate(database)


async def _renewed_certificate(database):
    renewal = await Staged.add(database, name="certificate", http="https://www.example.com/renewal", until="renewed")
    await renewal.poll("certificate", {"renewed": False}, {"renewed": True}, at=START + 60)
    await client.mark_seen(database, [renewal.id])


def _release_steps(hosts, **fleet_keys):
    each_host = [
        {"name": "deploy", "exec": "./deploy {host} 4.2", "undo": {"exec": "./deploy {host} --previous"}},
        {"name": "healthy", "http": "http://{host}/version", "until": 'version == "4.2"'},
    ]
    waves = [1, {"approve": "Is the canary well?"}, 3, "50%"]
    return [
        {"name": "banner", "exec": "./maintenance on", "cleanup": {"exec": "./maintenance off"}},
        {"name": "migrate", "exec": "./migrate 4.2", "undo": {"exec": "./restore"}},
        {"name": "fleet", "each": {"host": hosts}, "waves": waves, "steps": each_host, **fleet_keys},
        {"name": "smoke test", "http": "https://shop.example.com/basket"},
    ]


async def deployed(release, host, at):
    await release.prints(f"fleet › {host} › deploy", "unpacking 4.2", "restarted", at=at, exit_code=0)
    await release.poll(f"fleet › {host} › healthy", {"version": "4.2"}, at=at + 4)


async def asking_release(database, hosts="web{01..12}", fleet_keys=(), **keys):
    """Its canary has held, and it asks whether to go on."""
    steps = _release_steps(hosts, **dict(fleet_keys))
    release = await Staged.add(database, "release 4.2", timeout="2h", steps=steps, **keys)
    await release.prints("banner", at=START + 1, exit_code=0)
    await release.prints("migrate", "12 migrations applied", at=START + 50, exit_code=0)
    await deployed(release, "web01", START + 80)
    return release


async def rolling_release(database, **keys):
    """In its second wave one host has held, one is checked, and one is deployed to."""
    release = await asking_release(database, **keys)
    with clock_at(database, START + 200), patch.object(client, "user_name", return_value="ana"):
        await client.answer(database, release.id, approved=True)
    await deployed(release, "web02", START + 230)
    await release.prints("fleet › web03 › deploy", "unpacking 4.2", "copying assets", at=START + 225)
    await release.prints("fleet › web04 › deploy", "restarted", at=START + 232, exit_code=0)
    await release.poll("fleet › web04 › healthy", {"version": "4.1"}, at=START + 236)
    return release


async def failing_release(database, **keys):
    """A deploy has failed, and the first `undo` is due."""
    release = await rolling_release(database, **keys)
    await release.poll("fleet › web04 › healthy", {"version": "4.2"}, at=START + 240)
    await release.prints("fleet › web03 › deploy", "cp: no space left on /srv", at=START + 245, exit_code=7)
    return release


async def unwind(release, at=START + 250, failing=None):
    """End each job that is due, until none is. The one that is named `failing` fails."""
    while due := [each for each in below(await queries.watch(release.database, release.id)) if _is_due(each.watch)]:
        fails, at = due[0].name == failing, at + 2
        release.ids[due[0].name] = due[0].watch.id  # a guard's copy is not known before it begins
        await release.prints(due[0].name, *["snapshot 7 is gone"] * fails, at=at, exit_code=int(fails))
    return release


def _is_due(watch):
    return watch.is_job and watch.active and watch.begun


async def rolled_back_release(database, **keys):
    return await unwind(await failing_release(database, **keys))


async def rollback_failed(database):
    return await unwind(await failing_release(database), failing="undo migrate")
