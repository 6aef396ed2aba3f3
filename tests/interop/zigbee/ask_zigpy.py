"""Runs in the peers' environment: ZDO and ZCL as zigpy reads and writes them.

Clusters, commands, attributes and enum values go by zigpy's names in both directions.
"""

import enum

import zigpy.types as t
from zigpy.profiles import zha
from zigpy.zcl import Cluster, foundation
from zigpy.zdo import types as zdo

from hubemu_tools.bench.scripts.serve import serve

CLUSTERS = {cluster.__name__: cluster for cluster in Cluster._registry.values()}
GENERAL = {command.name: command for command in foundation.GENERAL_COMMANDS.values()}


def plain(value):
    if isinstance(value, t.Bool):
        return bool(value)
    if isinstance(value, enum.Flag):
        assert sum(flag.value for flag in value) == value.value, f"undefined bits in {value!r}"
        return sorted(flag.name for flag in value)
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, t.EUI64):
        return str(value).replace(":", "")
    if isinstance(value, t.Struct):
        return {name: plain(each) for name, each in value.as_dict(skip_missing=True).items()}
    if isinstance(value, list):
        return [plain(each) for each in value]
    return value


def typed(kind, value):
    if kind is t.EUI64:
        return t.EUI64.deserialize(bytes.fromhex(value)[::-1])[0]
    if issubclass(kind, t.Struct):
        kinds = {field.name: field.type for field in kind.fields}
        return kind(**{name: typed(kinds[name], each) for name, each in value.items()})
    return kind[value] if issubclass(kind, enum.Enum) and isinstance(value, str) else kind(value)


def attribute_name(cluster, attribute):
    known = cluster.attributes.get(attribute)
    return f"{attribute:#06x}" if known is None else known.name


def attribute_id(cluster, name):
    return int(name, 16) if name.startswith("0x") else cluster.attributes_by_name[name].id


def checked(cluster, attribute, zcl_type, value=None):
    """The value in its attribute's own type, if the type on the wire is the standard's."""
    known = cluster.attributes.get(attribute)
    if known is None:
        return None if value is None else int(value)
    assert zcl_type == known.zcl_type, f"{known.name} has type {known.zcl_type!r}"
    return None if value is None else plain(known.type(value))


def read_record(cluster, record):
    """An attribute's value, its reporting configuration, or the status that stands for either."""
    if isinstance(record, foundation.AttributeReportingConfig):
        checked(cluster, record.attrid, record.datatype)
        return [record.min_interval, record.max_interval, record.reportable_change]
    if getattr(record, "value", None) is None:
        return plain(record.status)
    return checked(cluster, record.attrid, record.value.type, record.value.value)


def general_arguments(cluster, name, command):
    if name == "Default_Response":
        return plain(command)
    [records] = command.as_dict().values()
    if name == "Read_Attributes":
        return [attribute_name(cluster, each) for each in records]
    # A success for all attributes names none.
    return {
        "all" if each.attrid is None else attribute_name(cluster, each.attrid): read_record(
            cluster, each
        )
        for each in records
    }


def decode_zcl(cluster_id, text):
    cluster, data = Cluster._registry[cluster_id], bytes.fromhex(text)
    header, body = foundation.ZCLHeader.deserialize(data)
    from_server = header.direction == foundation.Direction.Server_to_Client
    if header.frame_control.is_general:
        commands = foundation.GENERAL_COMMANDS
    else:
        commands = cluster.client_commands if from_server else cluster.server_commands
    name, schema = commands[header.command_id].name, commands[header.command_id].schema
    command, rest = schema.deserialize(body)
    assert not rest, f"{rest.hex()} is left over"
    for record in getattr(command, "config_records", ()):
        # zigpy reads none for a discrete type, yet needs one to write the record.
        vars(record).setdefault("reportable_change", 0)
    assert header.serialize() + command.serialize() == data, "zigpy would write other bytes"
    general = header.frame_control.is_general
    return {
        "cluster": cluster.__name__,
        "sequence": header.tsn,
        "from_server": from_server,
        "command": name,
        "arguments": general_arguments(cluster, name, command) if general else plain(command),
    }


