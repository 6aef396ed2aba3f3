"""Reads a home from the file that describes it, and gives it back as such a document."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unicodedata import category, normalize
from uuid import UUID, uuid5

from ..document import MAX_BYTES, Item, from_python, from_yaml
from ..errors import HomeError
from ..spelling import folded, shown
from .entry import MAX_DEVICES, DeviceEntry, Home, quantities_of
from .kinds import State, capability_of, checked_value, key_of
from .registry import BLE_KINDS, Kind, all_kinds, find_kind

if TYPE_CHECKING:
    from ..clone import Replica
    from ..clone.entries import Resolver

FORMAT_VERSION = 1
# Their subscriptions share one UART, over which more could not all recover.
MAX_THREAD_DEVICES = 500
MAX_NAME_LENGTH = 120

_NAMESPACE = UUID("6f1d0c53-1b0e-4c55-9d57-7a4a1e6b8c20")
_HOME_KEYS = ("version", "tenant", "property", "devices")
_COMMON_KEYS = ("name", "room", "via", "state", "id", "tenant", "property")
MATTER_KEYS = ("matter_type", "features", "clusters", "elements", "attributes")
# A home that is stored has a `replica` in place of the other two.
PRODUCT_KEYS = ("model", "clone", "replica")
DEVICE_KEYS = (*_COMMON_KEYS, "kind", *MATTER_KEYS, *PRODUCT_KEYS, "pick")
_STORED_KEYS = {*_COMMON_KEYS, "kind", *MATTER_KEYS, "replica"}
_LINKS = ("zigbee", "wifi", "thread", "ble")

HomeSource = str | os.PathLike[str] | Mapping[str, Any] | Item | None


def load_home(source: HomeSource) -> Home:
    """Read a file or a dict. None is the demo home."""
    if source is None:
        return _demo_home()
    if isinstance(source, Item):
        return _read_home(source)
    if isinstance(source, Mapping):
        return _read_home(from_python(source, "home"))
    if not isinstance(source, str | os.PathLike):
        raise HomeError(f"A home is a path or a dict, not {shown(source)}.")
    try:
        with open(source, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise HomeError(f"{source}: {error.strerror}.") from None
    parsed = _parse(data, os.fspath(source), all_kinds())
    return parsed if isinstance(parsed, Home) else _read_home(parsed)


def load_stored_home(document: Mapping[str, Any]) -> Home:
    """What `as_document` gave. Whoever made it, no file is opened for it."""
    if any(key not in _STORED_KEYS for device in document["devices"] for key in device):
        raise HomeError("A stored home has a key that is never stored.")
    return load_home(dict(document))


def read_new_device(home: Home, keys: Mapping[str, Any]) -> DeviceEntry:
    """As if it were the last entry of this home's file."""
    item = from_python(keys, "device")
    roll = _Roll()
    for entry in home.devices:
        roll.note(entry, repr(entry.name))
    return roll.admit(only_one(item, list(_Reader(home.tenant, home.property).entries(item))), item)


def only_one(item: Item, entries: Sequence[DeviceEntry]) -> DeviceEntry:
    if len(entries) > 1:
        names = ", ".join(each.replica.name for each in entries[:20] if each.replica)
        raise item.error(f"This file has {len(entries)} devices. Choose one with pick: {names}.")
    return entries[0]


def room_in(home: Home, room: object) -> str:
    """In the home's own spelling, if it has such a room."""
    name = checked_name("room", room)
    rooms = {folded(each): each for each in {entry.room for entry in home.devices} if each}
    return rooms.get(folded(name), name)


def as_document(home: Home) -> dict[str, Any]:
    """A dict that `load_home` turns into the same home."""
    devices = [_as_device(entry) for entry in home.devices]
    return {"version": FORMAT_VERSION, **home._asdict(), "devices": devices}


def checked_name(what: str, text: object) -> str:
    if not isinstance(text, str):
        raise HomeError(f"A {what} is text, not {shown(text)}.")
    name = normalize("NFC", " ".join(text.split()))
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise HomeError(f"A {what} has 1 to {MAX_NAME_LENGTH} characters, not {len(name)}.")
    if any(category(char) in ("Cc", "Cs") for char in name):
        raise HomeError(f"The {what} {name!r} holds a character that is not text.")
    return name


