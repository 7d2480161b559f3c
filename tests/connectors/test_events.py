"""A shell tool's `events`, with scripts in place of a service."""

import os
from contextlib import AsyncExitStack

import pytest

from tests.support.waiting import alive, soon
from watchtui._connectors.catalog import load_catalog
from watchtui._connectors.protocols.event_streams import MOST_STREAMS, retry_pause
from watchtui._control.admission import load_definition
from watchtui._control.probe import Probe
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._home.secrets import Secrets
from watchtui._system.concurrency_limits import COMMANDS_TOGETHER

STREAM = "echo $$ >> streams; echo listening >&2; exec tail -n +1 -s 0.05 -f changes"
EVENTS = {"objects": "{args.name}", "command": ["sh", "-c", STREAM, "{object.kind}"], "listening": "^listening"}


class Watched:
    """An open target, and how many events it has sent."""

    def __init__(self, probe):
        self.probe, self.events = probe, 0

    def note(self):
        self.events += 1


class Lab:
    def __init__(self, bench, stack):
        self.bench, self._stack = bench, stack
        bench.env["PATH"] = os.environ["PATH"]
        self.write("changes", "")
        self.write("reply", '{"id": "a", "by": "command"}')
        self.install()

    def install(self, **keys):
        tool = {"command": ["cat", "reply"], "parameters": {"name": {}}, "events": EVENTS, "watch": {"until": "done"}}
        self.bench.install({"id": "lab", "tools": {"get": tool | keys}})

    def write(self, name, text):
        (self.bench.folder / name).write_text(text)

    def change(self, text):
        with (self.bench.folder / "changes").open("a") as changes:
            changes.write(text)

    def pids(self, name="streams"):
        path = self.bench.folder / name
        return list(map(int, path.read_text().split())) if path.exists() else []

    async def watch(self, name):
        bench = self.bench
        batch = bench.admit({"tool": "lab.get", "args": {"name": name}, "timeout": "1d"})
        [admitted] = batch.watches
        definition = load_definition(admitted.keys, admitted.add_context, TypedSecrets(batch.environment.hidden))
        secrets = Secrets(batch.environment, lambda: bench.config)
        watched = Watched(Probe(definition, None, secrets, bench.home, lambda: bench.config))
        self._stack.push_async_callback(watched.probe.close)
        await watched.probe.read()
        watched.probe.subscribe(watched.note)
        return watched

    async def listening(self, name):
        watched = await self.watch(name)
        await soon(lambda: watched.events)
        return watched


@pytest.fixture
async def lab(bench):
    async with AsyncExitStack() as stack:
        yield (lab := Lab(bench, stack))
    await soon(lambda: not any(map(alive, lab.pids())))


async def test_a_line_wakes_the_watches_of_its_name_and_those_without_one(lab):
    watches = [await lab.listening(name) for name in ("pod/a", "pod/b", "pod")]
    lab.change("pod/a\n")
    await soon(lambda: watches[0].events == 2)
    assert ([each.events for each in watches], len(lab.pids())) == ([2, 1, 2], 1)


async def test_a_stream_ends_with_its_last_watch_and_a_closed_watch_is_not_woken(lab):
    first, last = await lab.listening("pod/a"), await lab.listening("pod/a")
    await first.probe.close()
    lab.change("a\n")
    await soon(lambda: last.events == 2)
    assert first.events == 1

    await last.probe.close()
    await soon(lambda: not os.path.exists(f"/proc/{lab.pids()[0]}"))


async def test_another_environment_gets_another_stream(lab):
    await lab.listening("pod/a")
    lab.bench.env["CLUSTER"] = "other"
    await lab.listening("pod/a")
    assert len(lab.pids()) == 2


async def test_streams_are_limited_in_number_and_hold_up_no_poll(lab):
    count = max(MOST_STREAMS, COMMANDS_TOGETHER) + 1
    watches = [await lab.watch(f"kind{number}/a") for number in range(count)]
    await soon(lambda: all(each.events for each in watches[:MOST_STREAMS]))
    assert (len(lab.pids()), watches[MOST_STREAMS].events) == (MOST_STREAMS, 0)

    await watches[0].probe.close()
    await soon(lambda: watches[MOST_STREAMS].events)


async def test_a_line_without_end_is_not_kept_and_the_next_is_still_understood(lab):
    watched = await lab.listening("pod/a")
    lab.change("x" * 2_000_000 + "\npod/a\n")
    await soon(lambda: watched.events == 2)


async def test_a_stream_has_no_terminal_and_nothing_to_read(lab):
    script = "read answer || (: < /dev/tty) 2> /dev/null || echo listening >&2; exec sleep 600"
    lab.install(events=EVENTS | {"command": ["sh", "-c", script]})
    await lab.listening("pod/a")


@pytest.mark.parametrize("command", [["no-such-program"], ["sh", "-c", "echo refused >&2; exit 1"]])
async def test_a_stream_that_fails_sends_no_event_and_spoils_no_reading(lab, command, capfd):
    lab.install(events=EVENTS | {"command": command})
    watched = await lab.watch("pod/a")
    readings = [await watched.probe.read() for _ in range(5)]
    assert {reading.failure for reading in readings} == {None}
    assert (watched.events, capfd.readouterr().err) == (0, "")


def test_a_failing_stream_is_tried_less_and_less_often_and_a_healthy_one_at_once():
    pauses = [0.0]
    for _ in range(10):
        pauses.append(retry_pause(pauses[-1], was_healthy=False))
    assert pauses[1:] == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300]
    assert retry_pause(300, was_healthy=True) == 0


async def test_a_stream_runs_only_while_the_service_answers_the_polls(lab):
    watched = await lab.listening("pod/a")
    (lab.bench.folder / "reply").unlink()
    await watched.probe.read()
    await soon(lambda: not alive(lab.pids()[0]))

    lab.write("reply", "{}")
    await watched.probe.read()
    await soon(lambda: watched.events == 2)


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"events": {"command": ["follow", "{secret.token}"]}}, "anybody on the machine"),
        ({"events": EVENTS | {"narrow": [["-t", "{secret.token}"]]}}, "anybody on the machine"),
        ({"events": EVENTS | {"objects": "{secret.token}"}}, "anybody on the machine"),
        ({"events": EVENTS | {"listening": "("}}, "listening"),
        ({"events": {"objects": "pod"}}, "command"),
    ],
)
async def test_a_mistake_in_the_keys_makes_the_tool_unsupported(lab, keys, problem):
    lab.install(**keys)
    assert problem in load_catalog(lab.bench.home).find("lab.get").unsupported
