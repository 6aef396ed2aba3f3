from typing import Any

import click

from hubemu.firmware_image import AppImage, BadImage, parse, verify
from hubemu.firmware_image.format import about_file, read_file
from hubemu.firmware_image.signing import key_text

from .. import options
from ..output import report


@click.command("image-info")
@click.argument("path", metavar="FILE")
@options.state_option
@options.json_option
def image_info(path: str, as_json: bool) -> None:
    """Describe an image, and say whether it would boot for you. Nothing in it is run.

    It fails only if the file is damaged or is not one of our images.
    """
    with about_file(path):
        image = parse(read_file(path))
    refusal = None
    try:
        verify(image.data)
    except BadImage as error:
        refusal = str(error)
    info = describe(image) | {"boots": refusal is None, "refusal": refusal}
    rows = {
        "Image size": f"{image.size} bytes",
        "Chip": "ESP32-S3",
        "Checksum": "valid",
        "Validation hash": "valid",
        "Project name": image.project,
        "App version": image.version,
        "Board version": image.board_version,
        "Source SHA-256": image.sha256,
        "Modules": len(image.modules),
        "Signer": info["signer"] or "none",
        "Boots here": "yes" if refusal is None else f"no. {refusal}",
    }
    report(info, as_json, *(f"{name + ':':17}{value}" for name, value in rows.items()))


def describe(image: AppImage) -> dict[str, Any]:
    return {
        "project": image.project,
        "version": image.version,
        "boardVersion": image.board_version,
        "sourceSha256": image.sha256,
        "size": image.size,
        "modules": sorted(image.modules),
        "signer": image.signer and key_text(image.signer),
    }
