"""`watchtui completion`. The script calls back into click, which answers from the commands themselves."""

import click

from watchtui._cli.printing.output import say


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script for a shell's Tab completion.

    \b
    Examples:
      eval "$(watchtui completion bash)"    # in ~/.bashrc
      eval "$(watchtui completion zsh)"     # in ~/.zshrc, after compinit
      watchtui completion fish > ~/.config/fish/completions/watchtui.fish
    """
    from click.shell_completion import get_completion_class

    completion = get_completion_class(shell)
    assert completion is not None
    say(completion(context.find_root().command, {}, "watchtui", "_WATCHTUI_COMPLETE").source())
