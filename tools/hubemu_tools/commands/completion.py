import click
from click.shell_completion import get_completion_class

from ..completion import VARIABLE


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete commands, options, faults and devices.

    \b
    bash:  echo 'eval "$(hubctl completion bash)"' >> ~/.bashrc
    zsh:   echo 'eval "$(hubctl completion zsh)"' >> ~/.zshrc    # after compinit
    fish:  hubctl completion fish > ~/.config/fish/completions/hubctl.fish
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(ctx.find_root().command, {}, "hubctl", VARIABLE).source())