def room_id(room: str) -> str:
    return _stable_id("room", room)


def _as_device(entry: DeviceEntry) -> dict[str, Any]:
    keys = ("kind",) if entry.matter_type is None else MATTER_KEYS
    device = {key: getattr(entry, key) for key in (*_COMMON_KEYS, *keys)}
    if entry.replica is not None:
        del device[keys[0]]
        device["replica"] = entry.replica.text
    return device


@cache
def _demo_home() -> Home:
    return load_home(Path(__file__).with_name("demo.yaml"))


@lru_cache(maxsize=32)
def _parse(data: bytes, source: str, kinds: tuple[Kind, ...]) -> Home | Item:
    """`kinds` only keys the cache. A home that rests on other files is left to be read anew."""
    document = from_yaml(data, source)
    home = _read_home(document)
    return document if any(entry.replica for entry in home.devices) else home


def _read_home(document: Item) -> Home:
    fields = document.fields("home", _HOME_KEYS)
    if "version" in fields and fields["version"].scalar("version") != FORMAT_VERSION:
        raise fields["version"].error(f"This release reads version {FORMAT_VERSION} only.")
    if "devices" not in fields:
        raise document.error("There are no devices. For an empty home, write `devices: []`.")
    tenant = _uuid(fields, "tenant", _stable_id("tenant", "demo"))
    property_id = _uuid(fields, "property", _stable_id("property", "demo"))
    items = fields["devices"].items("devices")
    roll, reader = _Roll(), _Reader(tenant, property_id)
    devices = (roll.admit(entry, item) for item in items for entry in reader.entries(item))
    return Home(tenant, property_id, tuple(devices))


class _Roll:
    """The devices so far, with which a further one must get along."""

    def __init__(self) -> None:
        self._rooms: dict[str, str] = {}
        self._users: dict[tuple[str, str], str] = {}
        self._links: Counter[str] = Counter()

    def admit(self, entry: DeviceEntry, item: Item) -> DeviceEntry:
        if self._links.total() >= MAX_DEVICES:
            raise item.error(f"A home has at most {MAX_DEVICES} devices.")
        if entry.via == "thread" and self._links["thread"] >= MAX_THREAD_DEVICES:
            raise item.error(f"A home has at most {MAX_THREAD_DEVICES} devices via thread.")
        for what, value in (("name", folded(entry.name)), ("id", entry.id)):
            if other := self._users.get((what, value)):
                raise item.error(f"{entry.name!r} has the same {what} as {other}.")
        self.note(entry, f"the device at {item.where}")
        return entry if entry.room is None else entry._replace(room=self._rooms[folded(entry.room)])

    def note(self, entry: DeviceEntry, called: str) -> None:
        self._users["name", folded(entry.name)] = self._users["id", entry.id] = called
        self._links[entry.via] += 1
        if entry.room is not None:
            self._rooms.setdefault(folded(entry.room), entry.room)


class _Reader:
    def __init__(self, tenant: str, property_id: str) -> None:
        self._binding = tenant, property_id
        self._resolver: Resolver | None = None

    def entries(self, item: Item) -> Iterator[DeviceEntry]:
        """One, except for a `clone` of several devices. Their names then follow the entry's."""
        fields = item.fields("device", DEVICE_KEYS)
        if "pick" in fields and "clone" not in fields:
            raise fields["pick"].error("pick chooses a device from the file that clone names.")
        if fields.keys().isdisjoint(PRODUCT_KEYS):
            yield _read_device(item, fields, None, *self._binding)
            return
        from ..clone.entries import Resolver

        self._resolver = self._resolver or Resolver()
        via = fields["via"].choice("link", _LINKS) if "via" in fields else None
        replicas = self._resolver.replicas(fields, via)
        for replica in replicas:
            name = replica.name
            if "name" in fields:
                given = _name(fields["name"], "name")
                name = f"{given} {name}" if len(replicas) > 1 else given
            named = fields | {"name": Item(name, item.where, False)}
            yield _read_device(item, named, replica, *self._binding)


