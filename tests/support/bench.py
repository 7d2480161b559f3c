"""Connectors driven in this process, on a clock that jumps from poll to poll."""

import json
import os
from dataclasses import dataclass, replace
from shlex import quote
from textwrap import dedent

import yaml

from watchtui._control.admission import Request, admit, load_definition
from watchtui._control.calls import call_tool
from watchtui._control.probe import Probe
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._core.verdicts.lifecycle import Poll, begin, step
from watchtui._home.config import load_config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets

# Only the shell's own commands: the real programs of these names must be out of reach.
_FAKE = """#!/bin/sh
read n < "$0.next"
[ -e "$0.$((n + 1))" ] && echo $((n + 1)) > "$0.next"
printf '%s\\n' "$@" > "$0.argv"
. "$0.$n"
"""


@dataclass(frozen=True)
class Exit:
    """A fake program's failure."""

    stderr: str
    code: int = 1


class Bench:
    def __init__(self, home, folder):
        self.folder = folder
        self.home = Home(str(home), str(home))
        self.programs = folder / "bin"
        self.programs.mkdir()
        self.env = {"PATH": str(self.programs)}

    @property
    def config(self):
        return load_config(self.home)

    @property
    def environment(self):
        return Environment(str(self.folder), self.env)

    def configure(self, **keys):
        with open(self.home.config_file, "w") as file:
            yaml.safe_dump(keys, file)

    def install(self, content, name="lab.yaml"):
        path = os.path.join(self.home.connectors, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w") as file:
            file.write(dedent(content) if isinstance(content, str) else yaml.safe_dump(content))
        return path

    def fake(self, name, *replies):
        """Put a program on the PATH that gives each reply in turn, and then the last one again."""
        for old in self.programs.glob(f"{name}.*"):
            old.unlink()
        for number, reply in enumerate(replies):
            if isinstance(reply, Exit):
                script = f"printf %s {quote(reply.stderr)} >&2; exit {reply.code}"
            else:
                script = f"printf %s {quote(reply if isinstance(reply, str) else json.dumps(reply))}"
            (self.programs / f"{name}.{number}").write_text(script)
        (self.programs / f"{name}.next").write_text("0\n")
        (self.programs / name).write_text(_FAKE)
        (self.programs / name).chmod(0o755)

    def argv(self, name):
        return (self.programs / f"{name}.argv").read_text().splitlines()

    def admit(self, keys, **options):
        return admit([Request(keys)], self.home, self.config, self.environment, origin="test", **options)

    async def run(self, keys, polls=8, **added):
        """The watch after its verdict, or after this many polls. It is defined anew from what would be stored.

        It is judged as under `wait`, unless `added` says otherwise: those are fields of its AddContext.
        """
        batch = self.admit(keys)
        [admitted] = batch.watches
        add_context = replace(admitted.add_context, **{"stored": False, **added})
        definition = load_definition(admitted.keys, add_context, TypedSecrets(batch.environment.hidden))
        return await self.follow(definition, batch.environment, polls)

    async def follow(self, definition, environment, polls=8):
        probe = Probe(definition, None, Secrets(environment, lambda: self.config), self.home, lambda: self.config)
        now = 1000.0
        watch = replace(begin(definition, now, probe.mask), deadline=None)
        try:
            while watch.active and watch.polls < polls:
                watch = step(definition, watch, Poll(now, await probe.read()), now, probe.mask)
                now += definition.every
        finally:
            await probe.close()
        return watch

    async def watch(self, tool, polls=8, /, **args):
        return await self.run({"tool": tool, "args": args, "timeout": "1d"}, polls)

    async def call(self, tool, /, **args):
        return await call_tool(tool, args, self.home, self.config, self.environment, origin="test")


def outcome(watch):
    """The state of an active or done watch, and the reason for any other ending."""
    return str(watch.reason or watch.state)
