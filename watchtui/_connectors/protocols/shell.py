"""Running a shell tool's command."""

from collections.abc import Iterable
from dataclasses import replace

from watchtui._connectors.inputs import Inputs
from watchtui._connectors.manifest.model import Command
from watchtui._core.errors import Refusal
from watchtui._core.reading import Reading
from watchtui._core.text.templates import render, render_argv, tokens
from watchtui._targets.command import read_command
from watchtui._targets.target import Context


async def run_command(command: Command, inputs: Inputs, context: Context) -> Reading:
    context = replace(context, env={**context.env, **env_of(command, inputs)})
    return await read_command(argv_of(command.argv, inputs), command.ok_codes, context)


def argv_of(elements: Iterable[str | tuple[str, ...]], inputs: Inputs) -> tuple[str, ...]:
    template: list[str] = []
    for element in elements:
        if isinstance(element, str):
            template.append(element)
        elif not inputs.leaves_empty(element):
            template += element
    refuse_secrets(template, inputs)
    return tuple(render_argv(template, inputs.text)) if template else ()


def env_of(command: Command, inputs: Inputs) -> dict[str, str]:
    return {name: render(value, inputs.text) for name, value in command.env.items() if not inputs.leaves_empty(value)}


def refuse_secrets(template: list[str], inputs: Inputs) -> None:
    if exposed := inputs.with_secrets.intersection(tokens(template)):
        raise Refusal(f"{{{min(exposed)}}} holds a secret, which would show in the command line; pass it under env")
