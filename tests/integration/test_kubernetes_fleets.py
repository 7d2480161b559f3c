"""Many watches of one kind share one kubectl, on a real API server."""

import asyncio
import os
import uuid
from contextlib import AsyncExitStack

import pytest

from tests.integration.test_kubernetes_events import listening, preset, streams
from tests.support.bench import Bench
from tests.support.outcomes import DONE, verdict_of
from tests.support.processes import kill
from tests.support.waiting import soon
from watchtui._connectors.protocols.object_cache import MANY_NAMES
from watchtui._control.probe import Probe
from watchtui._core.reading import Cause
from watchtui._home.secrets import Secrets


class Fleet:
    """The open targets of some pods, in this process, with a kubectl that notes its runs."""

    def __init__(self, bench, kubernetes, stack):
        self._bench, self._stack, self.probes, self.woken = bench, stack, [], set()
        self.pods = [f"app-{uuid.uuid4().hex[:8]}" for _ in range(MANY_NAMES + 2)]
        self._log = bench.folder / "kubectl.log"
        (wrapper := bench.programs / "kubectl").write_text(
            f'#!/bin/sh\necho "$@" >> {self._log}\nexec {kubernetes.kubectl} "$@"\n'
        )
        wrapper.chmod(0o755)
        bench.env |= kubernetes.env | bench.env
        for pod in self.pods[:-1]:
            kubernetes.create_pod(pod)

    def open(self, **args):
        bench = self._bench
        for pod in self.pods:
            batch = bench.admit({**preset("pod", pod, **args), "timeout": "1d"})
            secrets = Secrets(batch.environment, lambda: bench.config)
            self.probes.append(Probe(batch.watches[0].definition, None, secrets, bench.home, lambda: bench.config))
            self._stack.push_async_callback(self.probes[-1].close)

    async def listen(self):
        await self.read()
        for pod, probe in zip(self.pods, self.probes, strict=True):
            probe.subscribe(lambda pod=pod: self.woken.add(pod))
        await soon(lambda: len(self.woken) == len(self.pods), 60)
        await self.read()
        self.woken.clear()

    async def read(self, cached=True):
        return await asyncio.gather(*(probe.read(cached=cached) for probe in self.probes))

    @property
    def polls(self):
        return [line for line in self._log.read_text().splitlines() if "--watch-only" not in line]


@pytest.fixture
async def fleet(watchtui_home, tmp_path, kubernetes):
    async with AsyncExitStack() as stack:
        yield Fleet(Bench(watchtui_home, tmp_path), kubernetes, stack)


async def test_a_quiet_poll_runs_no_kubectl_and_a_change_comes_with_its_event(fleet, kubernetes):
    fleet.open()
    await fleet.listen()
    before = fleet.polls
    readings = await fleet.read()
    assert all(reading.cached for reading in readings)
    assert [reading.failure and reading.failure.cause for reading in readings[-2:]] == [None, Cause.MISSING]

    kubernetes.set_pod_status(fleet.pods[0], "Running", ready=True)
    await soon(lambda: fleet.woken)
    assert "Running" in (await fleet.read())[0].text
    assert (fleet.woken, fleet.polls, len(streams(os.getpid()))) == ({fleet.pods[0]}, before, 1)


async def test_one_list_gives_every_watch_what_a_dead_stream_has_missed(fleet, kubernetes):
    fleet.open()
    await fleet.listen()
    [stream] = streams(os.getpid())
    stream.suspend()
    kubernetes.set_pod_status(fleet.pods[0], "Running", ready=True)
    before = fleet.polls
    readings = await fleet.read(cached=False)
    assert "Running" in readings[0].text
    assert not any(reading.cached for reading in readings)
    assert fleet.polls == [*before, "get pod -o json"]


async def test_an_object_that_comes_later_is_found(fleet, kubernetes):
    fleet.open()
    await fleet.listen()
    kubernetes.create_pod(fleet.pods[-1])
    await soon(lambda: fleet.woken)
    assert (await fleet.read())[-1].failure is None


async def test_an_account_that_may_only_get_reads_each_object_by_its_name(fleet, kubernetes):
    fleet.open(context=kubernetes.restricted_context("get"))
    readings = await fleet.read()
    assert [reading.failure and reading.failure.cause for reading in readings] == [*[None] * 9, Cause.MISSING]
    assert len(fleet.polls) == len(fleet.pods) + 1


def test_a_watch_does_not_time_out_on_a_dead_stream_s_silence(program, kubernetes):
    program.env |= kubernetes.env
    kubernetes.create_pod(name := f"app-{uuid.uuid4().hex[:8]}")
    watch = listening(program, preset("pod", name) | {"timeout": 15})
    [stream] = streams(program.runner())
    stream.suspend()
    try:
        kubernetes.set_pod_status(name, "Running", ready=True)
        assert verdict_of(program, watch) == DONE
    finally:
        kill([stream])
