"""Copies of the stock firmware with changes."""

import shutil

from hubemu.firmware_image.sources import STOCK_FOLDER


def edited_firmware(parent, *edits, name="edited"):
    """Each edit is (module, old text, new text). With no old text, the new is appended."""
    folder = shutil.copytree(STOCK_FOLDER, parent / name, ignore=shutil.ignore_patterns("__pyc*"))
    for module, old, new in edits:
        path = folder / f"{module}.py"
        source = path.read_text("utf-8") if path.exists() else ""
        assert old in source
        path.write_text(source.replace(old, new) if old else source + new, "utf-8")
    return folder
