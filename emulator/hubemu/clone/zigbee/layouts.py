"""Reads each layout of a ZHA device's diagnostics into one form. Nothing is dropped yet.

Up to 2025 a `signature` lists the clusters, and since 2022 `cluster_details` has their values.
Versioned downloads have both in `endpoints`. A signature may also be saved by itself.
"""

import re
from typing import Any, NamedTuple

from ...errors import HomeError
from ...zigbee import zdo
from .product import MAX_ATTRIBUTES, MAX_CLUSTERS, MAX_ENDPOINTS

_ROLES = {"Coordinator": 0, "Router": 1, "EndDevice": 2}
_IN_REPR = re.compile(r"\b([a-z_]{1,40})=(?:<[^:<>]{1,200}: )?(\d{1,5})")
_SIDES = (("in_clusters", "input_clusters"), ("out_clusters", "output_clusters"))
_NO_TYPE = 0xFFFF
_AGAIN = "In Home Assistant, reconfigure or pair the device, and download its diagnostics again."


class Reading(NamedTuple):
    name: str
    type_name: str
    value: Any


# By cluster and attribute. None stands for one that the device does not have.
Readings = dict[int, dict[int, Reading | None]]


class Listing(NamedTuple):
    profile: int
    device_type: int
    servers: Readings
    clients: Readings


class Download(NamedTuple):
    manufacturer: str
    model: str
    short_address: int | None
    descriptor: zdo.NodeDescriptor
    endpoints: dict[int, Listing]
    has_quirk: bool
    unquirked: dict[int, Listing]  # The endpoints as the device lists them, if that is told.


def read_download(data: dict[str, Any]) -> Download:
    signature = _mapping(data.get("signature", data), "signature")
    descriptor = _descriptor(signature.get("node_descriptor"))
    if descriptor.role == zdo.COORDINATOR_ROLE:
        raise HomeError("This is ZHA's own radio, the coordinator. Download one of its devices.")
    endpoints = _endpoints(data.get("cluster_details") or signature.get("endpoints"))
    if not endpoints:
        raise HomeError(f"The device has no endpoint. {_AGAIN}")
    original = _mapping(data.get("original_signature"), "original_signature")
    address = data.get("nwk")
    return Download(
        _text(data.get("manufacturer")),
        _text(data.get("model")),
        _parsed_number(address),
        descriptor,
        endpoints,
        data.get("quirk_applied") is True,
        _endpoints(original.get("endpoints")),
    )


def _descriptor(given: Any) -> zdo.NodeDescriptor:
    if isinstance(given, str):
        given = {name: int(number) for name, number in _IN_REPR.findall(given[:4096])}
    if not isinstance(given, dict) or not given:
        raise HomeError(f"The device has no node descriptor. {_AGAIN}")

    def field(name: str, bits: int) -> int:
        value = given.get(name, 0)
        value = _ROLES.get(value, value) if isinstance(value, str) else value
        return _number(value, f"The node descriptor's {name}", 2**bits - 1)

    # Before 2021, zigpy left the first two bytes whole.
    role = field("byte1", 8) | field("logical_type", 2) | field("reserved", 3) << 5
    role |= field("complex_descriptor_available", 1) << 3
    role |= field("user_descriptor_available", 1) << 4
    if role & 0b111 > zdo.END_DEVICE_ROLE or not given.keys() & {"byte1", "logical_type"}:
        raise HomeError(f"The node descriptor has no valid logical_type. {_AGAIN}")
    return zdo.NodeDescriptor(
        role,
        field("byte2", 8) | field("aps_flags", 3) | field("frequency_band", 5) << 3,
        field("mac_capability_flags", 8),
        field("manufacturer_code", 16),
        field("maximum_buffer_size", 8),
        field("maximum_incoming_transfer_size", 16),
        field("server_mask", 16),
        field("maximum_outgoing_transfer_size", 16),
        field("descriptor_capability_field", 8),
    )


