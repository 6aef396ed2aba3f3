import math
from pathlib import Path

import click

from hubemu.firmware_image import find_firmware
from hubemu.lan.ota_service import CONFIRM_SECONDS, MAX_CONFIRM_SECONDS

from .. import options
from ..firmware_source import bootable_image
from ..ota_client import Json, OtaClient, running
from ..output import report
from ..progress import progress_bar
from ..target import choose_target


@click.command()
@click.argument("source", metavar="[IMAGE|DIR]", required=False, type=click.Path(path_type=Path))
@click.option("--no-confirm", is_flag=True, help="Leave the new image pending.")
@click.option(
    "--confirm-within",
    type=click.IntRange(1, MAX_CONFIRM_SECONDS),
    metavar="SECONDS",
    help=f"Hub time until a pending image is rolled back. Default: {CONFIRM_SECONDS}.",
)
@click.option("--confirm", is_flag=True, help="Only confirm the pending image.")
@click.option("--rollback", is_flag=True, help="Only go back to the earlier image.")
@click.option("--status", is_flag=True, help="Only show which image runs.")
@options.hub_options
@options.json_option
def ota(
    source: Path | None,
    no_confirm: bool,
    confirm_within: int | None,
    confirm: bool,
    rollback: bool,
    status: bool,
    host: str | None,
    port: int | None,
    as_json: bool,
) -> None:
    """Update the emulated hub's firmware over the LAN API, and confirm it once it answers.

    A folder is built first. The default is the firmware in the current folder. An image that
    crashes, or is not confirmed, gives way to the one before it.
    """
    updates = bool(source or no_confirm or confirm_within)
    if updates + confirm + rollback + status > 1:
        raise click.UsageError("Give one of an update, --confirm, --rollback and --status.")
    with OtaClient(choose_target(host, port)) as hub:
        if status:
            result = hub.status()
        elif confirm:
            result = hub.confirm()
        elif rollback:
            result = hub.roll_back()
        else:
            image = bootable_image(source or find_firmware(None))
            with progress_bar("Uploading", image.size) as progress:
                result = hub.update(image.data, progress, confirm_within or CONFIRM_SECONDS)
            if not no_confirm:
                result = hub.confirm()
    report(result, as_json, *_in_words(result))


def _in_words(status: Json) -> list[str]:
    lines = [f"The hub runs {running(status)}."]
    if status["pending"]:
        seconds = math.ceil(status["confirmWithinMs"] / 1000)
        lines.append(f"It is pending: `hubctl ota --confirm` within {seconds} s keeps it.")
    return lines
