import click

from hubemu.firmware_image import Trust
from hubemu.firmware_image.signing import key_from_text, key_text

from .. import options
from ..output import report


@click.group(invoke_without_command=True)
@options.state_option
@options.json_option
@click.pass_context
def trust(ctx: click.Context, as_json: bool) -> None:
    """Choose whose images may run. By itself, print your public key, for a colleague to add.

    Firmware is Python that runs on this computer, with all your rights.
    """
    if ctx.invoked_subcommand is None:
        key = key_text(Trust().signing_key().public)
        report({"key": key}, as_json, key)


@trust.command()
@click.argument("key")
@click.argument("name", default="")
@options.json_option
def add(key: str, name: str, as_json: bool) -> None:
    """Let images signed with KEY run here. NAME is a reminder of whose it is."""
    Trust().add(key, name)
    key = key_text(key_from_text(key))
    report({"key": key, "name": name}, as_json, f"Images signed by {name or key} may now run here.")


@trust.command("list")
@options.json_option
def list_keys(as_json: bool) -> None:
    """Show your own key and your colleagues'."""
    keys = Trust()
    own, colleagues = key_text(keys.signing_key().public), keys.colleagues()
    listed = [{"key": key, "name": name} for key, name in colleagues.items()]
    lines = (f"{key}  {name}".rstrip() for key, name in colleagues.items())
    report({"key": own, "colleagues": listed}, as_json, f"{own}  (yours)", *lines)


@trust.command()
@click.argument("key_or_name")
@options.json_option
def remove(key_or_name: str, as_json: bool) -> None:
    """Stop trusting a colleague's key. An image that is running runs on until its next reset."""
    keys = Trust().remove(key_or_name)
    report({"removed": keys}, as_json, *(f"No longer trusted: {key}" for key in keys))
