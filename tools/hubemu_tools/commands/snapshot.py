from base64 import b64decode, b64encode

import click

from hubemu import snapshot_file

from .. import options
from ..control.client import control
from ..output import report


@click.group()
def snapshot() -> None:
    """Save and restore the running hub and its house. `run --snapshot` starts from one."""


@snapshot.command()
@click.argument("file")
@options.control_options
def save(file: str, as_json: bool) -> None:
    """Let the hub come to rest, and write its snapshot to FILE."""
    data = b64decode(control("snapshot/save")["snapshot"])
    snapshot_file.write(file, data)
    report({"file": file, "bytes": len(data)}, as_json, f"Saved {file} ({len(data)} bytes)")


@snapshot.command()
@click.argument("file")
@options.control_options
def restore(file: str, as_json: bool) -> None:
    """Put hub and house back as they are in FILE. Faults end, and clients are dropped."""
    encoded = b64encode(snapshot_file.read(file)).decode()
    report(control("snapshot/restore", snapshot=encoded), as_json, f"Restored {file}")
