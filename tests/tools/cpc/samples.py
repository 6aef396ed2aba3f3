"""Frames with a secret in them, and frames without."""

from hubemu.framing.framings import LengthPrefixed
from hubemu.zigbee import ezsp

SECRET = bytes.fromhex("a1b2c3d4e5f60718293a4b5c6d7e8f90")
EZSP_13 = bytes.fromhex("0080000d024074")
counted = LengthPrefixed.encode


def ezsp_frame(control, name, **fields):
    codec = ezsp.codec(13)
    return codec.encode(1, control, name, codec.blank(control, name) | fields)


def unicast(cluster, message, profile=0x0104):
    fields = {"node": 0x1234, "source_endpoint": 1, "destination_endpoint": 1}
    return ezsp_frame(0, "sendUnicast", profile=profile, cluster=cluster, message=message, **fields)


def hci(header, body):
    return bytes.fromhex(header) + bytes([len(body)]) + body


def udp(payload):
    size = (8 + len(payload)).to_bytes(2)
    addresses = b"".join(b"\xfd" + bytes(14) + bytes([each]) for each in (1, 2))
    return (
        b"\x60\0\0\0" + size + b"\x11\x40" + addresses + b"\x15\xa4" * 2 + size + b"\0\0" + payload
    )


RADIO_HEADER = bytes.fromhex("418801cdab34120000")
SECRETS = {
    "setInitialSecurityState": (5, ezsp_frame(0, "setInitialSecurityState", network_key=SECRET)),
    "exportKey": (5, ezsp_frame(0x80, "exportKey", key=SECRET)),
    "importTransientKey": (5, ezsp_frame(0, "importTransientKey", key=SECRET)),
    "getTokenData": (5, ezsp_frame(0x80, "getTokenData", size=16, value=SECRET)),
    "getMfgToken": (5, ezsp_frame(0x80, "getMfgToken", value=SECRET)),
    "importKey, which the table lacks": (5, bytes.fromhex("0100011501") + SECRET),
    "an older EZSP's header": (5, bytes.fromhex("0100ff0068") + SECRET),
    "a long frame that starts as version": (5, bytes(3) + SECRET),
    "a lock's PIN": (5, unicast(0x0101, b"\x01\x07\x01\x10" + SECRET)),
    "Green Power": (5, unicast(0x0021, b"\x01\x07\x01" + SECRET, profile=0xA1E0)),
    "a maker's own command": (5, unicast(0x0006, b"\x05\x34\x12\x07\x01" + SECRET)),
    "a ZDO token": (5, unicast(0x8041, b"\x07\0" + SECRET, profile=0)),
    "network key": (12, b"\x81\x03\x46" + SECRET),
    "PSKc": (12, b"\x81\x06\x4b" + SECRET),
    "MAC keys on a second interface": (12, b"\x91\x03\x80\x10\x01\x01" + counted(SECRET)),
    "dataset": (12, b"\x81\x03\x98\x2a" + counted(b"\x46" + SECRET)),
    "several properties": (12, b"\x81\x16" + counted(b"\x46" + SECRET)),
    "peeked memory": (9, b"\x81\x13" + SECRET),
    "UDP": (12, b"\x81\x03\x72" + counted(udp(SECRET))),
    "a radio frame": (12, b"\x81\x03\x71" + counted(RADIO_HEADER + SECRET + b"cs") + b"\x0f"),
    "link key reply": (14, hci("010b04", bytes(6) + SECRET)),
    "link key notification": (14, hci("0418", bytes(6) + SECRET + b"\0")),
    "enable encryption": (14, hci("011920", bytes(12) + SECRET)),
    "LTK reply": (14, hci("011a20", bytes(2) + SECRET)),
    "resolving list": (14, hci("012720", bytes(7) + SECRET * 2)),
    "LE encrypt's result": (14, hci("040e", b"\x01\x17\x20\0" + SECRET)),
    "DH key": (14, hci("043e", b"\x09\0" + SECRET * 2)),
    "a vendor's command": (14, hci("0101fc", SECRET)),
    "SMP": (14, b"\x02\x01\x20" + counted(b"\x11\0\x06\0\x06" + SECRET)),
    "the rest of an SMP message": (14, b"\x02\x01\x10" + counted(SECRET)),
    "the security endpoint": (1, SECRET),
    "a user's endpoint": (90, SECRET),
}
HARMLESS = {
    "EZSP sendUnicast 0x1234 0x0006 command 0x01": (5, unicast(0x0006, b"\x01\x07\x01")),
    "EZSP permitJoining": (5, ezsp_frame(0, "permitJoining", seconds=60)),
    "Spinel set 0x21": (12, b"\x81\x03\x21\x0f"),
    "HCI set scan enable": (14, hci("010c20", b"\x01\0")),
}
