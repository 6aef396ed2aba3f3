"""Made-up downloads, laid out as Home Assistant's."""

import json
from base64 import b64encode


def b64(data):
    return b64encode(data).decode()


SERIAL, UNIQUE_ID, BRIDGED_SERIAL = "SN-40917733", "7C1D0E55A9B34F02", "BR-5521-0098"
SSID, THREAD_NAME, MAC = "Casa Müller 5G", "ha-thread-91ac", bytes.fromhex("a4c138f09e77")
CERTIFICATE, LOCK_KEY = b"certificate of the owner", b"key of the lock's reader"
EXTENDED_ADDRESS = 0x9E51C0FFEE123456
SECRETS = [
    *(each.encode() for each in (SERIAL, UNIQUE_ID, BRIDGED_SERIAL, SSID, THREAD_NAME)),
    *(b"Our fabric", b"192.168.7.23", b"Oak Lane 12", MAC, CERTIFICATE, LOCK_KEY),
    *(EXTENDED_ADDRESS.to_bytes(8, order) for order in ("big", "little")),
    str(EXTENDED_ADDRESS).encode(),
]
VENDOR_CLUSTER, VENDOR_ATTRIBUTE = 0x1234FC01, 0x12340001


def leaks_in(data):
    """As it is, in base64, in hex or escaped as in JSON."""
    return [
        secret
        for secret in SECRETS
        for spelling in (
            secret,
            b64encode(secret),
            secret.hex().encode(),
            json.dumps(secret.decode(errors="replace")).encode()[1:-1],
        )
        if spelling.lower() in data.lower()
    ]


def endpoint(number, types, clusters, parts=()):
    """`clusters` has each one's values by attribute, and its `features` and `commands`."""
    listed = [{"0": each, "1": 1} for each in types]
    descriptor = {0: listed, 1: [29, *clusters], 2: [], 3: list(parts)}
    attributes = {}
    for cluster, given in {29: descriptor, **clusters}.items():
        values = {key: value for key, value in given.items() if isinstance(key, int)}
        values[0xFFFB] = [*values, 0xFFF8, 0xFFF9, 0xFFFB, 0xFFFC, 0xFFFD]
        values |= {0xFFF9: given.get("commands", []), 0xFFFC: given.get("features", 0), 0xFFFD: 2}
        attributes |= {f"{number}/{cluster}/{key}": value for key, value in values.items()}
    return attributes


def node(product, *endpoints, root=None, label=""):
    about = {1: "Acmé", 2: 0x1234, 3: product, 4: 77, 5: label, 6: "**REDACTED**", 9: 31}
    own = {
        40: about | {10: "3.1", 12: "P-77", 15: SERIAL, 18: UNIQUE_ID},
        49: {1: [{"0": b64(SSID.encode()), "1": True}], 6: b64(SSID.encode()), "features": 2},
        51: {0: [{"0": "if0", "1": True, "4": b64(MAC), "5": [], "6": [], "7": 4}]},
        53: {2: THREAD_NAME, 63: EXTENDED_ADDRESS},
        62: {0: [{"1": b64(CERTIFICATE), "254": 1}], 1: [{"5": "Our fabric", "254": 1}]},
        64: {0: [{"0": "serial", "1": "Oak Lane 12"}, {"0": "colour", "1": "white"}]},
        65: {0: [{"0": "address", "1": "Oak Lane 12"}]},
    }
    attributes = {path: value for each in endpoints for path, value in each.items()}
    parts = sorted({int(path.partition("/")[0]) for path in attributes})
    return {"node_id": 9, "attributes": endpoint(0, [22], own | (root or {}), parts) | attributes}


def on_off(is_on):
    return {6: {0: is_on, "commands": [0, 1, 2]}}


def battery(level):
    return {47: {0: 1, 1: 0, 2: "Cell", 12: level * 2, 14: 0, 15: False, 16: 2, "features": 2}}


def bridged(label, reachable=True):
    return {57: {5: label, 15: BRIDGED_SERIAL, 17: reachable, 18: UNIQUE_ID}}


def plug(is_on=True):
    """With its meter on an endpoint of its own."""
    vendor = {
        VENDOR_ATTRIBUTE: 230.5,
        VENDOR_ATTRIBUTE + 1: -4,
        VENDOR_ATTRIBUTE + 2: b64(SERIAL.encode()),
        VENDOR_ATTRIBUTE + 3: EXTENDED_ADDRESS,
        VENDOR_ATTRIBUTE + 4: [{"0": 7, "1": SSID}],
        "commands": [1],
    }
    meter = {144: {0: 2, 4: 231_000, 8: 4_200_500 * is_on, "features": 2}}
    meter[145] = {1: {"0": 12_500_000}, "features": 5}
    return node(
        "Plug",
        endpoint(1, [0x10A], on_off(is_on) | {VENDOR_CLUSTER: vendor}),
        endpoint(2, [0x510], meter),
    )


def weather():
    """With its battery on the root."""
    return node(
        "Weather",
        endpoint(1, [0x302], {1026: {0: 1603, 1: -4000, 2: 8500}}),
        endpoint(2, [0x307], {1029: {0: 8066, 1: 0, 2: 10000}}),
        root=battery(60),
    )


def bridge():
    lock = {257: {0: 2, 1: 0, 2: True, 37: 0, 38: 0xFFF6, 128: b64(LOCK_KEY), "commands": [0, 1]}}
    cover = {258: {7: 9, 10: 0, 11: 2500, 14: 2500, "features": 5, "commands": [0, 1, 2, 5]}}
    return node(
        "Bridge",
        endpoint(1, [0x0E], {}, [7, 20, 21, 40]),
        endpoint(7, [0x100, 0x13], on_off(False) | bridged(f"Hall light {MAC.hex()}")),
        endpoint(20, [0x13], bridged(f"Door {BRIDGED_SERIAL}") | battery(35), [21]),
        endpoint(21, [0x0A], lock),
        endpoint(40, [0x202, 0x13], cover | bridged("Blind 192.168.7.23")),
        label=f"Bridge {SSID}",
    )


def download(*nodes):
    """A device's, or with several the integration's."""
    info = {"fabric_id": 2, "compressed_fabric_id": EXTENDED_ADDRESS}
    data = {"server_info": info, "node": nodes[0]}
    if len(nodes) > 1:
        data = {"server": {"info": info, "nodes": nodes, "events": []}}
    return {"home_assistant": {}, "integration_manifest": {"domain": "matter"}, "data": data}


def save(folder, *nodes, name="download.json"):
    path = folder / name
    path.write_text(json.dumps(download(*nodes), indent=2, ensure_ascii=False), "utf-8")
    return path
