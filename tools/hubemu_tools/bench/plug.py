"""The demo home's Wi-Fi plug, which our side of every Matter row uses."""

from functools import cache

from hubemu import Hub
from hubemu.mcp_client import Result
from hubemu_firmware.tlv import Members, decode, encode

from .errors import BenchFailed

NAME = "Coffee maker"

_ENDPOINT, _ON_OFF, _POWER = 1, 6, 0
_POWER_REPORTS = {
    power: [{"cluster": _ON_OFF, "element": _POWER, "tlv": encode(power).hex()}]
    for power in (False, True)
}
_REPORT_BYTES = 1024
_DATA_VERSION = 0x9E3779B9  # Devices start from a random one, so nearly all take four bytes.
_REVISION_TAG, _REVISION = 255, 12


def read_power(hub: Hub, device_id: str) -> bool | None:
    """None for any reply but the one attribute."""
    reports = _read(hub, device_id, cluster=_ON_OFF, element=_POWER)
    return next((power for power, right in _POWER_REPORTS.items() if reports == right), None)


@cache
def kilobyte_report() -> bytes:
    """A ReportData message with as many of the plug's attributes as fit."""
    with Hub() as hub:
        reports = _read(hub, hub.device(NAME).id)
    blocks, fitting = [], b""
    for report in reports:
        path = Members([(2, _ENDPOINT), (3, report["cluster"]), (4, report["element"])])
        blocks.append({1: {0: _DATA_VERSION, 1: path, 2: decode(bytes.fromhex(report["tlv"]))}})
        message = encode({1: blocks, _REVISION_TAG: _REVISION})
        if len(message) > _REPORT_BYTES:
            return fitting
        fitting = message
    raise BenchFailed(f"The plug did not report {_REPORT_BYTES} bytes.")


class Plug:
    """The plug and the hub in this process, with the methods of `Ends`."""

    name = "The emulated hub"

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._plug = hub.device(NAME)
        self._id = self._plug.id
        self._code = str(self._plug.setup_code)

    def switch(self, power: bool) -> None:
        self._plug.set("switch", power=power)
        self._hub.settle()

    def read(self, count: int) -> list[bool | None]:
        return [read_power(self._hub, self._id) for _ in range(count)]

    def remove(self) -> None:
        self._hub.matter.remove(self._id)
        self._hub.settle()

    def commission(self) -> None:
        (listed,) = self._hub.matter.pair(self._code)
        self._hub.settle()
        self._id = listed["deviceId"]

    def check_subscription(self) -> None:
        for power in (False, True):
            self.switch(power)
            fields = self._hub.call("alyt.read", deviceId=self._id)["fields"]
            seen = [(each["capability"], each.get("value"), each["freshness"]) for each in fields]
            if ("switch", power, "known") not in seen:
                raise BenchFailed("The hub does not follow the plug that it commissioned.")


def _read(hub: Hub, device_id: str, **path: int) -> list[Result]:
    handle = hub.call("alyt.matter", operation="read", deviceId=device_id, **path)
    slot, generation = handle["slot"], handle["generation"]
    hub.settle()
    reports: list[Result] = []
    while True:
        page = hub.call("alyt.matter", operation="collect", slot=slot, generation=generation)
        if page["state"] != "done":
            raise BenchFailed(f"A read of the plug is {page['state']}. {page.get('message', '')}")
        reports += page["reports"]
        if "nextOffset" not in page:
            return reports
