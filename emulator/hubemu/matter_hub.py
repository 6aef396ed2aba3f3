"""`hub.matter` and `hub.thread`: what an owner's app does with the hub's Matter controller."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from .core import Core
from .errors import HubError
from .house import room_record
from .matter.errors import MatterError
from .matter.root_ids import MAX_WINDOW_SECONDS, MIN_WINDOW_SECONDS
from .spelling import choose, folded, shown
from .world import SETTLE_PATIENCE

if TYPE_CHECKING:
    from hubemu_firmware.board import Firmware

    from .device import Device


class Invitation(NamedTuple):
    """Lets one other controller add the device, within `seconds`."""

    code: str
    qr: str
    seconds: int

    def __repr__(self) -> str:
        return f"<Invitation for {self.seconds} s>"


class HubMatter:
    """Each method waits for the outcome, and raises `MatterError` if it is a failure.

    A `device` is a `Device`, or the name or ID of anything that `alyt.enumerate` lists.
    """

    def __init__(self, core: Core, save: Callable[[], None]) -> None:
        self._core = core
        self._save = save

    @property
    def root(self) -> str:
        """The attestation root of this hub's emulated devices, in PEM, for others to trust."""
        from ssl import DER_cert_to_PEM_cert

        with self._core.gate:
            return DER_cert_to_PEM_cert(self._core.world.house.factory.credentials().paa)

    def pair(
        self, code: str, name: str | None = None, room: str | None = None
    ) -> list[dict[str, Any]]:
        """Commission the device with this manual or QR code. Gives its endpoints, as listed."""
        from .home.description import checked_name, room_in
        from .matter.setup_code import parse

        parse(code)
        record = {} if name is None else {"name": checked_name("name", name)}
        if room is not None:
            record |= room_record(room_in(self._core.world.home, room))
        with self._core.gate:
            if not self._core.world.house.network.is_anyone_commissionable():
                self._require_network("Pairing an outside device")
        return list(self._run(lambda firmware: firmware.matter_pair(code, record))["devices"])

    def share(self, device: "Device | str", seconds: int = MIN_WINDOW_SECONDS) -> Invitation:
        """Open the device to another controller, with a passcode made for this window alone."""
        if type(seconds) is not int or not MIN_WINDOW_SECONDS <= seconds <= MAX_WINDOW_SECONDS:
            raise HubError(
                f"A window lasts {MIN_WINDOW_SECONDS} to {MAX_WINDOW_SECONDS} whole seconds,"
                f" not {shown(seconds)}."
            )
        device_id = paired_id(self._core, device)
        self._require_network("Sharing a device")
        result = self._run(lambda firmware: firmware.matter_share(device_id, seconds))
        return Invitation(result["code"], result["qr"], seconds)

    def remove(self, device: "Device | str", force: bool = False) -> list[dict[str, Any]]:
        """Take the device's node off the fabric, and give the endpoints that went with it.

        With `force` the hub forgets a node that does not answer.
        """
        device_id = paired_id(self._core, device)
        return list(self._run(lambda firmware: firmware.matter_remove(device_id, force))["devices"])

    def _require_network(self, what: str) -> None:
        if self._core.world.house.network.outside is None:
            raise HubError(
                f"{what} needs a real network. Start the hub with --matter-interface NAME, or"
                " matter_interface= in Python."
            )

    def _run(self, start: Callable[["Firmware"], int]) -> dict[str, Any]:
        self._core.refuse_if_inside()
        result: dict[str, Any] | None = None

        def is_done() -> bool:
            nonlocal result
            esp32 = self._core.world.esp32
            if esp32.firmware is not firmware or not esp32.powered:
                result = {"error": "The hub restarted meanwhile."}
            result = result or firmware.matter_job(job)
            return result is not None

        with self._core.gate:
            self._core.world.esp32.require_power()
            firmware = self._core.world.esp32.firmware
            job = start(firmware)
        try:
            self._core.wait_until(is_done, SETTLE_PATIENCE)
        finally:
            # A real device now holds keys that only this state can match.
            self._save()
        if result is None or "error" in result:
            raise MatterError("The hub gave no answer." if result is None else result["error"])
        return result


class HubThread:
    """The Thread network. Without it, Thread devices are out of reach and all else goes on."""

    def __init__(self, core: Core) -> None:
        self._core = core

    @property
    def attached(self) -> bool:
        with self._core.gate:
            return self._core.world.house.mesh.router.attached

    def detach(self) -> None:
        with self._core.gate:
            self._core.world.house.mesh.set_present(False)

    def attach(self) -> None:
        with self._core.gate:
            self._core.world.house.mesh.set_present(True)


def paired_id(core: Core, device: "Device | str") -> str:
    wanted = device if isinstance(device, str) else device.id
    with core.gate:
        names = core.world.esp32.firmware.installed()
    if wanted.lower() in names:
        return wanted.lower()
    if not isinstance(device, str):
        raise HubError(f"{device.name!r} is not paired with the hub.")
    name = folded(choose("device", wanted, list(names.values())))
    matches = [device_id for device_id, each in names.items() if folded(each) == name]
    if len(matches) > 1:
        raise HubError(f"Several devices are called {wanted!r}. Give one: {', '.join(matches)}.")
    return matches[0]
