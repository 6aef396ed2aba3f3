"""A blocking CPC host, and GBL files."""

import json
import struct
import time
import zlib

import serial

from hubemu.zigbee import ezsp
from hubemu_cpc import Connected, LinkDown, Message, Primary, Ready

HOME = {"devices": [{"name": "Desk lamp", "kind": "light"}]}
PATIENCE = 20
ASK_VERSION = bytes.fromhex("14000a00c455d30200040003000000db12")

HEADER, INFO, PROGRAM, BOOTLOADER = 0x03A617EB, 0xF40A0AF4, 0xFD0303FD, 0xF50909F5
METADATA, END = 0xF60808F6, 0xFC0404FC


def tag(number, body):
    return struct.pack("<II", number, len(body)) + body


def gbl_of(*tags, flags=0):
    start = tag(HEADER, struct.pack("<II", 0x03000000, flags)) + b"".join(tags)
    start += struct.pack("<II", END, 4)
    return start + struct.pack("<I", zlib.crc32(start))


def application(version="9.8.7", size=1000, flags=0):
    info = tag(INFO, struct.pack("<III16x", 1, 42, 0))
    program = tag(PROGRAM, struct.pack("<I", 0x08006000) + bytes(n % 251 for n in range(size)))
    metadata = tag(METADATA, json.dumps({"cpc_version": version}).encode()) if version else b""
    return gbl_of(info, program, metadata, flags=flags)


def damaged(file):
    return file[:200] + bytes([file[200] ^ 1]) + file[201:]


def open_port(port, baud=115200):
    return serial.serial_for_url(port, baud, timeout=PATIENCE)


def eventually(is_done):
    deadline = time.monotonic() + PATIENCE
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Host:
    def __init__(self, port, baud=115200, **options):
        self.line = serial.serial_for_url(port, baud, timeout=0.002)
        self.primary = Primary(**options)
        self.events = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.line.close()

    def start(self, *endpoints):
        """Returns `Ready` or `LinkDown`."""
        self.primary.start(_now())
        outcome = self.next(Ready | LinkDown)
        for endpoint in endpoints:
            self.primary.connect(endpoint, _now())
            self.next(Connected)
        return outcome

    def do(self, method, *args):
        getattr(self.primary, method)(*args, _now())

    def ask(self, endpoint, message):
        self.do("send", endpoint, message)
        return self.next(Message).data

    def ezsp_version(self):
        return self.ask(ezsp.CPC_ENDPOINT, bytes.fromhex("00000004"))[3]

    def next(self, sort):
        deadline = time.monotonic() + PATIENCE
        while True:
            self.line.write(self.primary.data_to_send())
            while self.events:
                if isinstance(event := self.events.pop(0), sort):
                    return event
            assert time.monotonic() < deadline, f"no {sort}"
            self.events += self.primary.receive(self.line.read(4096), _now())
            self.events += self.primary.handle_timer(_now())


def _now():
    return time.monotonic_ns() // 1000
