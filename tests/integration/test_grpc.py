"""The `grpc` kind against grpclib's server and its health service."""

import asyncio
import socket

import pytest
from grpclib.const import Status
from grpclib.events import RecvRequest, listen
from grpclib.exceptions import GRPCError
from grpclib.health.check import ServiceStatus
from grpclib.health.service import OVERALL, Health
from grpclib.health.v1.health_grpc import HealthBase
from grpclib.health.v1.health_pb2 import HealthCheckResponse
from grpclib.server import Server

from tests.support.outcomes import DONE, ending
from tests.support.servers.daemon import daemon, scratch
from tests.support.servers.locating import find
from tests.support.waiting import free_port
from tests.targets.conftest import targets  # noqa: F401
from watchtui._core.kinds import read_target
from watchtui._core.reading import MAX_READING_BYTES, Cause


class Service:
    """A gRPC server on loopback, which notes the port of each caller."""

    async def start(self, handlers=None, port=0, tls=None):
        self.status, self.callers = ServiceStatus(), []
        self.server = Server([Health({OVERALL: [self.status]})] if handlers is None else handlers)
        listen(self.server, RecvRequest, self._note)
        sock = socket.create_server(("127.0.0.1", port))
        self.port = sock.getsockname()[1]
        await self.server.start(sock=sock, ssl=tls)

    async def stop(self):
        self.server.close()
        await self.server.wait_closed()

    async def _note(self, event):
        self.callers.append(event.peer.addr()[1])


@pytest.fixture
async def service():
    service = Service()
    yield service
    await service.stop()


@pytest.fixture
def watch(service, targets):  # noqa: F811
    def opened(scheme="grpc", reconnect=False, **keys):
        spec = read_target("grpc", {"address": f"{scheme}://127.0.0.1:{service.port}", **keys})
        return targets.open(spec, reconnect=reconnect)

    return opened


class Answering(HealthBase):
    """A health service whose `Check` is the given function."""

    def __init__(self, check):
        self._check = check

    async def Check(self, stream):
        await self._check(stream)

    Watch = Check


@pytest.mark.parametrize(("reconnect", "connections"), [(False, 1), (True, 3)])
async def test_each_poll_sees_the_status_of_that_moment(service, watch, reconnect, connections):
    await service.start()
    target = watch(reconnect=reconnect)
    for healthy, status in ((None, "UNKNOWN"), (False, "NOT_SERVING"), (True, "SERVING")):
        service.status.set(healthy)
        assert (await target.read()).text == f'{{"status": "{status}"}}'
    assert len(set(service.callers)) == connections


async def test_an_unknown_service_is_missing(service, watch):
    await service.start()
    assert (await watch(service="shop.Typo").read()).failure.cause is Cause.MISSING


async def test_a_server_without_a_health_check_blocks(service, watch):
    async def unimplemented(_stream):
        raise GRPCError(Status.UNIMPLEMENTED)

    await service.start([Answering(unimplemented)])
    assert (await watch().read()).failure.cause is Cause.DENIED


async def test_a_reply_that_is_no_health_check_names_tcp(service, watch):
    await service.start([])
    assert "`tcp`" in (await watch().read()).failure.text


async def test_tls_is_verified_and_its_lack_is_named(service, watch, authority):
    await service.start(tls=authority.server_context())
    assert (await watch("grpcs", verify=str(authority.file)).read()).summary == "UNKNOWN"
    assert (await watch("grpcs").read()).failure.cause is Cause.DENIED
    assert "grpcs://" in (await watch().read()).failure.text


async def test_a_web_server_is_not_a_grpc_server(targets, nginx):  # noqa: F811
    for url in (nginx.url, nginx.h2c_url):
        reading = await targets.read(read_target("grpc", url.replace("http", "grpc")))
        assert reading.failure.cause is Cause.DOWN


PROXY = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} http2;
        {rule};
        location / {{ grpc_pass 127.0.0.1:{server}; }}
    }}
}}
"""


@pytest.mark.parametrize(
    "rule", ["keepalive_timeout 0", "keepalive_requests 2", "keepalive_timeout 0; lingering_close off"]
)
async def test_a_call_is_answered_through_a_proxy_that_then_goes_away(service, targets, rule):  # noqa: F811
    await service.start()
    port = free_port()
    with scratch("nginx") as folder:
        (folder / "nginx.conf").write_text(PROXY.format(port=port, rule=rule, server=service.port))
        argv = [find("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with daemon(argv, folder, ready=(folder / "nginx.pid").exists):
            target = targets.open(read_target("grpc", f"127.0.0.1:{port}"))
            assert [(await target.read()).summary for _ in range(4)] == ["UNKNOWN"] * 4


@pytest.mark.parametrize(("status", "answered"), [(Status.INTERNAL, True), (Status.UNAVAILABLE, False)])
async def test_a_server_that_answers_with_an_error_is_there(service, watch, status, answered):
    async def refuse(_stream):
        raise GRPCError(status)

    await service.start([Answering(refuse)])
    assert (await watch().read()).failure.answered is answered


async def test_a_cancelled_poll_does_not_spoil_the_next(service, watch):
    asked = asyncio.Event()

    async def hang_once(stream):
        if not asked.is_set():
            asked.set()
            await asyncio.Event().wait()
        await stream.send_message(HealthCheckResponse(status=HealthCheckResponse.SERVING))

    await service.start([Answering(hang_once)])
    target = watch()
    poll = asyncio.create_task(target.read())
    await asked.wait()
    poll.cancel()
    await asyncio.wait([poll])
    assert (await target.read()).summary == "SERVING"


async def test_a_reply_over_the_limit_is_refused(service, watch):
    async def flood(stream):
        # One unknown field of 64 MB less a byte.
        await stream.send_message(HealthCheckResponse.FromString(b"\x12\xff\xff\xff\x1f" + bytes(2**26 - 1)))

    await service.start([Answering(flood)])
    assert f"over the limit of {MAX_READING_BYTES >> 20} MB" in (await watch().read()).failure.text


async def test_a_bare_url_holds_once_the_server_is_serving(service, program):
    await service.start()
    service.status.set(True)
    words = ("wait", f"grpc://127.0.0.1:{service.port}", "--max-polls", "1", "--json")
    result = await asyncio.to_thread(program.run, *words)
    assert (ending(result), result.err) == (DONE, "")
