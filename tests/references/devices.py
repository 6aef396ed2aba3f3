from hubemu.esp32.loader import stock_image
from hubemu.matter import model
from hubemu.matter.devices import modelled_commands
from hubemu_firmware.capabilities import CAPABILITIES
from hubemu_firmware.entity_types import type_of_field
from hubemu_firmware.schema import describe

from .markdown import code, table


def capabilities():
    rows = [
        [
            code(f"{capability.name}.{field.key}"),
            f"{describe(field.schema)} {field.unit or ''}".strip() if field.schema else "",
            ("`set`" if field.schema else "`press`") if field.writable else "",
            capability.entity or type_of_field(field).name,
        ]
        for capability in CAPABILITIES
        for field in capability.fields
        if not field.internal
    ]
    return table(["Field", "Value", "Command", "LAN entity"], rows)


def paths(protocol):
    headings, rows_of = {
        "zigbee": (["Cluster", "Attributes", "Commands", "When"], _zigbee),
        "matter": (["Cluster", "Attributes", "Commands", "Events", "When"], _matter),
        "bthome": (["Objects"], _bthome),
    }[protocol]
    rows = [
        [code(f"{capability['capability']}.{field['key']}"), *cells]
        for capability in stock_image().paths()["capabilities"]
        for field in capability["fields"]
        if protocol in field
        for cells in rows_of(field[protocol], capability)
    ]
    return table(["Field", *headings], rows)


def matter_commands():
    clusters = {}
    for cluster, names in modelled_commands().items():
        clusters.setdefault(", ".join(names), []).append(cluster)
    return table(
        ["Cluster", "Commands"], [[", ".join(of), names] for names, of in clusters.items()]
    )


def _zigbee(path, capability):
    conditions = [
        f"{what} {_hex(numbers)}"
        for key, what in [
            ("deviceTypes", "Device type"),
            ("cluster", "Cluster"),
            ("zoneType", "Zone type"),
        ]
        if (numbers := capability["zigbee"].get(key))
    ]
    for each in (path, *path.get("alternatives", [])):
        condition = "; ".join(conditions) if each is path else f"Or else, as {each['name']}"
        yield [_hex(each["cluster"]), _hex(each.get("attributes")), _commands(each), condition]


def _matter(paths, capability):
    for path in paths:
        conditions = [
            f"{what} {_hex(path[key])}"
            for key, what in [("deviceTypes", "Device type"), ("features", "Feature bits")]
            if key in path
        ]
        yield [
            f"{_hex(path['cluster'])} {model.cluster(path['cluster']).name}",
            _hex(path.get("attributes")),
            _commands(path),
            _hex(path.get("events"), 2),
            "; ".join(conditions),
        ]


def _bthome(path, capability):
    yield [_hex(path["objects"], 2)]


def _commands(path):
    if path.get("writesAttribute"):
        return "A write"
    return _hex(path.get("commands"), 2) + (", timed" if path.get("timed") else "")


def _hex(numbers, digits=4):
    numbers = [numbers] if isinstance(numbers, int) else numbers or []
    return ", ".join(f"0x{number:0{digits}X}" for number in numbers)