def decode_zdo(cluster_id, text):
    header, body = zdo.ZDOHeader.deserialize(cluster_id, bytes.fromhex(text))
    names, kinds = zdo.CLUSTERS[cluster_id]
    values, rest = t.deserialize(body, kinds)
    assert not rest, f"{rest.hex()} is left over"
    arguments = {n: plain(v) for n, v in zip(names, values, strict=True) if v is not None}
    if descriptor := arguments.get("SimpleDescriptor"):
        assert values[-1].serialize() == body[3:], "the descriptor's length is wrong"
        descriptor["device_type"] = zha.DeviceType(descriptor["device_type"]).name
        servers = descriptor["input_clusters"]
        descriptor["input_clusters"] = [Cluster._registry[each].__name__ for each in servers]
    return {
        "cluster": "ZDO",
        "sequence": header.tsn,
        "from_server": header.is_reply,
        "command": zdo.ZDOCmd(cluster_id).name,
        "arguments": arguments,
    }


def write_record(cluster, name, value):
    """A value may be `{"as": a ZCL type's name, "value": ...}`, to go against the standard."""
    if isinstance(value, dict):
        data_type, value = foundation.DataType[value["as"]], value["value"]
    else:
        known = cluster.attributes_by_name[name]
        data_type, value = (
            foundation.DataType.from_type_id(known.zcl_type),
            typed(known.type, value),
        )
    content = foundation.TypeValue(type=data_type.type_id, value=data_type.python_type(value))
    return foundation.Attribute(attrid=attribute_id(cluster, name), value=content)


def reporting_record(cluster, name, limits):
    record = foundation.AttributeReportingConfig()
    record.direction = foundation.ReportingDirection.SendReports
    record.attrid = attribute_id(cluster, name)
    record.datatype = cluster.attributes[record.attrid].zcl_type
    record.min_interval, record.max_interval, record.reportable_change = limits
    return record


RECORDS = {
    "Read_Attributes": lambda cluster, names: [attribute_id(cluster, each) for each in names],
    "Write_Attributes": lambda cluster, all: [write_record(cluster, *each) for each in all.items()],
    "Configure_Reporting": lambda cluster, all: [
        reporting_record(cluster, *each) for each in all.items()
    ],
}


def encode_zcl(cluster_name, sequence, name, arguments):
    cluster = CLUSTERS[cluster_name]
    if name in GENERAL:
        command, make_header = GENERAL[name], foundation.ZCLHeader.general
    else:
        command, make_header = cluster.commands_by_name[name], foundation.ZCLHeader.cluster
    if name in RECORDS:
        body = command.schema(RECORDS[name](cluster, arguments))
    else:
        body = command.schema(**arguments)
    header = make_header(sequence, command.id)
    return cluster.cluster_id, (header.serialize() + body.serialize()).hex()


def encode_zdo(sequence, name, arguments):
    names, kinds = zdo.CLUSTERS[zdo.ZDOCmd[name]]
    values = [typed(kind, arguments[each]) for each, kind in zip(names, kinds, strict=True)]
    return zdo.ZDOCmd[name], (bytes([sequence]) + t.serialize(values, kinds)).hex()


def cluster_id(name):
    return CLUSTERS[name].cluster_id


def cluster_title(number):
    return next(name for name, each in CLUSTERS.items() if each.cluster_id == number)


def attribute(cluster_id, attribute_id):
    """Its cluster's name, its own, and its access, which is None if zigpy does not define it."""
    cluster = Cluster._registry[cluster_id]
    known = cluster.attributes.get(attribute_id)
    return cluster.__name__, attribute_name(cluster, attribute_id), known and plain(known.access)


def device_type(number):
    return zha.DeviceType(number).name


serve(
    decode_zcl,
    decode_zdo,
    encode_zcl,
    encode_zdo,
    cluster_id,
    cluster_title,
    attribute,
    device_type,
)