def _read_device(
    item: Item, fields: dict[str, Item], replica: "Replica | None", tenant: str, property_id: str
) -> DeviceEntry:
    if "name" not in fields:
        raise item.error("This device needs a name.")
    if replica is None and "kind" not in fields and "matter_type" not in fields:
        names = ", ".join(kind.name for kind in all_kinds())
        raise item.error(f"This device needs a kind ({names}), a matter_type, a model or a clone.")
    name = _name(fields["name"], "name")
    design = _design(fields["kind"]) if "kind" in fields else None
    usual_link = replica.links[0] if replica else "zigbee" if design and design.zigbee else "wifi"
    entry = DeviceEntry(
        id=_uuid(fields, "id", _stable_id("device", name)),
        name=name,
        room=_name(fields["room"], "room") if "room" in fields else None,
        kind=design.name if design else "",
        via=fields["via"].choice("link", _LINKS) if "via" in fields else usual_link,
        tenant=_uuid(fields, "tenant", tenant),
        property=_uuid(fields, "property", property_id),
        state={},
        design=design,
    )
    if replica is not None:
        from ..clone.entries import as_replica

        entry = as_replica(entry, fields, replica)
    elif design is not None:
        link = "zigbee" if entry.via == "zigbee" else "matter"
        if entry.via == "ble":
            if design.name not in BLE_KINDS:
                raise fields["via"].error(
                    f"The kind {design.name!r} cannot be via ble, which is for sensors that only"
                    f" broadcast: {', '.join(BLE_KINDS)}."
                )
        elif getattr(design, link) is None:
            raise fields["via"].error(
                f"The kind {design.name!r} cannot be via {entry.via}: it was registered without"
                f" {link}."
            )
        for key in MATTER_KEYS:
            if key in fields:
                raise fields[key].error(
                    f"A device with a kind has no {key}. Give a matter_type in place of the kind."
                )
    elif entry.via in ("zigbee", "ble"):
        raise fields["via"].error(
            f"A device with a matter_type is via wifi or thread, not {entry.via}."
        )
    else:
        from .matter_keys import read_matter_keys

        kind, keys = read_matter_keys(fields)
        entry = entry._replace(kind=kind, **keys)
    if "state" in fields:
        entry = entry._replace(state=_read_state(fields["state"], entry))
        if entry.attributes:
            from ..matter.devices import blueprint_of
            from .matter_keys import refuse_contradictions

            refuse_contradictions(item, blueprint_of(entry), entry.attributes, entry.state)
    return entry


def _read_state(item: Item, entry: DeviceEntry) -> State:
    state: State = {}
    quantities = quantities_of(entry)
    for given_capability, values in item.entries("state"):
        with given_capability.blamed():
            capability = capability_of(entry.kind, quantities, given_capability.value)
        for given_key, given in values.entries(capability):
            with given_key.blamed():
                key = key_of(quantities, capability, given_key.value)
            if key in state.setdefault(capability, {}):
                raise given_key.error(f"{capability}.{key} is given twice.")
            if quantities[capability][key].choices:
                value: Any = given.text(key)
            elif given.is_mapping:
                value = {
                    name: each.scalar(name) for name, each in given.fields(key, ("h", "s")).items()
                }
            else:
                value = given.scalar(key)
            with given.blamed():
                state[capability][key] = checked_value(quantities, capability, key, value)
    return state


def _design(item: Item) -> Kind:
    text = item.text("kind")
    with item.blamed():
        return find_kind(text)


def _name(item: Item, what: str) -> str:
    text = item.text(what)
    with item.blamed():
        return checked_name(what, text)


def _uuid(fields: dict[str, Item], key: str, default: str) -> str:
    if key not in fields:
        return default
    value = fields[key].value
    try:
        return str(value if isinstance(value, UUID) else UUID(fields[key].text(key).strip()))
    except ValueError:
        raise fields[key].error(f"{key} is a UUID such as {default}, not {shown(value)}.") from None


def _stable_id(what: str, name: str) -> str:
    return str(uuid5(_NAMESPACE, f"{what}:{folded(name)}"))
