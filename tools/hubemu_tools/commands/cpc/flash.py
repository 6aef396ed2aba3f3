import sys

import click

from hubemu.errors import HubError
from hubemu.gecko import gbl, menu
from hubemu.real_radio.search import Found, find_radio, opened

from ... import options
from ...cpc.options import baud_option, flow_option, port_argument
from ...cpc.uploader import Uploader
from ...output import printable, report
from ...progress import progress_bar


@click.command()
@port_argument
@click.argument("file")
@baud_option
@flow_option
@click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")
@options.json_option
def flash(
    port: str, file: str, baud: int | None, rtscts: bool | None, yes: bool, as_json: bool
) -> None:
    """Upload the GBL image in FILE to the radio on PORT, and run it.

    The radio runs an image with CPC, or waits in its bootloader. Nothing here can tell whether
    FILE was built for this board: one that was not may leave it out of reach of its serial port.
    """
    data, image = _checked_file(file)
    if not (yes or sys.stdin.isatty()):
        raise click.UsageError("There is no terminal to confirm on. Give --yes.")
    found = find_radio(port, baud, rtscts)
    if found.kind not in ("cpc", "bootloader"):
        raise HubError(
            f"The radio on {port} speaks no CPC, so this cannot start its bootloader. Start that"
            " with the board's button, or use universal-silabs-flasher."
        )
    if not yes:
        click.confirm(printable(_question(port, found, image)), abort=True, err=True)
    with opened(port) as line:
        uploader = Uploader(port, line)
        uploader.enter(found)
        with progress_bar("Uploading", len(data)) as on_progress:
            uploader.upload(data, on_progress)
        uploader.run(has_application=image.has_application or image.is_encrypted)
    result = {"serial": port, "bytes": len(data), "app_version": image.app_version}
    report(result, as_json, f"Flashed {_contents(image)}, {len(data)} bytes, to {port}.")


def _checked_file(file: str) -> tuple[bytes, gbl.Reader]:
    try:
        with open(file, "rb") as stream:
            data = stream.read(gbl.MAX_FILE_BYTES)
        image = gbl.read(data)
    except OSError as error:
        raise HubError(f"Cannot read {file}: {error.strerror}.") from None
    except gbl.BadGbl as error:
        raise HubError(
            f"{file} is no usable GBL file: {error}. The radio was not touched."
        ) from None
    if not image.has_payload:
        raise HubError(f"{file} holds no firmware. The radio was not touched.")
    return data[: image.size], image


def _contents(image: gbl.Reader) -> str:
    parts = []
    if image.bootloader_version is not None:
        parts.append(f"bootloader {menu.version_text(image.bootloader_version)}")
    if image.has_application:
        parts.append(f"application {image.app_version or 'of no stated version'}")
    return " and ".join(parts) or ("an encrypted image" if image.is_encrypted else "an update")


def _question(port: str, found: Found, image: gbl.Reader) -> str:
    present = "waits in its bootloader"
    if found.kind == "cpc":
        details = found.details
        present = f"runs application {details['app_version']} (CPC {details['cpc_version']})"
    return (
        f"The radio on {port} {present}. This erases its application, and writes"
        f" {_contents(image)}. Is the file built for this board?"
    )
