"""What the host sets up after each reset: version, configuration, policies and endpoints."""

from ...zigbee import ezsp
from ...zigbee.ezsp import Fields
from ...zigbee.wire import LONGEST_MESSAGE, Malformed, decode_ids
from .stack import COUNTERS, Command, Stack

ADDRESS_TABLE, MULTICAST_TABLE, CHILD_TABLE, KEY_TABLE = 0x05, 0x06, 0x11, 0x1E
TRANSIENT_KEY_SECONDS = 0x36
MOST_UNICASTS = 128

_MESH_STACK = 2
# The EmberZNet release that brought each version of EZSP, or a later one that has it.
_RELEASES = {
    13: (7, 4, 4),
    14: (8, 0, 2),
    16: (8, 1, 0),
    17: (8, 2, 0),
    18: (8, 2, 2),
    19: (9, 1, 0),
}
_MOST_ENDPOINTS, _LAST_ENDPOINT, _LONGEST_CLUSTER_LISTS = 32, 0xFE, 200

# ID: the default and the largest. These take memory, which a running stack has already shared out.
_SIZES = {
    0x01: (255, 255),  # Packet buffers
    0x02: (16, 26),  # Neighbours
    ezsp.UNICAST_COUNT_CONFIG: (10, MOST_UNICASTS),
    0x04: (3, 127),  # Bindings
    ADDRESS_TABLE: (8, 250),
    MULTICAST_TABLE: (8, 250),
    0x07: (16, 255),  # Routes
    0x08: (8, 255),  # Route discoveries
    CHILD_TABLE: (32, 64),
    0x19: (0, 250),  # The trust centre's addresses
    0x1A: (7, 255),  # Source routes
    KEY_TABLE: (12, 127),
    0x2B: (15, 254),  # Broadcasts
    0x2D: (1, 1),  # Networks
    0x34: (16, 255),  # Retries
}
_CONFIG = _SIZES | {
    ezsp.STACK_PROFILE_CONFIG: (2, 2),
    ezsp.SECURITY_LEVEL_CONFIG: (5, 5),
    0x10: (30, 255),  # Hops
    0x12: (3000, 30000),  # Milliseconds for which a message waits for a sleeping child
    0x13: (8, 14),  # A child's timeout, as a power of two
    0x17: (0, 3),  # Transmit power mode
    0x18: (0, 1),  # No relaying
    0x1C: (1, 8),  # Fragment window
    0x1D: (0, 0xFFFF),  # Fragment delay
    0x1F: (1600, 0xFFFF),  # Milliseconds to wait for an acknowledgement
    0x22: (2, 63),  # Reports of a PAN ID conflict
    0x2A: (0, 0x0F),  # Which ZDO requests the host sees
    0x2E: (0, 1),  # Multicasts reach sleeping devices
    0x33: (1, 1),  # Flow control of many-to-one routes
    TRANSIENT_KEY_SECONDS: (300, 0xFFFF),
    0x38: (300, 0xFFFF),  # Seconds for rejoins with the well-known key
}
# ID: the default decision.
_POLICIES = {0: 0x00, 1: 0x10, 2: 0x20, 3: 0x30, 4: 0x40, 5: 0x50, 6: 0x60, 7: 0x63, 8: 0, 9: 0}


def config(stack: Stack, config_id: int) -> int:
    value: int = stack.ram["config"].get(config_id, _CONFIG[config_id][0])
    return value


def policy(stack: Stack, policy_id: int) -> int:
    decision: int = stack.ram["policies"].get(policy_id, _POLICIES[policy_id])
    return decision


def release(stack: Stack) -> tuple[int, int, int]:
    return _RELEASES[stack.codec.version]


def version(stack: Stack, fields: Fields) -> Fields:
    stack.ram["agreed"] = fields["version"] == stack.codec.version
    major, minor, patch = release(stack)
    packed = major << 12 | minor << 8 | patch << 4
    return {"version": stack.codec.version, "stack_type": _MESH_STACK, "stack_version": packed}


def _get_config(stack: Stack, fields: Fields) -> Fields | int:
    if fields["config"] not in _CONFIG:
        return stack.status.invalid_id
    return {"status": stack.status.ok, "value": config(stack, fields["config"])}


def _set_config(stack: Stack, fields: Fields) -> int:
    config_id, value = fields["config"], fields["value"]
    if config_id not in _CONFIG:
        return stack.status.invalid_id
    if config_id in _SIZES and (stack.ram["up"] or stack.starting):
        return stack.status.too_late
    if value > _CONFIG[config_id][1]:
        return stack.status.out_of_memory if config_id in _SIZES else stack.status.invalid_value
    stack.ram["config"][config_id] = value
    return stack.status.ok


def _get_policy(stack: Stack, fields: Fields) -> Fields | int:
    if fields["policy"] not in _POLICIES:
        return stack.status.invalid_id
    return {"status": stack.status.ok, "decision": policy(stack, fields["policy"])}


def _set_policy(stack: Stack, fields: Fields) -> int:
    if fields["policy"] not in _POLICIES:
        return stack.status.invalid_id
    stack.ram["policies"][fields["policy"]] = fields["decision"]
    stack.invite_again()
    return stack.status.ok


def _add_endpoint(stack: Stack, fields: Fields) -> int:
    endpoints, number = stack.ram["endpoints"], fields["endpoint"]
    servers, size = fields["servers"], 2 * (fields["servers"] + fields["clients"])
    if len(fields["clusters"]) < size:
        raise Malformed("truncated cluster lists")
    if stack.ram["up"] or stack.starting:
        return stack.status.too_late
    if number in endpoints or not 0 < number <= _LAST_ENDPOINT:
        return stack.status.invalid_value
    if len(endpoints) == _MOST_ENDPOINTS or size > _LONGEST_CLUSTER_LISTS:
        return stack.status.out_of_memory
    clusters = decode_ids(fields["clusters"][:size])
    described = [fields[name] for name in ("profile", "device_type", "version")]
    endpoints[number] = [*described, clusters[:servers], clusters[servers:]]
    return stack.status.ok


def _set_manufacturer(stack: Stack, fields: Fields) -> int:
    stack.ram["manufacturer"] = fields["code"]
    return stack.status.ok


def _read_counters(stack: Stack, fields: Fields) -> Fields:
    counts = stack.ram["counts"]
    return {"counts": b"".join(min(each, 0xFFFF).to_bytes(2, "little") for each in counts)}


def _read_and_clear_counters(stack: Stack, fields: Fields) -> Fields:
    response = _read_counters(stack, fields)
    stack.ram["counts"] = [0] * COUNTERS
    return response


COMMANDS: dict[str, Command] = {
    "version": version,
    "nop": lambda stack, fields: {},
    "echo": lambda stack, fields: fields,
    "getEui64": lambda stack, fields: {"eui64": stack.ram["eui64"]},
    "maximumPayloadLength": lambda stack, fields: {"size": LONGEST_MESSAGE},
    "getConfigurationValue": _get_config,
    "setConfigurationValue": _set_config,
    "getPolicy": _get_policy,
    "setPolicy": _set_policy,
    "addEndpoint": _add_endpoint,
    "setManufacturerCode": _set_manufacturer,
    "readCounters": _read_counters,
    "readAndClearCounters": _read_and_clear_counters,
    # Every device is one hop away, so there are no routes for these to act on.
    "setConcentrator": lambda stack, fields: stack.status.ok,
    "setSourceRouteDiscoveryMode": lambda stack, fields: {"time_left": 0xFFFFFFFF},
}
