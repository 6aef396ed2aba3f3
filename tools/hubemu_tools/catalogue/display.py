"""Models and counts, as JSON and as lines for people."""

from collections.abc import Iterator
from typing import Any

import msgspec

from hubemu.catalogue import Key, Model, ZigbeeFacts

_REASONS = {
    "uncertified": "not certified",
    "testVendor": "of test vendors",
    "unnamed": "unnamed",
    "utilityType": "of a utility type",
    "unknownType": "of an unknown type",
}


def model_json(model: Model) -> dict[str, Any]:
    derived = {"name": model.name, "protocols": model.protocols, "capabilities": model.capabilities}
    return derived | {
        key: _camel_fields(value) for key, value in msgspec.structs.asdict(model).items()
    }


def _camel_fields(value: Any) -> Any:
    """Field names as in hubctl's other JSON. The keys of mappings are data, and stay."""
    if isinstance(value, tuple):
        return [_camel_fields(each) for each in value]
    if not isinstance(value, msgspec.Struct):
        return value
    return {
        name[0] + name.title().replace("_", "")[1:]: each
        for name, each in msgspec.to_builtins(value).items()
    }


def model_lines(model: Model) -> Iterator[str]:
    yield f"{model.name}: {model.description}"
    if model.zigbee:
        yield from _zigbee_lines(model.zigbee)
    if model.matter:
        yield "Matter (the ledger names a device type, and no clusters or features)"
        for each in model.matter:
            label = f", {each.product_label}" if each.product_label else ""
            yield f"  {each.ids}: {each.type_name}, software {each.software_version}{label}"
        if not model.zigbee:
            yield f"  Capabilities: {', '.join(model.capabilities) or 'none of ours'}"


def _zigbee_lines(facts: ZigbeeFacts) -> Iterator[str]:
    yield f"Zigbee, on {facts.power}"
    if facts.white_label_of:
        yield f"  White label of: {facts.white_label_of}"
    for identity in facts.identities:
        maker = f" by {identity.manufacturer!r}" if identity.manufacturer else ""
        yield f"  Reports itself as: {identity.model!r}{maker}"
    for part in facts.parts:
        yield f"  Endpoint {part.endpoint}" + (f" ({part.name})" if part.name else "")
        for capability, keys in part.capabilities.items():
            yield f"    {capability}: {', '.join(_key_text(*each) for each in keys.items())}"
    if not facts.parts:
        yield "  Capabilities: none of ours"
    if facts.buttons:
        yield f"  Buttons: {', '.join(facts.buttons)}"
    if facts.vendor_protocol:
        yield "  The real one speaks Tuya's datapoints, not standard clusters."
    if facts.unmodelled:
        yield f"  Not modelled: {', '.join(facts.unmodelled)}"


def _key_text(name: str, key: Key) -> str:
    if key.limits:
        return "{} ({:g} to {:g})".format(name, *key.limits)
    return f"{name} ({', '.join(key.choices)})" if key.choices else name


def stats_lines(stats: dict[str, Any]) -> Iterator[str]:
    zigbee, matter = stats["zigbee"], stats["matter"]
    yield f"All: {_tally(stats)}"
    yield f"  {stats['overlaps']:,} in both protocols, counted once"
    yield f"Zigbee: {_tally(zigbee)}"
    yield f"  {zigbee['whiteLabels']:,} are white labels of others"
    yield "  From {name} {version} ({license})".format(**zigbee["source"])
    if matter["source"] is None:
        yield "Matter: none yet. `hubctl catalogue update` fetches them from the CSA's ledger."
        return
    left_out = (f"{count:,} {_REASONS[reason]}" for reason, count in matter["leftOut"].items())
    yield f"Matter: {_tally(matter)}"
    yield f"  Grouped from {matter['editions']:,} certified product IDs"
    yield f"  Left out: {', '.join(left_out)}"
    yield "  From the CSA's ledger, read from {name} at {fetched}".format(**matter["source"])


def _tally(counts: dict[str, Any]) -> str:
    text = "{models:,} models of {brands:,} brands; {withCapabilities:,} have a capability of ours"
    return text.format(**counts)
