"""What the hub makes of a Zigbee product, and what the product can do and its emulation cannot."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hubemu_firmware.zigbee_matching import describe

from ...zigbee import zcl
from ...zigbee.cluster_names import name_of
from ...zigbee.clusters import DOOR_LOCK, MULTISTATE_INPUT
from ...zigbee.interview import GREEN_POWER_ENDPOINT, STANDARD_PROFILES, modern_type
from .actuators import COVERING, FAN, FAN_SEQUENCE, LEVEL, ON_OFF, THERMOSTAT
from .anatomy import Anatomy
from .color import CAPABILITIES, COLOR
from .product import BASIC, Product
from .sensors import ZONE_TYPE, ZONES
from .values import is_standard

Seen = dict[str, list[str]]  # By capability, its keys.

_VENDORS = {0xEF00: "Tuya's 0xef00", 0xFCC0: "Aqara's 0xfcc0"}
_SENT_BY_REMOTES = {0x0005, ON_OFF, LEVEL, COVERING, COLOR, 0x0501}
_PARTLY = {
    LEVEL: "moving and stepping a level, and transitions",
    COLOR: "colour loops, moves and steps",
    COVERING: "tilt",
    DOOR_LOCK: "PINs, users and schedules",
    THERMOSTAT: "weekly schedules, and a second setpoint that differs from the first",
    MULTISTATE_INPUT: "values of a multistate input other than the five gestures",
}


def seen_by_hub(number: int, found: Anatomy, sleeps: bool) -> Seen:
    """What the stock firmware will find in its interview."""
    endpoint = found.endpoint
    if number == GREEN_POWER_ENDPOINT or endpoint.profile not in STANDARD_PROFILES:
        return {}
    answers: dict[int, dict[int, Any]] = {}
    for cluster, values in endpoint.servers.items():
        shown = found.clusters[cluster].attributes if cluster in found.clusters else ()
        answers[cluster] = dict.fromkeys([*shown, *filter(values.get, values)])
    if zcl.IAS_ZONE in answers:
        answers[zcl.IAS_ZONE][ZONE_TYPE] = found.seen(zcl.IAS_ZONE, ZONE_TYPE)
    for cluster, attribute in ((COLOR, CAPABILITIES), (FAN, FAN_SEQUENCE)):
        if found.may_have(cluster, attribute):
            answers[cluster][attribute] = found.seen(cluster, attribute)
    device_type = modern_type(endpoint.profile, endpoint.device_type)
    learned = describe(sleeps, {"id": number, "type": device_type, "clusters": answers})
    capabilities: Seen = learned["capabilities"]
    return capabilities


def gaps_of(product: Product, found: Mapping[int, Anatomy], seen: Mapping[int, Seen]) -> list[str]:
    lines = list(product.gaps)
    if not any(seen.values()):
        lines.append("The hub pairs and lists it, but finds no capability in its standard clusters")
    for number, each in found.items():
        if unseen := [name for name in each.quantities if name not in seen[number]]:
            lines.append(f"The hub does not recognise {', '.join(unseen)} on endpoint {number}")
    if not product.is_model:
        lines += _of_a_clone(list(found.values()))
    return lines


def _of_a_clone(found: list[Anatomy]) -> Iterator[str]:
    servers = sorted({cluster for each in found for cluster in each.endpoint.servers})
    clients = {cluster for each in found for cluster in each.endpoint.clients}
    modelled = {cluster for each in found for cluster in each.clusters}
    still = [each for each in servers if each not in modelled and each != BASIC]
    yield from _line(
        "Vendor clusters, which hold their values but send nothing and fail every command, so the"
        " hub sees no function that lies only there",
        (_VENDORS.get(each, name_of(each)) for each in still if not is_standard(each)),
    )
    yield from _line(
        "Clusters that only hold values, and fail every command",
        (name_of(each) for each in still if is_standard(each)),
    )
    yield from _line(
        "Commands that it sends, as a remote does when pressed",
        map(name_of, sorted(clients & _SENT_BY_REMOTES)),
    )
    yield from _line(
        "Alarms of a zone whose type has no capability, or is not in the download",
        (name_of(zcl.IAS_ZONE) for each in found if _has_idle_zone(each)),
    )
    if partly := [_PARTLY[each] for each in servers if each in modelled and each in _PARTLY]:
        yield f"In the clusters that behave: {'; '.join(partly)}"
    yield from _line(
        "Real values of these, which are not in the download and start at our defaults",
        (field for each in found for field in each.assumed),
    )


def _has_idle_zone(found: Anatomy) -> bool:
    return zcl.IAS_ZONE in found.clusters and found.seen(zcl.IAS_ZONE, ZONE_TYPE) not in ZONES


def _line(heading: str, names: Iterable[str]) -> Iterator[str]:
    if listed := ", ".join(dict.fromkeys(names)):
        yield f"{heading}: {listed}"
