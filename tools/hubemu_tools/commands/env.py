import shlex

import click

from hubemu.identity import KEY_VARIABLE
from hubemu.state_folder import StateFolder

from .. import options
from ..output import note, print_json, say
from ..target import key_in


@click.command()
@options.state_option
@options.json_option
def env(as_json: bool) -> None:
    """Print shell exports for the running hub's address, key, control API and cloud.

    Use it as: eval "$(hubctl env)". No other command shows the key or these tokens.
    """
    folder = StateFolder(options.state_path())
    address = folder.running_at()
    variables = {"HUBEMU_HOST": address.host, "HUBEMU_PORT": str(address.port)}
    if key := key_in(folder, address.key_is_stored):
        variables[KEY_VARIABLE] = key
    else:
        note(f"This run's key is not stored. It is the {KEY_VARIABLE} that `hubctl run` was given.")
    if access := folder.control_access():
        variables |= {"HUBEMU_CONTROL_URL": access.url, "HUBEMU_CONTROL_TOKEN": access.token}
    if cloud := folder.cloud_access():
        from ..cloud.access import variables_of
        from ..control.client import control

        variables |= variables_of(cloud, control("cloud/home"))
    if as_json:
        print_json(variables)
    else:
        say(*(f"export {name}={shlex.quote(value)}" for name, value in variables.items()))
