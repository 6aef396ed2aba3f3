"""The hub's built-in integrations, and the search of the models that each supports."""

from collections import Counter
from functools import lru_cache
from typing import Annotated, Literal
from uuid import UUID, uuid5

import msgspec

from hubemu.catalogue import Model, catalogue
from hubemu.catalogue.lookup import MAX_TEXT
from hubemu.catalogue.words import squeezed

from .calls import Call, Json, Paged, Scoped, cursor_at, position_in
from .errors import Refusal
from .home import listing
from .things import categories_of

_KINDS = ("zigbee", "matter")
_SENSOR = "sensor."
_DEPTH = {
    "identified": True,
    "interview": "DEVICE_DEPENDENT",
    **dict.fromkeys(("report", "control", "ui"), "FAMILY_DEPENDENT"),
    "physical": "NOT_ESTABLISHED",
}
_WRITABLE = {"light", "switch", "cover", "thermostat", "fan", "lock"}

Text = Annotated[str, msgspec.Meta(max_length=MAX_TEXT)]
Category = Literal[
    "appliance",
    "button",
    "camera",
    "cover",
    "energy",
    "fan",
    "hub",
    "irrigation",
    "light",
    "lock",
    "other",
    "sensor",
    "speaker",
    "switch",
    "thermostat",
    "vacuum",
    "voice",
]


class Search(Paged, kw_only=True):
    catalogue: Literal["1"] | None = None
    search: Text = ""
    vendor: Text = ""
    type: Category | None = None
    sensor_kind: str = ""
    model_id: str = ""
    revision: str = ""


def integrations(call: Call, asked: Scoped) -> Json:
    things = Counter(each["protocol"] for each in listing(call))
    is_up = call.home["firmware"] is not None
    common = call.place | call.dates() | {"clientId": None, "transport": "local"}
    common |= {"status": "connected" if is_up else "offline"}
    common |= {"lastSeen": call.date(call.home["now"]) if is_up else None}
    items = [
        common | {"id": key, "kind": kind, "name": kind.title(), "things": things[kind]}
        for key, kind in _integrations(call).items()
    ]
    return {"items": items, "nextCursor": None}


def supported(call: Call, asked: Search, integration_id: str) -> Json:
    protocol = _integrations(call).get(integration_id)
    if protocol is None:
        raise Refusal("not_found", "This home has no such integration. See /v1/integrations.")
    if asked.catalogue and asked.property_id is None:
        raise Refusal("bad_request", "catalogue=1 needs propertyId.")
    revision = catalogue().revision
    offset, paged_in = position_in(asked.cursor, tuple[int, str]) if asked.cursor else (0, revision)
    if {paged_in, asked.revision or revision} != {revision}:
        raise Refusal("conflict", "The catalogue has another revision now. Search again.")
    total, page = _search(asked, protocol, revision, max(0, offset))
    end = offset + len(page)
    result = {
        "items": [_in_full(each) if asked.catalogue else _in_short(each) for each in page],
        "nextCursor": cursor_at((end, revision)) if page and end < total else None,
    }
    if not asked.catalogue:
        return result
    edition = {"revision": revision, "version": revision, "stale": False, "total": total}
    place = call.place | {"integrationId": integration_id}
    return result | edition | place | _facets(protocol, revision)


def _integrations(call: Call) -> dict[str, str]:
    return {str(uuid5(UUID(call.home["propertyId"]), kind)): kind for kind in _KINDS}


def _search(asked: Search, protocol: str, revision: str, offset: int) -> tuple[int, list[Model]]:
    text, brand, store = asked.search, asked.vendor or None, catalogue()
    if not (asked.type or asked.sensor_kind or asked.model_id):
        found = store.search(text, protocol=protocol, brand=brand, limit=asked.limit, offset=offset)
        return found.total, list(found.models)
    index = _index(protocol, revision)
    if text or brand:
        matches = store.search(text, protocol=protocol, brand=brand, limit=None).models
        index = {each.name: index[each.name] for each in matches if each.name in index}
    models = [
        model
        for name, (model, categories, sensors) in index.items()
        if asked.type in (None, *categories)
        and asked.sensor_kind in ("", *sensors)
        and asked.model_id in ("", name)
    ]
    return len(models), models[offset : offset + asked.limit]


@lru_cache(maxsize=len(_KINDS))
def _index(protocol: str, revision: str) -> dict[str, tuple[Model, list[str], list[str]]]:
    models = catalogue().search(protocol=protocol, limit=None).models
    return {each.name: (each, categories_of(each.capabilities), _sensors(each)) for each in models}


@lru_cache(maxsize=len(_KINDS))
def _facets(protocol: str, revision: str) -> Json:
    rows = _index(protocol, revision).values()
    spellings = {squeezed(each): each for each in catalogue().brands(protocol)}
    brands = Counter(spellings.get(squeezed(model.brand), model.brand) for model, _, _ in rows)
    by_category: dict[str, list[str]] = {}
    for model, categories, _ in rows:
        for category in categories:
            by_category.setdefault(category, []).append(squeezed(model.brand))
    sensors = Counter(kind for _, _, kinds in rows for kind in kinds)
    return {
        "modelCount": len(rows),
        "brandCount": len(brands),
        "brands": [{"vendor": name, "models": count} for name, count in sorted(brands.items())],
        "types": [
            {"category": name, "models": len(makers), "brands": len(set(makers))}
            for name, makers in sorted(by_category.items())
        ],
        "sensorKinds": [{"kind": name, "models": count} for name, count in sorted(sensors.items())],
    }


def _in_short(model: Model) -> Json:
    exposes = [f"{name}.{key}" for name, keys in model.capabilities.items() for key in keys]
    names = {"vendor": model.brand, "model": model.model, "description": model.description}
    return names | {"exposes": exposes}


def _in_full(model: Model) -> Json:
    categories, is_usable = (
        categories_of(model.capabilities),
        bool(model.capabilities or model.matter),
    )
    return _in_short(model) | {
        "id": model.name,
        "categories": categories,
        "sensorKinds": _sensors(model),
        "searchAliases": [],
        "supportDepth": _DEPTH | {"declaredWritable": not _WRITABLE.isdisjoint(categories)},
        "constraints": [],
        "constraintsTruncated": True,
        "dynamic": False,
        "acquisitionCategories": categories if is_usable else [],
        "acquisitionAllowed": is_usable,
        "acquisitionReason": "" if is_usable else "It has none of the hub's capabilities.",
        "powerClass": model.zigbee.power.upper() if model.zigbee else "UNKNOWN",
        "guidanceVendorId": None,
    }


def _sensors(model: Model) -> list[str]:
    return [name.removeprefix(_SENSOR) for name in model.capabilities if name.startswith(_SENSOR)]
