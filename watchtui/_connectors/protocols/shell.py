"""Running a shell tool's command."""

from dataclasses import replace

from watchtui._connectors.inputs import Inputs
from watchtui._connectors.manifest.model import Command
from watchtui._core.errors import Refusal
from watchtui._core.reading import Reading
from watchtui._core.text.templates import render, render_argv, tokens
from watchtui._targets.command import read_command
from watchtui._targets.target import Context


async def run_command(command: Command, inputs: Inputs, context: Context) -> Reading:
    template: list[str] = []
    for element in command.argv:
        if isinstance(element, str):
            template.append(element)
        elif not inputs.leaves_empty(element):
            template += element
    if exposed := inputs.with_secrets.intersection(tokens(template)):
        raise Refusal(f"{{{min(exposed)}}} holds a secret, which would show in the command line; pass it under env")
    env = {name: render(value, inputs.text) for name, value in command.env.items() if not inputs.leaves_empty(value)}
    context = replace(context, env={**context.env, **env})
    return await read_command(render_argv(template, inputs.text), command.ok_codes, context)
