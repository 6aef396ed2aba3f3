import shutil
from pathlib import Path

import click

from hubemu import firmware_image
from hubemu.errors import HubError
from hubemu.firmware_image import BuildError
from hubemu.firmware_image.sources import STOCK_FOLDER

from .. import options
from ..output import note, report
from .image_info import describe

_DEFAULT_OUTPUT = "firmware.bin"


@click.command()
@click.argument("folder", metavar="[DIR]", required=False)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default=_DEFAULT_OUTPUT,
    show_default=True,
    help="Where the image goes.",
)
@click.option(
    "--init", is_flag=True, help="Build nothing: copy the stock firmware to DIR, to edit."
)
@options.state_option
@options.json_option
def build(folder: str | None, output: str, init: bool, as_json: bool) -> None:
    """Check the firmware in DIR, or in ./firmware, and make an image signed with your key.

    \b
    hubctl build --init          copy the stock firmware to ./firmware
    hubctl build -o hub.bin
    """
    if init:
        target = _copy_stock(Path(folder or "firmware").expanduser())
        report({"folder": str(target)}, as_json, f"Copied the stock firmware to {target}.")
        return
    try:
        data = firmware_image.build(folder)
    except BuildError as error:
        for problem in error.problems[:-1]:
            note(problem)
        raise HubError(error.problems[-1]) from None
    image = firmware_image.verify(data)
    try:
        Path(output).expanduser().write_bytes(data)
    except OSError as error:
        raise HubError(f"Cannot write {output}: {error.strerror}.") from None
    built = f"{image.project} {image.version}, firmware {image.sha256[:12]}, {image.size} bytes"
    report({"file": output} | describe(image), as_json, f"Built {output}: {built}.")


def _copy_stock(target: Path) -> Path:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise HubError(f"{target} is already there, and is not an empty folder.")
    target.mkdir(parents=True, exist_ok=True)
    for module in STOCK_FOLDER.glob("*.py"):
        shutil.copyfile(module, target / module.name)
    return target
