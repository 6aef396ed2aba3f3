"""The keys of a home's entry that name a real product."""

from ..document import Item
from ..home.description import MATTER_KEYS, PRODUCT_KEYS
from ..home.entry import DeviceEntry
from ..spelling import choose
from .replica import Found, Replica
from .sources import read_file, replica_of, replica_of_model, stored_replica


class Resolver:
    """Reads each file once, however many entries of a home name it."""

    def __init__(self) -> None:
        self._files: dict[str, list[Found]] = {}

    def replicas(self, fields: dict[str, Item], via: str | None) -> list[Replica]:
        """Several, if a whole integration's download is cloned without a `pick`."""
        given = [key for key in ("kind", "matter_type", *PRODUCT_KEYS) if key in fields]
        if len(given) > 1:
            raise fields[given[1]].error(f"A device has a {given[0]} or a {given[1]}, not both.")
        for key, resolve in (
            ("replica", stored_replica),
            ("model", lambda name: replica_of_model(name, via)),
        ):
            if key in fields:
                text = fields[key].text(key)
                with fields[key].blamed():
                    return [resolve(text)]
        path = fields["clone"].path("clone")
        with fields["clone"].blamed():
            if path not in self._files:
                self._files[path] = read_file(path)
        devices = self._files[path]
        if "pick" in fields:
            with fields["pick"].blamed():
                devices = [picked(devices, fields["pick"].value)]
        with fields["clone"].blamed():
            return [replica_of(each.document) for each in devices]


def as_replica(entry: DeviceEntry, fields: dict[str, Item], replica: Replica) -> DeviceEntry:
    if entry.via not in replica.links:
        links = " or ".join(replica.links)
        raise fields["via"].error(f"This product is via {links}, not {entry.via}.")
    entry = entry._replace(kind=replica.kind, design=replica.design, replica=replica)
    if replica.matter_type is None:
        for key in fields.keys() & MATTER_KEYS:
            raise fields[key].error(f"{key} is only for a matter_type or a Matter model.")
        return entry
    from ..home.matter_keys import read_matter_keys

    device_type = Item(replica.matter_type, fields["name"].where, False)
    return entry._replace(**read_matter_keys(fields | {"matter_type": device_type})[1])


def picked(devices: list[Found], given: object) -> Found:
    """By name, or else by its place in the file, from 1."""
    by_place = {str(number): each for number, each in enumerate(devices, 1)}
    by_name = {each.document["name"]: each for each in devices}
    text = str(given) if type(given) is int else given
    if isinstance(text, str) and text in by_place and text not in by_name:
        return by_place[text]
    return by_name[choose("device of this file", text, by_name)]
