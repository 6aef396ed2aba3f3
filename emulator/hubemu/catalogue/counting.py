"""Turns the rows of both sources into models, one for each brand and model, and counts them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from .ledger import Ledger
from .records import Edition, Identity, Model, ZigbeeFacts
from .words import spelled, squeezed

Counts = dict[str, Any]

_TEST_VENDORS = range(0xFFF1, 0xFFF5)
_REASONS = ("testVendor", "uncertified", "unnamed", "utilityType", "unknownType")
_PLACEHOLDERS = {"", "na", "none", "null", "unknown", "tbd"}


class _Label(msgspec.Struct):
    brand: str
    model: str
    description: str = ""
    identities: tuple[Identity, ...] = ()


class _Row(msgspec.Struct):
    brand: str
    model: str
    description: str
    zigbee: ZigbeeFacts
    labels: tuple[_Label, ...] = ()


def counted(zigbee_table: bytes, ledger: Ledger | None) -> tuple[list[Model], Counts]:
    """The models in order of name, and the figures of `hubctl catalogue stats`."""
    heading, _, rows = zigbee_table.partition(b"\n")
    zigbee = _zigbee_models(msgspec.json.Decoder(_Row).decode_lines(rows))
    left_out = Counter(dict.fromkeys(_REASONS, 0))
    matter = _matter_models(list(_editions(ledger, left_out))) if ledger else {}
    both = zigbee.keys() & matter.keys()
    units = matter | zigbee | {u: replace(zigbee[u], matter=matter[u].matter) for u in both}
    models = [units[unit] for unit in sorted(units)]
    return models, {
        **_tally(models),
        "overlaps": len(both),
        "capabilities": dict(Counter(c for m in models for c in m.capabilities).most_common()),
        "zigbee": {
            **_tally(zigbee.values()),
            "whiteLabels": sum(bool(m.zigbee and m.zigbee.white_label_of) for m in zigbee.values()),
            "source": msgspec.json.decode(heading),
        },
        "matter": {
            **_tally(matter.values()),
            "editions": sum(len(model.matter) for model in matter.values()),
            "leftOut": dict(left_out),
            "source": ledger and {"name": ledger.source, "fetched": ledger.fetched},
        },
    }


def _tally(models: Iterable[Model]) -> Counts:
    listed = list(models)
    return {
        "models": len(listed),
        "brands": len({squeezed(model.brand) for model in listed}),
        "withCapabilities": sum(bool(model.capabilities) for model in listed),
    }


def _unit(model: Model) -> tuple[str, str]:
    return squeezed(model.brand), spelled(model.name)[len(spelled(model.brand)) :]


def _zigbee_models(rows: list[_Row]) -> dict[tuple[str, str], Model]:
    """A white label is a model of its own brand, unless the source defines that one itself."""
    originals = [Model(row.brand, row.model, row.description, row.zigbee) for row in rows]
    copies = [
        Model(
            label.brand,
            label.model,
            label.description or row.description,
            replace(
                row.zigbee,
                identities=label.identities or row.zigbee.identities,
                white_label_of=original.name,
            ),
        )
        for row, original in zip(rows, originals, strict=True)
        for label in row.labels
    ]
    return {_unit(model): model for model in reversed(originals + copies)}


def _editions(ledger: Ledger, left_out: Counter[str]) -> Iterator[Edition]:
    from ..matter.model import device_types

    types = {each.id: each for each in device_types()}
    vendors = {vendor.vendor_id: _tidy(vendor.vendor_name) for vendor in ledger.vendors}
    newest = {
        (each.vid, each.pid): each.software_version
        for each in sorted(ledger.certificates, key=lambda each: each.software_version)
        if each.value and each.certification_type == "matter"
    }
    for ids, row in sorted({(row.vid, row.pid): row for row in ledger.products}.items()):
        vendor, name = vendors.get(row.vid, ""), _tidy(row.product_name)
        device_type = types.get(row.device_type_id)
        if row.vid in _TEST_VENDORS:
            left_out["testVendor"] += 1
        elif ids not in newest:
            left_out["uncertified"] += 1
        elif not vendor or not name:
            left_out["unnamed"] += 1
        elif device_type is None:
            left_out["unknownType"] += 1
        elif device_type.classification != "simple":
            left_out["utilityType"] += 1
        else:
            texts = vendor, name, _tidy(row.product_label), _tidy(row.part_number)
            yield Edition(*ids, device_type.id, device_type.name, *texts, newest[ids])


def _tidy(text: str) -> str:
    return "" if squeezed(text) in _PLACEHOLDERS else " ".join(text.split())


def model_number(edition: Edition) -> str:
    """The part number, unless it is a filler such as "0", "37" or "Smart Plug"."""
    number = squeezed(edition.part_number).lstrip("0")
    is_filler = len(number) < 3 or not re.search(r"\d", number)
    return "" if is_filler else edition.part_number


def _matter_models(editions: list[Edition]) -> dict[tuple[str, str], Model]:
    """A model is a part number, as in Zigbee. The product's name stands in for a missing one,
    and is added to one that the vendor gives to several products.
    """
    names: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    keys = [(squeezed(each.vendor_name), spelled(model_number(each))) for each in editions]
    for key, edition in zip(keys, editions, strict=True):
        names[key].add(spelled(edition.product_name))
    groups: defaultdict[tuple[str, str], list[Model]] = defaultdict(list)
    for key, edition in zip(keys, editions, strict=True):
        name, number = edition.product_name, model_number(edition)
        if not number:
            number = name
        elif len(names[key]) > 1:
            number = name if spelled(number) in spelled(name) else f"{name} {number}"
        model = Model(edition.vendor_name, number, name, matter=(edition,))
        groups[_unit(model)].append(model)
    return {
        unit: replace(group[0], matter=tuple(each.matter[0] for each in group))
        for unit, group in groups.items()
    }
