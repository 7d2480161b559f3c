"""A change night, written to the store poll by poll as a runner would write it, on a clock that only the test moves.

await change_night(database)
async with opened(database, now=NIGHT_NOW) as dashboard: ...
"""

from tests.support.histories import Staged
from tests.support.story import DOWN, START, lines
from watchtui._control import client
from watchtui._core.reading import Cause, Reading

NIGHT_NOW = START + 1200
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
