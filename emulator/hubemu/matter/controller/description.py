"""What a node says it is made of. Whatever is missing or ill-typed is left out, or is None."""

from collections.abc import Iterable, Mapping
from typing import Any

from hubemu_firmware.tlv import decode

from ..errors import MatterError
from ..im.client import Path, Report
from ..root_ids import BASIC_INFORMATION

MAX_ENDPOINTS = 1024

DESCRIPTOR, BRIDGED_INFORMATION = 0x1D, 0x39
_DEVICE_TYPES, _SERVERS, _CLIENTS, _PARTS = range(4)
_LABEL = 5
_ABOUT = {"vendor": 1, "product": 3, "label": _LABEL}
_BRIDGED = {"label": _LABEL, "uniqueId": 0x12}
_LISTS = {"generated": 0xFFF8, "accepted": 0xFFF9, "events": 0xFFFA, "attributes": 0xFFFB}
_NUMBERS = {"features": 0xFFFC, "revision": 0xFFFD}

# A change in one of these makes a description out of date.
PARTS_LIST = (DESCRIPTOR, _PARTS)
LANDMARKS = (PARTS_LIST, (BRIDGED_INFORMATION, _LABEL))

DISCOVERY: tuple[Path, ...] = (
    *((None, DESCRIPTOR, each) for each in (_DEVICE_TYPES, _SERVERS, _CLIENTS, _PARTS)),
    *((0, BASIC_INFORMATION, each) for each in _ABOUT.values()),
    *((None, BRIDGED_INFORMATION, each) for each in _BRIDGED.values()),
    *((None, None, each) for each in (*_LISTS.values(), *_NUMBERS.values())),
)

Plain = dict[str, Any]
_Clusters = dict[int, dict[int, Any]]


def describe(reports: Iterable[Report]) -> tuple[Plain, list[Plain]]:
    """The `about` and `endpoints` of `matter_described`, from the answers to `DISCOVERY`."""
    told: dict[int, _Clusters] = {}
    for report in reports:
        if report.tlv is not None:
            clusters = told.setdefault(report.endpoint, {})
            clusters.setdefault(report.cluster, {})[report.element] = decode(report.tlv)
    if not told:
        # To pass this on would say that all its endpoints have gone.
        raise MatterError("The device does not describe itself.")
    endpoints = [_endpoint(number, told[number]) for number in sorted(told)[:MAX_ENDPOINTS]]
    parents = parents_of({endpoint["id"]: endpoint["parts"] for endpoint in endpoints})
    for endpoint in endpoints:
        endpoint["parent"] = parents.get(endpoint["id"])
    return _texts(told.get(0, {}).get(BASIC_INFORMATION, {}), _ABOUT), endpoints


def _endpoint(number: int, clusters: _Clusters) -> Plain:
    descriptor = clusters.get(DESCRIPTOR, {})
    servers = _numbers(descriptor.get(_SERVERS))
    return {
        "id": number,
        "types": _device_types(descriptor.get(_DEVICE_TYPES)),
        "clients": _numbers(descriptor.get(_CLIENTS)) or [],
        "parts": _numbers(descriptor.get(_PARTS)) or [],
        "clusters": {each: _cluster(clusters.get(each, {})) for each in servers or clusters},
        **_texts(clusters.get(BRIDGED_INFORMATION, {}), _BRIDGED),
    }


def _cluster(values: Mapping[int, Any]) -> Plain:
    lists = {name: _numbers(values.get(each)) for name, each in _LISTS.items()}
    return lists | {name: _number(values.get(each)) for name, each in _NUMBERS.items()}


def _device_types(entries: object) -> list[list[int]]:
    """A revision that is not told is 0."""
    structures = [each for each in entries if type(each) is dict] if type(entries) is list else []
    known = (each for each in structures if _number(each.get(0)) is not None)
    return [[each[0], _number(each.get(1)) or 0] for each in known]


def parents_of(parts: dict[int, list[int]]) -> dict[int, int]:
    """A list names either children or all descendants, so the shortest one is the parent's."""
    parents: dict[int, int] = {}
    for lister in sorted(parts.keys() - {0}, key=lambda each: (len(parts[each]), each)):
        lineage = {0, lister}
        ancestor = lister
        while ancestor in parents:
            ancestor = parents[ancestor]
            lineage.add(ancestor)
        for part in parts[lister]:
            if part not in lineage:
                parents.setdefault(part, lister)
    return {number: parents.get(number, 0) for number in parts if number}


def _number(value: object) -> int | None:
    return value if type(value) is int and value < 2**32 else None


def _numbers(entries: object) -> list[int] | None:
    if type(entries) is not list:
        return None
    return list(dict.fromkeys(each for each in entries if _number(each) is not None))


def _texts(values: Mapping[int, Any], names: Mapping[str, int]) -> Plain:
    return {name: values[each] for name, each in names.items() if type(values.get(each)) is str}
