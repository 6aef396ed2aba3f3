"""The keys of a device that is given by its Matter type. All that they name is checked here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from ..clock import Clock
from ..document import Item
from ..errors import HomeError
from ..matter import model
from ..matter.devices.behaviour import View
from ..matter.devices.blueprint import ROOT_NODE, Blueprint, blueprint_for
from ..matter.model.composition import element_name
from ..matter.model.names import Directory
from ..spelling import shown
from .bodies import make_body
from .kinds import State

# What one line of the file asks for: its key, a cluster, and names within that.
_Wish = tuple[Item, str, str, list[str]]
_Finder = Callable[[model.Cluster, Any], str]

_MOST_NAMES = 1000
_STRUCTURE = ("DeviceTypeList", "ServerList", "ClientList", "PartsList")


def as_key(given: Any) -> Any:
    """The number that a text spells, in decimal or after `0x`. Anything else stays as it is."""
    try:
        return int(given, 0) if isinstance(given, str) else given
    except ValueError:
        return given


def read_matter_keys(
    fields: dict[str, Item], further_types: Sequence[int] = ()
) -> tuple[str, dict[str, Any]]:
    """The type's name, and the keys as a `DeviceEntry` holds them."""
    device_type: model.DeviceType = _named(fields["matter_type"], "matter_type", model.device_type)
    if device_type.id == ROOT_NODE:
        for key in ("features", "clusters", "elements", "attributes"):
            if key in fields:
                raise fields[key].error(f"A Root Node has only its root endpoint, and no {key}.")
    types = [device_type.id, *further_types]
    wishes: list[_Wish] = [
        (item, "clusters", _named(item, "A cluster", model.cluster).name, [])
        for item in _listed(fields.get("clusters"))
    ]
    for key, find in (("features", _feature), ("elements", element_name)):
        if key in fields:
            wishes += _wishes(fields[key], key, find, types, wishes)
    with fields["matter_type"].blamed():
        _build(types, [])
    blueprint = _granted(types, wishes)
    attributes = _attributes(fields["attributes"], blueprint) if "attributes" in fields else {}
    keys = {"matter_type": device_type.id, **_as_keys(wishes), "attributes": attributes}
    return device_type.name, keys


def _named(item: Item, what: str, find: Callable[[Any], Any]) -> Any:
    if isinstance(item.value, list) or item.value is None:
        raise item.error(f"{what} is a name or an ID, not {shown(item.value)}.")
    with item.blamed():
        return find(as_key(item.value))


def _listed(item: Item | None) -> list[Item]:
    """One entry may stand without its list."""
    if item is None or item.value is None:
        return []
    entries = item.items("This") if isinstance(item.value, list) else [item]
    if len(entries) > _MOST_NAMES:
        raise item.error(f"A list of names has at most {_MOST_NAMES}.")
    return entries


def _feature(cluster: model.Cluster, key: Any) -> str:
    return cluster.feature(key).code


def _wishes(
    item: Item, key: str, find: _Finder, types: list[int], so_far: list[_Wish]
) -> list[_Wish]:
    what = f"Each of the {key}"
    if item.is_mapping:
        pairs = [
            (given, _named(given, "A cluster", model.cluster), _listed(names))
            for given, names in item.entries(key)
        ]
    else:
        clusters = [each.cluster for each in _granted(types, so_far).plan.servers.values()]
        pairs = [(each, _owner(each, key, find, clusters), [each]) for each in _listed(item)]
    return [
        (given, key, cluster.name, [_named(each, what, partial(find, cluster)) for each in names])
        for given, cluster, names in pairs
    ]


def _owner(item: Item, key: str, find: _Finder, clusters: list[model.Cluster]) -> model.Cluster:
    """The one cluster in which a name from a plain list means something."""
    name = item.text(f"Each of the {key}")
    owners = []
    for cluster in clusters:
        with suppress(HomeError):
            find(cluster, name)
            owners.append(cluster)
    if len(owners) == 1:
        return owners[0]
    names = [each.name for each in owners or clusters if each.is_application] or ["Descriptor"]
    problem = "more than one" if owners else "none"
    raise item.error(
        f"{shown(name)} is among the {key} of {problem} of {', '.join(names)}. "
        f"Name its cluster, as in `{key}: {{{names[-1]}: [...]}}`."
    )


def _as_keys(wishes: list[_Wish]) -> dict[str, Any]:
    """Sorted, so that the order in the file does not make other hardware."""
    keys: dict[str, Any] = {"features": {}, "clusters": {}, "elements": {}}
    for _, key, cluster, names in sorted(wishes, key=lambda wish: wish[2]):
        keys[key][cluster] = sorted({*keys[key].get(cluster, ()), *names})
    return keys | {"clusters": list(keys["clusters"])}


