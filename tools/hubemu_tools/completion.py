"""Tab completion: the shells' scripts, and what each kind of parameter offers."""

import os
import re
import socket
from typing import Any

import click
from click.shell_completion import BashComplete, CompletionItem, FishComplete, add_completion_class

from hubemu.errors import HubError

from .output import printable

VARIABLE = "_HUBCTL_COMPLETE"

_PATIENCE_SECONDS = 2
_PATH_WORDS = {"FILE", "DIR", "PATH", "HOME", "IMAGE", "PORT"}


@add_completion_class
class _Bash(BashComplete):
    """click's script would let the shell read a device's name as words, patterns and commands."""

    source_template = """\
%(complete_func)s() {
    local IFS=$'\\n' type value
    COMPREPLY=()
    while IFS=, read -r type value; do
        case $type in
            dir) compopt -o dirnames ;;
            file) compopt -o default ;;
            plain) COMPREPLY+=("$value") ;;
        esac
    done < <(COMP_WORDS="${COMP_WORDS[*]}" COMP_CWORD=$COMP_CWORD \\
        %(complete_var)s=bash_complete "${1/#\\~\\//$HOME/}")
}
complete -F %(complete_func)s %(prog_name)s
"""

    def source(self) -> str:
        """Without click's warning, which is about an option that this script does not use."""
        return self.source_template % self.source_vars()

    def get_completion_args(self) -> tuple[list[str], str]:
        words, incomplete = super().get_completion_args()
        return [word for word in words if word != "="], incomplete  # bash splits --state=DIR.

    def format_completion(self, item: CompletionItem) -> str:
        """bash inserts the value as it is, after any quote that the word was begun with."""
        typed = os.environ["COMP_WORDS"].split("\n")[int(os.environ["COMP_CWORD"]) :]
        if typed and typed[0].startswith("'"):
            quoted = item.value.replace("'", "'\\''")
        elif typed and typed[0].startswith('"'):
            quoted = re.sub(r'[\\"$`]', r"\\\g<0>", item.value).replace("!", '"\\!"')
        else:
            quoted = re.sub(r"[^\w./-]", r"\\\g<0>", item.value)
        return f"{item.type},{quoted}"


@add_completion_class
class _Fish(FishComplete):
    """click's script cuts names and summaries at their first comma."""

    source_template = """\
function %(complete_func)s
    set -l typed (commandline -ct)
    env %(complete_var)s=fish_complete COMP_WORDS=(commandline -cp) COMP_CWORD="$typed" \\
        %(prog_name)s | while read -l -d , type value
        switch $type
            case dir
                __fish_complete_directories $value
            case file
                __fish_complete_path $value
            case plain
                printf '%%s\\n' $value
        end
    end
end
complete --no-files --command %(prog_name)s --arguments '(%(complete_func)s)'
"""

    def format_completion(self, item: CompletionItem) -> str:
        return f"{item.type},{item.value}" + (f"\t{item.help}" if item.help else "")


class _Device(click.types.StringParamType):
    """Asks the control API, since a call on the LAN API could use up a staged fault."""

    name = "device"

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        from .control.client import control

        if ctx.params.get("host") or ctx.params.get("port"):
            return []
        socket.setdefaulttimeout(_PATIENCE_SECONDS)
        try:
            with ctx.scope(cleanup=False):
                names = [each["name"] for each in control("world/devices")["devices"]]
        except HubError:
            return []
        return [
            CompletionItem(name)
            for name in names
            if name.casefold().startswith(incomplete.casefold()) and printable(name) == name
        ]


def equip(command: Any) -> None:
    """Only while completing. A parameter's name in --help says whether it is a device or a path."""
    for param in command.params:
        shown = set(re.findall(r"[A-Z]+", param.metavar or param.name.upper()))
        if type(param.type) is click.types.StringParamType:
            if "DEVICE" in shown:
                param.type = _Device()
            elif shown & _PATH_WORDS and "tcp" not in (param.metavar or ""):
                param.type = click.Path(file_okay=shown != {"DIR"})
    for subcommand in getattr(command, "commands", {}).values():
        equip(subcommand)
