"""What is no reason to refuse a watch, but that whoever walks away from it should know."""

import re

from watchtui._control.admission import Batch
from watchtui._core.definition import Definition
from watchtui._core.specs import CommandSpec, ToolSpec

_USES_SSH = re.compile(r"\b(ssh|scp|sftp|rsync|git)\b")


def cautions(batch: Batch) -> list[str]:
    env = batch.surroundings.env
    forwarded = "SSH_CONNECTION" in env and "SSH_AGENT_PID" not in env and env.get("SSH_AUTH_SOCK")
    if forwarded and any(_may_use_agent(each.definition) for each in batch.watches):
        return [
            "your ssh agent seems to be forwarded, so it will go when you log out and this watch may then be refused "
            "its login; use a key or an agent on this machine"
        ]
    return []


def _may_use_agent(definition: Definition) -> bool:
    target = definition.target
    if isinstance(target, ToolSpec) and definition.facts is None:  # an ssh dialogue
        return True
    commands = [action.get("run", ()) for action in (definition.on_done, definition.on_fail) if action]
    if isinstance(target, CommandSpec):
        commands.append("ssh" if target.ssh else target.run)
    return any(_USES_SSH.search(run if isinstance(run, str) else " ".join(run)) for run in commands)
