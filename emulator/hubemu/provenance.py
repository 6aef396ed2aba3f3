"""Where a world's keys have been. No key is both in a snapshot and on a real network.

Matter's keys are in the hub's flash, and are labelled. Zigbee's are only ever in a radio: the model
keeps its own, and a blank board gets new ones from the operating system, which the hub neither
stores nor reads back.
"""

from collections.abc import Callable
from contextlib import suppress

from hubemu_firmware.board import LOG_WARNING

from .errors import SnapshotError
from .esp32 import stored_flash
from .esp32.chip import Esp32
from .esp32.flash.nvs import Nvs
from .esp32.flash.partitions import BadTable
from .esp32.storage import MATTER, ZIGBEE, Storage, mount
from .house import Saved
from .matter.controller.records import Records
from .matter.network.port import UDP
from .zigbee.addresses import real_addresses

# A state folder stores these.
PRIVATE = "private"
COPIED = "copied"  # They came from a snapshot, or went into one.
REAL = "real"
PROVENANCES = (PRIVATE, COPIED, REAL)

# In NVS beside the keys, so that it goes with them into a dump, and from there into another hub.
_LABEL = "provenance"
_NODE_SECRETS = ("factory", "fabrics", "last_fabric", "undo")


def check_never_real(provenance: str, what: str) -> None:
    if provenance == REAL:
        raise SnapshotError(
            f"This hub cannot {what}: it has been on a real network, where devices may depend on"
            " its Matter keys. Use a hub, and a state folder, that never had a Matter interface."
        )


def check_no_real_zigbee(nvs: Nvs | None, what: str) -> None:
    if nvs is not None and real_addresses(Storage(nvs, ZIGBEE)):
        raise SnapshotError(
            f"This hub cannot {what}: it has real Zigbee devices, which no snapshot can hold or"
            " replace. Use another state folder, or take them out with `hubctl zigbee remove`."
        )


def stored_nvs(world: Saved) -> Nvs | None:
    with suppress(BadTable):
        return mount(stored_flash.restore(world["flash"]))
    return None


def evident_provenance(world: Saved) -> str:
    """Whether it holds anything from a real network, whatever its state folder says."""
    records: list[bytes] = []
    if (nvs := stored_nvs(world)) is not None:
        storage = Storage(nvs, MATTER)
        records = [storage.get(name) or b"" for name in storage.names()]
    nodes = (device["node"] for device in world["devices"].values())
    fabrics = (fabric for node in nodes for fabric in node.get("fabrics", {}).values())
    is_real = any(UDP.encode() in each for each in records) or any(f["outside"] for f in fabrics)
    return REAL if is_real or REAL.encode() in records else PRIVATE


def label_keys(esp32: Esp32, provenance: str) -> None:
    """Before the flash can be read out. Keys that came with a label keep it."""
    with suppress(BadTable):
        storage = Storage(esp32.nvs or mount(esp32.flash), MATTER)
        if provenance != PRIVATE and Records(storage).has_fabric() and not storage.get(_LABEL):
            storage.put(_LABEL, provenance.encode())


def drop_flashed_test_keys(esp32: Esp32, nvs: Nvs) -> None:
    """At each boot on a real network."""
    if _is_labelled_copied(nvs):
        _erase_controller(nvs)
        text = "Dropped the Matter fabric: its keys are a test hub's, and this network is real"
        esp32.console.log(LOG_WARNING, "nvs", text)


def drop_stored_test_keys(world: Saved, provenance: str) -> None:
    """Before a stored hub starts on a real network."""
    if provenance == COPIED:
        drop_matter_keys(world)
    else:
        _erase_stored_controller(world, _is_labelled_copied)


def drop_matter_keys(world: Saved) -> None:
    """The next start makes a new fabric, root and passcodes, and commissions the devices again."""
    _erase_stored_controller(world, lambda nvs: True)
    world.pop("factory", None)
    for device in world["devices"].values():
        for name in _NODE_SECRETS:
            device["node"].pop(name, None)


def _erase_stored_controller(world: Saved, is_due: Callable[[Nvs], bool]) -> None:
    flash = stored_flash.restore(world["flash"])
    with suppress(BadTable):
        if is_due(nvs := mount(flash)):
            _erase_controller(nvs)
    world["flash"] = flash.save()


def _is_labelled_copied(nvs: Nvs) -> bool:
    return nvs.get(MATTER, _LABEL) == COPIED.encode()


def _erase_controller(nvs: Nvs) -> None:
    """The label goes last, in case the power fails."""
    for key in sorted(nvs.keys(MATTER), key=lambda key: key == _LABEL):
        nvs.erase(MATTER, key)
