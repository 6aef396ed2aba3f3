"""Keeps what makes the product. Any cluster or text that is not named here is the owner's."""

import re
from collections.abc import Iterator
from typing import Any

from ...matter import model
from ...matter.model.observed import any_cluster
from ...matter.node.attribute_table import FEATURE_MAP, GLOBAL_NAMES
from ..replica import Found
from .layouts import Dump, Values
from .observing import (
    BASIC_INFORMATION,
    DESCRIPTOR,
    SERVERS,
    number_in,
    numbers,
    server_of,
)
from .values import REDACTED, as_bytes, as_json, typed


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Besides the application clusters and the vendors'.
_UTILITIES = _names(
    """Identify Groups Descriptor BasicInformation BridgedDeviceBasicInformation PowerSource
    PowerSourceConfiguration LocalizationConfiguration TimeFormatLocalization UnitLocalization
    FixedLabel IcdManagement"""
)
# Application clusters that are about a network.
_NETWORKS = ("WiFiNetworkManagement", "ThreadBorderRouterManagement", "ThreadNetworkDirectory")
# Attributes and fields of text or bytes. A person may have written those of the first set.
_LABELS = _names("NodeLabel Label Value Name LocationName ProductLabel Description")
_PRODUCT_TEXTS = _names(
    """VendorName ProductName HardwareVersionString SoftwareVersionString PartNumber ProductUrl
    ActiveLocale SupportedLocales Language BatReplacementDescription BatAnsiDesignation
    BatIecDesignation UserActiveModeTriggerInstruction PhaseList OperationalStateLabel
    ErrorStateLabel SpinSpeeds SupportedTemperatureLevels ProductIdentifierValue CompensationText
    PresetHandle ScheduleHandle ActivePresetHandle ActiveScheduleHandle ProtocolVersion
    AliroExpeditedTransactionSupportedProtocolVersions AliroSupportedBleuwbProtocolVersions
    ApplicationName ApplicationId ApplicationVersion AcceptHeader"""
)
# Where a download has what a label may repeat: serial numbers, network names and addresses.
_SERIALS = ((BASIC_INFORMATION, 15), (BASIC_INFORMATION, 18), (0x39, 15), (0x39, 18), (0xB06, 2))
_NETWORK_IDS = ((0x31, 1), (0x31, 6), (0x33, 0), (0x35, 2), (0x36, 0), (0x451, 0), (0x503, 0))
_SHORTEST_SECRET = 6
_ADDRESS = re.compile(
    r"""(?ix) (?:[0-9a-f]{2}[:-]){5,7}[0-9a-f]{2} | (?:0x)?[0-9a-f]{12,}
    | (?:[0-9]{1,3}\.){3}[0-9]{1,3}
    | (?:[0-9a-f]{0,4}:){3,7}[0-9a-f]{1,4} | \b[0-9a-f]{4}::[0-9a-f]{1,4}\b
    | [\w.+-]{1,64}@[\w-]{1,63}\.[\w.-]+"""
)
# A bridge makes these up from what it knows of the device. Its versions can look like addresses.
_MADE_UP = _names("ProductName PartNumber")
_LOCAL_URL = re.compile(r"(?i)[@?]|:[0-9]|\.(?:local|lan|home|internal)\b|//[\w-]+(?:/|$)")
_PRIVATE_LABEL = re.compile(r"(?i)serial|^sn$|mac|addr|ieee|eui|ssid|uid|unique|^ip|key|code|pin")

_MANAGEMENT = "certificates, fabrics, access lists, networks and diagnostics"
_IDENTIFIERS = "serial numbers, unique IDs, keys and other text that is the owner's"
_VENDORS = "text, bytes and large numbers in vendor attributes"

_NETWORK_COMMISSIONING, _THREAD_DIAGNOSTICS, _WIFI_DIAGNOSTICS = 0x31, 0x35, 0x36
_ICD, _DOOR_LOCK = 0x46, 0x101
_THREAD_FEATURE = 2


def scrubbed(dump: Dump) -> Found:
    scrubber = _Scrubber(dump)
    attributes, left_out = {}, []
    for endpoint, given in sorted(dump.items()):
        listed = numbers(given.get(DESCRIPTOR, {}).get(SERVERS)) or ()
        for number in sorted({*given, *listed}):
            cluster, values = any_cluster(number), given.get(number, {})
            if not _is_open(cluster):
                scrubber.note(_MANAGEMENT, values)
                if endpoint == 0:
                    left_out.append(number)
                    continue
            for attribute, value in scrubber.cluster(cluster, values).items():
                attributes[f"{endpoint}/{number}/{attribute}"] = value
    about = (attributes.get(f"0/{BASIC_INFORMATION}/{each}") for each in (5, 3))
    document = {"protocol": "matter", "name": next(filter(None, about), "Matter device")}
    document |= {"via": _link(dump.get(0, {})), "left_out": left_out, "attributes": attributes}
    dropped = sorted(scrubber.dropped)
    if scrubber.misfits:
        dropped.append(f"values that do not fit their types: {', '.join(scrubber.misfits)}")
    return Found(document, dropped)


def _is_open(cluster: model.Cluster) -> bool:
    return cluster.name in _UTILITIES or (cluster.is_application and cluster.name not in _NETWORKS)


