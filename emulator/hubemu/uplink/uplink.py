"""The hub as its cloud sees it. Results are plain data, and times are as `Hub.now` gives them."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import UUID, uuid5

import msgspec

from ..core import Core
from ..errors import HomeError, HubError
from ..home.description import checked_name, room_id
from ..matter.controller.authority import HUB_NODE
from ..matter.setup_code import parse
from ..mcp_client import McpClient
from .errors import Conflict, NotFound
from .jobs import Jobs
from .roster import Plain, Roster, StoredDevice

if TYPE_CHECKING:
    from ..faults import Faults


class Uplink:
    """No method waits or moves time: a job goes on as the hub's clock does."""

    def __init__(self, core: Core, faults: "Faults", save: Callable[[], None]) -> None:
        self._core = core
        self._faults = faults
        self._save = save
        self._jobs = Jobs(core)
        with core.gate:
            self._began = time.time() - core.seconds(core.world.clock.now)

    def is_cut_off(self) -> bool:
        """Whether a request to the cloud fails. Each is a hit of the fault."""
        return self._faults.strike("cloud-offline", "failed a request")

    def about(self) -> Plain:
        with self._core.gate:
            world, identity = self._core.world, self._core.lan.identity
            running = world.esp32.running
            return {
                "tenantId": world.home.tenant,
                "propertyId": world.home.property,
                "hubId": str(uuid5(UUID(world.home.property), identity.name)),
                "name": identity.name,
                "mac": identity.mac.hex(":"),
                "firmware": None if running is None else running.image.title,
                "rehomed": any(each.name == "rehomed" for each in self._faults.active()),
                "now": self._core.seconds(world.clock.now),
                "began": self._began,
            }

    def contract(self, legacy: bool) -> Plain:
        with self._core.gate:
            esp32 = self._core.world.esp32
            esp32.require_power()
            image, support = esp32.image, esp32.board.settings["mcp"]
        contract = _exported(partial(image.contract, legacy or support != "current"))
        if support == "none":
            contract |= {"protocolVersions": [], "methods": [], "argumentFields": [], "tools": []}
        return contract

    def capabilities(self) -> list[Plain]:
        with self._core.gate:
            image = self._core.world.esp32.image
        return list(_exported(image.paths)["capabilities"])

    def rooms(self) -> list[Plain]:
        with self._visit() as roster:
            return [{"id": key, "name": name} for key, name in self._rooms(roster).items()]

    def devices(self) -> list[Plain]:
        """In short. `records` has the rest."""
        with self._visit() as roster:
            return [
                {"deviceId": each.device_id, "name": each.name, "protocol": each.protocol}
                for each in roster.devices
            ]

    def records(self, device_ids: Collection[str]) -> list[Plain]:
        """Of those that this home has."""
        wanted = set(device_ids)
        with self._visit() as roster:
            return [
                msgspec.to_builtins(each)
                | {"network": roster.network(each.address) if each.protocol == "matter" else None}
                for each in roster.devices
                if each.device_id in wanted
            ]

    def readings(self, device_ids: Collection[str]) -> dict[str, list[Plain]]:
        """`alyt.read`'s fields, for those devices of which the hub can tell now.

        The cloud does not come through the LAN API, so a hub without MCP answers too.
        """
        found: dict[str, list[Plain]] = {}
        with self._core.gate:
            esp32 = self._core.world.esp32
            if esp32.running is None:
                return found
            connection = esp32.new_connection()
            client = McpClient(partial(esp32.firmware.mcp_request, connection))
            for device_id in device_ids:
                with suppress(HubError, LookupError), esp32.board.heap.unmeasured():
                    found[device_id] = client.call("alyt.read", {"deviceId": device_id})["fields"]
            esp32.hang_up(connection)
        return found

    def matter_status(self, bootstrap: bool = False) -> Plain | None:
        """None while the hub is down. `bootstrap` makes its fabric, if it has none."""
        with self._core.gate:
            world = self._core.world
            if bootstrap:
                world.esp32.require_power()
                world.esp32.board.matter.make_fabric()
                self._jobs.has_news = True
            running = world.esp32.running
        if running is None:
            return None
        with self._visit() as roster:
            return {
                "revision": running.image.sha256,
                "fabricId": roster.fabric_id,
                "controllerNodeId": roster.fabric_id and f"{HUB_NODE:016x}",
                "threadAttached": self._core.world.house.mesh.router.attached,
                "busy": self._jobs.is_busy,
            }

    def profile(self, device_id: str) -> Plain:
        """An endpoint as it described itself in the hub's last interview."""
        with self._visit() as roster:
            device, esp32 = _matter_device(roster, device_id), self._core.world.esp32
            esp32.require_power()
            follower = esp32.board.matter.follower(device.address)
            told = follower.interview if follower is not None else b""
            for endpoint in msgspec.json.decode(told or b"[]"):
                if endpoint["id"] == device.endpoint:
                    place = {"fabricId": roster.fabric_id or "", "nodeId": device.address}
                    return place | {"endpoint": endpoint}
        raise Conflict("The hub has no interview of this device since it booted. Refresh its job.")

    def start_job(
        self, job_id: str, code: str, network: str, name: str, room: str | None = None
    ) -> Plain:
        """`room` is an ID. The code is not kept."""
        parse(code)
        record = {"name": checked_name("name", name)}
        with self._visit() as roster:
            if room is not None:
                rooms = self._rooms(roster)
                if room not in rooms and not self._jobs.has(job_id):
                    raise HomeError("This home has no room with that ID.")
                record |= {"roomId": room, "roomName": rooms.get(room, "")}
            setup = self._jobs.start(job_id, network, code, record)
            return self._jobs.setup_as_plain(setup, Roster(self._core.world))

    def jobs(self, job_id: str | None = None, device_id: str | None = None) -> list[Plain]:
        """Newest first: all, or the one with this ID, or the one that paired this endpoint."""
        with self._visit() as roster:
            setups = [self._jobs.setup(job_id, roster)] if job_id else self._jobs.setups(roster)
            if device_id is not None:
                node = _matter_device(roster, device_id).address
                setups = [each for each in setups if each.node == node and each.stored(roster)]
                if not setups:
                    raise NotFound("No job has paired this device.")
            return [self._jobs.setup_as_plain(each, roster) for each in reversed(setups)]

    def cancel_job(self, job_id: str) -> Plain:
        with self._visit() as roster:
            setup = self._jobs.setup(job_id, roster)
            self._jobs.cancel(setup, roster)
            return self._jobs.setup_as_plain(setup, roster)

    def refresh_job(self, job_id: str) -> Plain:
        with self._visit() as roster:
            setup = self._jobs.setup(job_id, roster)
            self._jobs.refresh(setup, roster)
            return self._jobs.setup_as_plain(setup, roster)

    def start_removal(self, removal_id: str, job_id: str) -> Plain:
        with self._visit() as roster:
            removal = self._jobs.remove(removal_id, self._jobs.setup(job_id, roster), roster)
            return self._jobs.removal_as_plain(removal, roster)

    def removal(self, removal_id: str) -> Plain:
        with self._visit() as roster:
            return self._jobs.removal_as_plain(self._jobs.removal(removal_id), roster)

    def latest_removal(self, job_id: str) -> Plain | None:
        with self._visit() as roster:
            removal = self._jobs.latest_removal(self._jobs.setup(job_id, roster))
            return None if removal is None else self._jobs.removal_as_plain(removal, roster)

    def _rooms(self, roster: Roster) -> dict[str, str]:
        """The owner's rooms, also those in which the hub has no device."""
        home = self._core.world.home
        own = (e for e in home.devices if (e.tenant, e.property) == (home.tenant, home.property))
        rooms = {room_id(room): room for room in {entry.room for entry in own} if room}
        return {e.room_id: e.room_name or "" for e in roster.devices if e.room_id} | rooms

    @contextmanager
    def _visit(self) -> Iterator[Roster]:
        with self._core.gate:
            self._jobs.look()
            yield Roster(self._core.world)
            has_news, self._jobs.has_news = self._jobs.has_news, False
        if has_news:
            # A real device now holds keys that only this state can match.
            self._save()


def _matter_device(roster: Roster, device_id: str) -> StoredDevice:
    for device in roster.devices:
        if device.device_id == device_id and device.protocol == "matter":
            return device
    raise NotFound("This home has no such Matter endpoint.")


def _exported(export: Callable[[], dict[str, Any]]) -> Plain:
    """It runs the user's own firmware."""
    try:
        return export()
    except Exception as error:
        raise HubError(f"The firmware cannot export its tables: {error!r}") from None