def _endpoints(given: Any) -> dict[int, Listing]:
    listed = _mapping(given, "endpoints")
    if len(listed) > MAX_ENDPOINTS:
        raise HomeError(f"The device has more than {MAX_ENDPOINTS} endpoints.")
    endpoints = {}
    for key, endpoint in listed.items():
        number = _number(key, "An endpoint's number", 254)
        endpoint = _mapping(endpoint, f"endpoint {number}")
        # One that never answered has no profile.
        if not number or endpoint.get("profile_id") is None:
            continue
        device_type = endpoint.get("device_type")
        device_type = device_type.get("id") if isinstance(device_type, dict) else device_type
        servers, clients = (_clusters(endpoint.get(a, endpoint.get(b)), number) for a, b in _SIDES)
        endpoints[number] = Listing(
            _number(endpoint["profile_id"], f"The profile of endpoint {number}"),
            _NO_TYPE if device_type is None else _number(device_type, "A device type"),
            servers,
            clients,
        )
    return dict(sorted(endpoints.items()))


def _clusters(given: Any, endpoint: int) -> Readings:
    clusters = _by_id(given, "cluster_id", "clusters")
    if len(clusters) > MAX_CLUSTERS:
        raise HomeError(f"Endpoint {endpoint} has more than {MAX_CLUSTERS} clusters.")
    return {number: _attributes(details) for number, details in sorted(clusters.items())}


def _attributes(cluster: dict[str, Any]) -> dict[int, Reading | None]:
    readings: dict[int, Reading | None] = {}
    lacking = cluster.get("unsupported_attributes")
    for each in lacking if isinstance(lacking, list | dict) else ():
        # Lists of them also have each one's name.
        if (number := _parsed_number(each)) is not None:
            readings[number] = None
    for number, each in _by_id(cluster.get("attributes"), "id", "attributes").items():
        # A quirk may fill in an attribute that the device lacks, and ZHA then shows that value.
        if each.get("value") is not None:
            name = each.get("name") or each.get("attribute_name") or each.get("attribute")
            readings[number] = Reading(_name_in(name), _text(each.get("zcl_type")), each["value"])
        elif each.get("unsupported") is True:
            readings.setdefault(number, None)
    if len(readings) > MAX_ATTRIBUTES:
        raise HomeError(f"A cluster has more than {MAX_ATTRIBUTES} attributes.")
    return dict(sorted(readings.items()))


def _by_id(given: Any, key: str, what: str) -> dict[int, dict[str, Any]]:
    """Of a mapping by ID, a list of mappings that hold their ID, or a list of IDs."""
    if isinstance(given, list):
        pairs = [(each.get(key), each) if isinstance(each, dict) else (each, {}) for each in given]
    else:
        pairs = list(_mapping(given, what).items())
    subject = f"An ID among the {what}"
    return {_number(number, subject): _mapping(each, what) for number, each in pairs}


def _name_in(given: Any) -> str:
    """Some releases wrote the repr of the attribute's whole definition."""
    text = _text(given)[:400]
    found = re.search(r"\bname='(\w+)'", text)
    return found[1] if found else text


def _mapping(given: Any, what: str) -> dict[str, Any]:
    if given is not None and not isinstance(given, dict):
        raise HomeError(f"In this ZHA download, the form of {what} is not one that ZHA writes.")
    return given or {}


def _text(given: Any) -> str:
    return given if isinstance(given, str) else ""


def _parsed_number(given: Any, highest: int = 0xFFFF) -> int | None:
    if isinstance(given, str) and re.fullmatch(r"0[xX][0-9a-fA-F]{1,8}|[0-9]{1,8}", given):
        given = int(given, 10 if given.isdigit() else 16)
    is_whole = isinstance(given, int | float) and 0 <= given <= highest and given == int(given)
    return int(given) if is_whole else None


def _number(given: Any, subject: str, highest: int = 0xFFFF) -> int:
    """The message leaves the value out, as it could be anything."""
    number = _parsed_number(given, highest)
    if number is None:
        raise HomeError(f"{subject} is not a number from 0 to {highest} in this ZHA download.")
    return number
