"""Where a world's Matter keys have been. No key is both in a snapshot and on a real network."""

from contextlib import suppress

from .errors import SnapshotError
from .esp32 import stored_flash
from .esp32.flash.partitions import BadTable
from .esp32.storage import MATTER, Storage, mount
from .house import Saved
from .matter.network.port import UDP

# A state folder stores these.
PRIVATE = "private"
COPIED = "copied"  # They came from a snapshot, or went into one.
REAL = "real"
PROVENANCES = (PRIVATE, COPIED, REAL)

_NODE_SECRETS = ("factory", "fabrics", "last_fabric", "undo")


def check_never_real(provenance: str, what: str) -> None:
    if provenance == REAL:
        raise SnapshotError(
            f"This hub cannot {what}: it has been on a real network, where devices may depend on"
            " its Matter keys. Use a hub, and a state folder, that never had a Matter interface."
        )


def evident_provenance(world: Saved) -> str:
    """Whether it holds anything from a real network, whatever its state folder says."""
    records: list[bytes] = []
    with suppress(BadTable):
        storage = Storage(mount(stored_flash.restore(world["flash"])), MATTER)
        records = [storage.get(name) or b"" for name in storage.names()]
    nodes = (device["node"] for device in world["devices"].values())
    fabrics = (fabric for node in nodes for fabric in node.get("fabrics", {}).values())
    is_real = any(UDP.encode() in each for each in records) or any(f["outside"] for f in fabrics)
    return REAL if is_real else PRIVATE


def drop_matter_keys(world: Saved) -> None:
    """The next start makes a new fabric, root and passcodes, and commissions the devices again."""
    flash = stored_flash.restore(world["flash"])
    with suppress(BadTable):
        nvs = mount(flash)
        for key in nvs.keys(MATTER):
            nvs.erase(MATTER, key)
    world["flash"] = flash.save()
    world.pop("factory", None)
    for device in world["devices"].values():
        for name in _NODE_SECRETS:
            device["node"].pop(name, None)