def _build(types: list[int], wishes: list[_Wish]) -> Blueprint:
    return blueprint_for(types, **_as_keys(wishes))


def _granted(types: list[int], wishes: list[_Wish]) -> Blueprint:
    """An error is blamed on the first wish that cannot go with those before it."""
    try:
        return _build(types, wishes)
    except HomeError:
        for number, wish in enumerate(wishes, 1):
            with wish[0].blamed():
                _build(types, wishes[:number])
        raise


def _attributes(item: Item, blueprint: Blueprint) -> dict[str, dict[str, Any]]:
    attributes: dict[str, dict[str, Any]] = {}
    for given, values in item.entries("attributes"):
        endpoint, plan = _named(given, "A cluster", blueprint.first_with)
        if plan.name in attributes:
            raise given.error(f"{plan.name} is given twice.")
        attributes[plan.name] = _values(values, endpoint, plan)
    refuse_contradictions(item, blueprint, attributes, {})
    return attributes


def refuse_contradictions(
    item: Item, blueprint: Blueprint, attributes: Mapping[str, dict[str, Any]], state: State
) -> None:
    """Of two starting values for one physical value, one would be lost without a word."""
    claims = {
        (blueprint, capability, key): ("state", value)
        for capability, values in state.items()
        for key, value in values.items()
    }
    for cluster, values in attributes.items():
        endpoint, plan = blueprint.first_with(cluster)
        for attribute, value in values.items():
            view = endpoint.view(plan.id, attribute)
            # A part of a colour, or a fan's band of speeds, leaves room for other values.
            if view is None or view.key == "color" or attribute == "FanMode":
                continue
            physical = _physical(endpoint, view, value)
            quantity = endpoint, view.capability, view.key
            other, claimed = claims.setdefault(quantity, (attribute, physical))
            if claimed != physical:
                raise item.error(
                    f"{other} and {attribute} disagree about {view.capability}.{view.key}, "
                    "which is one value. Give only one of them."
                )


def _physical(endpoint: Blueprint, view: View, value: Any) -> Any:
    return view.checked(make_body(Clock(), "", "", "", endpoint.quantities), value)[view.key]


def _values(item: Item, endpoint: Blueprint, plan: model.ClusterPlan) -> dict[str, Any]:
    items: dict[model.Attribute, Item] = {}
    for given, value in item.entries(plan.name):
        attribute = _named(given, "An attribute", plan.cluster.attribute)
        if attribute.id not in plan.attributes:
            raise given.error(
                f"This device's {plan.name} has no {attribute.name}. "
                f"Ask for it with `elements: [{attribute.name}]`."
            )
        if plan.name == "Descriptor" and attribute.name in _STRUCTURE:
            raise given.error(f"{attribute.name} follows from the device's type and clusters.")
        if plan.attributes[attribute.id] in items:
            raise given.error(f"{attribute.name} is given twice.")
        items[plan.attributes[attribute.id]] = value
    values = {}
    for attribute, value in items.items():
        with _blamed(value, attribute):
            values[attribute.id] = attribute.type.from_user(_untyped(value, attribute.type))
    # Attributes bound each other, so all are in place before any is checked.
    context = plan.context({**plan.defaults, **values}.__getitem__)
    for attribute, value in items.items():
        with _blamed(value, attribute):
            attribute.type.check(values[attribute.id], context)
        if view := endpoint.view(plan.id, attribute.name):
            with value.blamed():
                _physical(endpoint, view, values[attribute.id])
    return {attribute.name: values[attribute.id] for attribute in items}


@contextmanager
def _blamed(item: Item, attribute: model.Attribute) -> Iterator[None]:
    try:
        yield
    except model.BadValue as error:
        raise item.error(f"{error.under(attribute.name)}.") from None


def _untyped(item: Item, wanted: model.DataType) -> Any:
    """Plain values. What a YAML scalar is depends on where it stands: `Off` may name a mode."""
    if item.is_mapping:
        if not isinstance(wanted, model.Struct):
            return {}
        fields = Directory(f"{wanted.name} field", wanted.fields, wanted.by_name.items())
        members = {}
        for key, member in item.entries(wanted.name):
            field = _named(key, "A field", fields.choose)
            if field.name in members:
                raise key.error(f"{field.name} is given twice.")
            members[field.name] = _untyped(member, field.type)
        return members
    if isinstance(item.value, list):
        if isinstance(wanted, model.List):
            return [_untyped(each, wanted.entry) for each in item.value]
        return [None if isinstance(each.value, list) else each.value for each in item.value]
    if not item.from_yaml or wanted.kind in ("string", "bytes"):
        return item.value
    value = as_key(item.value)
    return value if wanted.kind in ("enum", "bitmap") or value != item.value else item.scalar("")
