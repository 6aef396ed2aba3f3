"""Turns a download into a product. Only what is listed here is taken over."""

import re

from ...zigbee import zcl
from ...zigbee.cluster_names import name_of
from ...zigbee.clusters import DOOR_LOCK
from ..numbers import as_number
from ..replica import Found
from .layouts import Download, Listing, Reading, Readings
from .product import (
    BASIC,
    MANUFACTURER,
    MODEL,
    Clusters,
    Endpoint,
    Product,
    Value,
    Values,
    printable,
)
from .values import TYPES_BY_NAME, fitted, guessed_type, is_standard, standard_type

# Not time, location, commissioning, diagnostics, Green Power, Light Link, or a meter's identity.
_APPLICATION_CLUSTERS = {
    *range(0x000A),
    *range(0x000C, 0x0015),
    *(0x0019, 0x0020, 0x0500, 0x0502, 0x0702, 0x0B04),
    *range(0x0100, 0x0500),
}
# Of Basic: the maker, the model, its page, its version details, its label and its software.
_PUBLIC_TEXTS = {MANUFACTURER, MODEL, 0x000B, 0x000C, 0x000E, 0x4000}
_KEYPAD = 0x0501
_PRIVATE_NAME = re.compile(
    r"passw|secret|token|serial|addr|ieee|nwk|ssid|latitude|longitude|neighbo|parent"
    r"|(?:\b|_)(?:pin|pwd|codes?|keys?|mac|eui\d*|u?uid|sn|pan|ip|routes?|network)(?:\b|_)"
)
_UNKNOWN = ("unk_manufacturer", "unk_model")

_ABOUT_THE_HOME = "Its addresses, neighbours and routes, and the names and area that you gave it"
_NOT_LISTED = "Values that may be private (text, bytes, addresses, codes, diagnostics)"
_MISFITS = "Values that do not fit their type"


class _Scrubber:
    def __init__(self, download: Download) -> None:
        self.left_out: dict[str, dict[str, None]] = {}
        self._short_address = download.short_address
        # A lock or a keypad may keep a PIN in any number of its vendor's.
        self._has_pins = any(
            {DOOR_LOCK, _KEYPAD} & {*each.servers, *each.clients}
            for each in download.endpoints.values()
        )

    def clusters(self, readings: Readings) -> Clusters:
        return {cluster: self._values(cluster, each) for cluster, each in readings.items()}

    def _values(self, cluster: int, readings: dict[int, Reading | None]) -> Values:
        values: Values = {}
        for attribute, reading in readings.items():
            if reading is None:
                values[attribute] = None
            elif not self._is_public(cluster, attribute, reading):
                self.left_out.setdefault(_NOT_LISTED, {})[name_of(cluster)] = None
            elif typed := _typed(cluster, attribute, reading):
                values[attribute] = typed
            else:
                self.left_out.setdefault(_MISFITS, {})[name_of(cluster)] = None
        return values

    def _is_public(self, cluster: int, attribute: int, reading: Reading) -> bool:
        if is_standard(cluster) and cluster not in _APPLICATION_CLUSTERS:
            return False
        if cluster == BASIC and attribute in _PUBLIC_TEXTS:
            return True
        value, zcl_type = reading.value, standard_type(cluster, attribute)
        if zcl_type is not None:
            return zcl_type in TYPES_BY_NAME.values()
        if not isinstance(value, int | float):
            return False
        if _PRIVATE_NAME.search(reading.name.lower()) or value == self._short_address:
            return False
        return abs(value) < (2**8 if self._has_pins else 2**32)


def scrubbed(download: Download) -> Found:
    scrubber = _Scrubber(download)
    endpoints = {
        number: Endpoint(
            profile, device_type, scrubber.clusters(servers), scrubber.clusters(clients)
        )
        for number, (profile, device_type, servers, clients) in download.endpoints.items()
    }
    maker, model = (
        "" if each in _UNKNOWN else each for each in (download.manufacturer, download.model)
    )
    # A signature has no values, and zigpy keeps these two of only one endpoint.
    for endpoint in endpoints.values():
        for attribute, text in ((MANUFACTURER, maker), (MODEL, model)):
            if text and BASIC in endpoint.servers:
                typed = _typed(BASIC, attribute, Reading("", "", text))
                endpoint.servers[BASIC].setdefault(attribute, typed)
    maker, model = printable(maker)[:64], printable(model)[:64]
    name = model if model.startswith(maker) else f"{maker} {model}".strip()
    product = Product("zigbee", name, download.descriptor, endpoints, name, gaps=_quirk(download))
    dropped = [f"{why}, in: {', '.join(where)}" for why, where in scrubber.left_out.items()]
    return Found(product.as_document(), [_ABOUT_THE_HOME, *dropped])


def _typed(cluster: int, attribute: int, reading: Reading) -> tuple[int, Value] | None:
    zcl_type = standard_type(cluster, attribute) or TYPES_BY_NAME.get(reading.type_name)
    zcl_type = zcl_type or guessed_type(reading.value)
    given = reading.value if zcl_type == zcl.STRING else as_number(reading.value)
    value = None if zcl_type is None else fitted(zcl_type, given)
    return None if zcl_type is None or value is None else (zcl_type, value)


def _quirk(download: Download) -> tuple[str, ...]:
    """ZHA shows a device through its quirk, and knows no values from beneath that."""
    if not download.has_quirk:
        return ()
    line = "The device beneath ZHA's quirk: the clone has the clusters and values that ZHA shows"
    if not download.unquirked:
        return (f"{line}. The download does not say which of them the real device lacks",)
    absent = Listing(0, 0, {}, {})
    added = {
        name_of(cluster): None
        for number, each in download.endpoints.items()
        for cluster in each.servers
        if cluster not in download.unquirked.get(number, absent).servers
    }
    if added:
        line += f". The real device does not list these, so a hub may miss them: {', '.join(added)}"
    return (line,)