def _link(root: dict[int, Values]) -> str:
    if features := number_in(root.get(_NETWORK_COMMISSIONING, {}).get(FEATURE_MAP)):
        return "thread" if features == _THREAD_FEATURE else "wifi"
    servers = numbers(root.get(DESCRIPTOR, {}).get(SERVERS)) or ()
    # A device that sleeps is hardly ever on Wi-Fi.
    is_thread = {_THREAD_DIAGNOSTICS, _ICD} & {*servers} and _WIFI_DIAGNOSTICS not in servers
    return "thread" if is_thread else "wifi"


class _Scrubber:
    def __init__(self, dump: Dump) -> None:
        self.dropped: set[str] = set()
        self.misfits: dict[str, None] = {}
        secrets = {
            each.casefold()
            for clusters in dump.values()
            for cluster, attribute in (*_SERIALS, *_NETWORK_IDS)
            for each in _spellings(clusters.get(cluster, {}).get(attribute))
        }
        # A maker's hub names its network after the maker.
        maker = str(dump.get(0, {}).get(BASIC_INFORMATION, {}).get(1)).casefold()
        secrets = {each for each in secrets if len(each) >= _SHORTEST_SECRET and each not in maker}
        self._secrets = sorted(secrets, key=lambda each: (-len(each), each))
        # A lock may keep a PIN in any number of its vendor's.
        has_pins = any(_DOOR_LOCK in clusters for clusters in dump.values())
        self._too_large = 2**8 if has_pins else 2**32

    def note(self, sort: str, dropped: object) -> None:
        if dropped:
            self.dropped.add(sort)

    def cluster(self, cluster: model.Cluster, given: Values) -> Values:
        """As JSON. An attribute that is left without a value is still listed."""
        plan, observed = server_of(cluster.id, given)
        kept: Values = {}
        if _is_open(cluster):
            self.misfits.update(dict.fromkeys(_misfits(plan, given)))
        for number, value in sorted(observed.items()) if _is_open(cluster) else ():
            attribute = plan.attributes[number]
            known = cluster.attributes.get(number)
            if known is None or known.type.kind == "any":
                kept[number] = as_json(attribute.type, self._blanked(value))
            elif attribute.fabric_scoped:
                self.note(_MANAGEMENT, value)
            elif attribute.type.kind in ("string", "bytes") and _is_private(
                cluster, attribute.name, value
            ):
                self.note(_IDENTIFIERS, value)
            else:
                kept[number] = as_json(attribute.type, self._value(attribute.name, value))
        listed = sorted(plan.attributes.keys() - plan.unlisted)
        shape = (
            sorted(plan.generated),
            sorted(plan.commands),
            listed,
            plan.feature_map,
            plan.revision,
        )
        return kept | dict(zip(GLOBAL_NAMES, shape, strict=True))

    def _value(self, name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [self._value(name, each) for each in value]
        if isinstance(value, dict):
            if "Value" in value and _PRIVATE_LABEL.search(str(value.get("Label", ""))):
                self.note(_IDENTIFIERS, value["Value"])
                value = value | {"Value": ""}
            return {field: self._value(field, each) for field, each in value.items()}
        if not isinstance(value, str | bytes):
            return value
        kept = value if _is_kept(name) else value[:0]
        if isinstance(kept, str):
            kept = self._without_secrets(_without_addresses(name, kept))
        self.note(_IDENTIFIERS, kept != value)
        return kept if kept == value else kept.strip()

    def _without_secrets(self, text: str) -> str:
        folded = text.casefold()
        for secret in self._secrets:
            if secret in folded:
                text = re.sub(re.escape(secret), "", text, flags=re.IGNORECASE)
        return text

    def _blanked(self, value: Any) -> Any:
        """Nothing says what a vendor's value means, so only what cannot identify anyone stays."""
        if isinstance(value, list):
            return [self._blanked(each) for each in value]
        if isinstance(value, dict):
            return {tag: self._blanked(each) for tag, each in value.items()}
        blank = value
        if isinstance(value, str | bytes):
            blank = "" if isinstance(value, str) else bytes(len(value))
        elif isinstance(value, int) and abs(value) >= self._too_large:
            blank = 0
        self.note(_VENDORS, blank != value)
        return blank


def _misfits(plan: model.ClusterPlan, given: Values) -> Iterator[str]:
    """The names of the attributes in which a default stands for what the download has."""
    for number, attribute in plan.attributes.items():
        if given.get(number, REDACTED) != REDACTED and not attribute.fabric_scoped:
            try:
                typed(attribute.type, given[number], strict=True)
            except model.BadValue:
                yield f"{plan.name}.{attribute.name}"


def _is_kept(name: str) -> bool:
    return name in _LABELS or name in _PRODUCT_TEXTS


def _is_private(cluster: model.Cluster, name: str, value: object) -> bool:
    if name != "ProductUrl" or not value:
        return not _is_kept(name)
    # A bridge may link to its own pages, under whatever name its owner gave it.
    url = str(value)
    return cluster.id != BASIC_INFORMATION or bool(_LOCAL_URL.search(url) or _ADDRESS.search(url))


def _without_addresses(name: str, text: str) -> str:
    if name in _MADE_UP:  # Digits alone are an article number.
        return _ADDRESS.sub(lambda found: found[0] if found[0].isdigit() else "", text)
    return _ADDRESS.sub("", text) if name in _LABELS else text


def _spellings(given: Any) -> Iterator[str]:
    """Of each text in a value, and of the bytes that it may stand for."""
    if isinstance(given, list | dict):
        for each in given.values() if isinstance(given, dict) else given:
            yield from _spellings(each)
    elif isinstance(given, str):
        yield given
        if data := as_bytes(given):
            yield from (data.decode(errors="replace"), data.hex(), data[-3:].hex())
