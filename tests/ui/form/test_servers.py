"""The preview of the kinds that speak to a server of their own."""

from grpclib.health.service import Health
from grpclib.server import Server

from tests.support.form import opened
from tests.support.waiting import free_port


async def queried_only_when_asked(url, query, condition, finding):
    async with opened() as form:
        await form.paste(url)
        await form.type("\t")
        await form.shows("true already")
        await form.fill("query", query)
        await form.fill("until", condition)
        await form.shows("A query may be costly")
        await form.press("ctrl+r")
        await form.shows(finding)
        await form.press("enter")
        assert (await form.started()).keys[form.inputs.guess.kind]["query"] == query


async def test_postgres_is_queried_only_when_asked(postgres):
    await queried_only_when_asked(postgres.url, "select 3 as n", "value == 0", "false now: value is 3")


async def test_mysql_is_queried_only_when_asked(mariadb):
    await queried_only_when_asked(mariadb.url, "select 3 as n", "value == 0", "false now: value is 3")


async def test_redis_is_queried_only_when_asked(redis):
    await queried_only_when_asked(redis.url, "LLEN no-such-list", "value > 0", "false now")


async def test_a_name_is_looked_up(dnsmasq):
    dnsmasq.publish(form="192.0.2.7")
    async with opened() as form:
        await form.type(dnsmasq.url("form.test"), "\t")
        await form.shows("Record", "192.0.2.7")


async def test_a_certificate_is_read_again_with_its_authority(secure_web, authority):
    async with opened((120, 50)) as form:
        await form.type(f"tls://{secure_web.address}", "\t")
        await form.shows("false now")
        await form.fill("verify", str(authority.file))
        await form.fill("until", "tls.valid")
        await form.shows("true already")


async def test_a_grpc_servers_health_is_read():
    server, port = Server([Health()]), free_port()
    await server.start("127.0.0.1", port)
    try:
        async with opened() as form:
            await form.type(f"grpc://127.0.0.1:{port}", "\t")
            await form.shows("true already")
    finally:
        server.close()
        await server.wait_closed()
