"""What a hub on a board tells its user at the start: what it found, and what it cannot do."""

from collections.abc import Iterator

from ..ble import hci
from ..thread import spinel
from ..world import World
from ..zigbee import ezsp
from .link import RealRadio

_BRIDGE = "`hubctl cpc bridge`"


def notices(port: str, radio: RealRadio, world: World) -> list[str]:
    lines = [_link(port, radio), zigbee_lack(radio) or _network(world), *_surprises(radio, world)]
    if spinel.CPC_ENDPOINT in radio.offered:
        lines.append(
            "No Thread: endpoint 12 of a board is a raw radio, and the hub leaves it alone. Offer"
            f" it to a border router with {_BRIDGE}, and reach its devices with --matter-interface."
        )
    else:
        lines.append("No Thread: the image has no 802.15.4 radio (endpoint 12).")
    if hci.CPC_ENDPOINT not in radio.offered:
        lines.append("No Bluetooth: the image has no HCI (endpoint 14).")
    if away := sum(not world.is_in_reach(entry) for entry in world.home.devices):
        lines.append(
            f"A real radio cannot reach {away} of the home's emulated devices. They are kept, and"
            " hidden until a run without --radio."
        )
    return lines


def _link(port: str, radio: RealRadio) -> str:
    info = radio.primary.info
    assert info is not None
    secrecy = "encrypted" if info.security else "not encrypted"
    return f"The radio on {port} speaks CPC protocol {info.protocol}, {secrecy}."


def zigbee_lack(radio: RealRadio) -> str | None:
    if ezsp.CPC_ENDPOINT in radio.unusable:
        return f"No Zigbee: {radio.unusable[ezsp.CPC_ENDPOINT]}."
    if ezsp.CPC_ENDPOINT not in radio.offered:
        return (
            "No Zigbee: the image has no EZSP (endpoint 5). Flash a Zigbee NCP image with CPC, or"
            f" give its raw radio to a Zigbee daemon with {_BRIDGE}."
        )
    return None


def _network(world: World) -> str:
    host = world.esp32.board.zigbee.ezsp
    if (network := host.network) is None:
        return "The Zigbee network is still starting."
    where = f"channel {network.channel}, PAN {network.pan:#06x}, EZSP {host.codec.version}"
    if network.is_new:
        return f"The radio was blank, so the hub formed a Zigbee network: {where}."
    return f"Adopted the radio's Zigbee network: {where}. Its devices are learnt as they speak."


def _surprises(radio: RealRadio, world: World) -> Iterator[str]:
    host = world.esp32.board.zigbee
    if (network := host.ezsp.network) is None:
        return
    if radio.new_channel not in (None, network.channel):
        yield f"Channel {radio.new_channel} is not used: a network that exists stays where it is."
    if away := len(host.addresses.elsewhere()):
        yield (
            f"This board's network is not that of {away} of the hub's real Zigbee devices. They"
            " are kept, and work again with their own board."
        )
