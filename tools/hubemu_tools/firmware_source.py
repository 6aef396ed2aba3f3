"""The `IMAGE|DIR` argument of commands that put firmware on a hub."""

from pathlib import Path

from hubemu.firmware_image import AppImage, build, verify
from hubemu.firmware_image.format import about_file, read_file


def bootable_image(source: Path) -> AppImage:
    """Builds a folder. Raises `BadImage` for what this user's hub would not boot."""
    if source.is_dir():
        return verify(build(source))
    with about_file(source):
        return verify(read_file(source))
