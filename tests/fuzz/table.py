"""Each harness, its seeds, and the files whose coverage guides it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from . import lan, matter, radio, serial_lines, stored

ROOT = Path(__file__).parents[2]
FAILED = Path(__file__).with_name("failed")

_PACKAGES = {
    "cpc": "cpc/hubemu_cpc",
    "firmware": "firmware/hubemu_firmware",
    "tools": "tools/hubemu_tools",
}


class Target(NamedTuple):
    """`check` raises only if the parser is at fault. `seconds` are of CPU."""

    check: Callable[[bytes], object]
    seeds: Callable[[], Iterable[bytes]]
    seconds: int
    patterns: str

    def files(self):
        """A pattern is in the emulator's package, unless it starts with another's name."""
        for pattern in self.patterns.split():
            package, _, rest = pattern.rpartition(":")
            found = list((ROOT / _PACKAGES.get(package, "emulator/hubemu")).glob(f"{rest}.py"))
            assert found, pattern
            yield from found


# fmt: off
TARGETS = {
    "noise": Target(lan.noise, lan.noise_seeds, 120,
        "lan/frames lan/handshake lan/noise lan/connection"),
    "protobuf": Target(lan.protobuf, lan.protobuf_seeds, 120, "lan/protobuf lan/calls"),
    "envelope": Target(lan.envelope, lan.envelope_seeds, 120,
        "esp32/strict_json esp32/mcp_notes firmware:envelope firmware:dispatcher firmware:schema"
        " firmware:tools firmware:control firmware:matter_tool"),
    "tlv": Target(matter.elements, matter.element_seeds, 120, "firmware:tlv"),
    "matter-messages": Target(matter.messages, matter.message_seeds, 120,
        "matter/transport/* matter/im/*"),
    "matter-commissioning": Target(matter.commissioning, matter.commissioning_seeds, 60,
        "matter/security/[cp]ase matter/security/handshake matter/security/fields"
        " matter/controller/commissioner matter/node/root/operational_credentials"),
    "matter-certificates": Target(matter.credentials_of_nodes, matter.credential_seeds, 120,
        "matter/security/certificates matter/security/chain matter/security/der"
        " matter/security/x509 matter/attestation/*certificates matter/attestation/declaration"
        " matter/setup_code"),
    "cpc": Target(radio.cpc, radio.cpc_seeds, 120, "cpc:_*"),
    "ezsp": Target(radio.ezsp_frames, radio.ezsp_seeds, 120,
        "zigbee/ezsp* zigbee/layout zigbee/host mg24/coordinator mg24/ncp/*"
        " tools:cpc/decoding/zigbee"),
    "zcl": Target(radio.zcl_frames, radio.zcl_seeds, 120,
        "zigbee/zcl* zigbee/zdo* zigbee/clusters zigbee/groups zigbee/reporter zigbee/messages"
        " firmware:zigbee firmware:zigbee_paths"),
    "image": Target(stored.image, stored.image_seeds, 120,
        "firmware_image/format esp32/flash/partitions"),
    "nvs": Target(stored.nvs_pages, stored.nvs_seeds, 120, "esp32/flash/nvs*"),
    "nvs-records": Target(stored.nvs_records, stored.record_seeds, 60,
        "matter/controller/records matter/controller/authority strays firmware:inventory"),
    "gbl": Target(stored.gbl_file, stored.gbl_seeds, 120, "gecko/gbl"),
    "ash": Target(serial_lines.ash_frames, serial_lines.ash_seeds, 20,
        "framing/ash framing/stuffing tools:cpc/ash_ncp"),
    "hdlc": Target(serial_lines.hdlc_frames, serial_lines.hdlc_seeds, 10,
        "framing/framings framing/stuffing"),
    "h4": Target(serial_lines.h4_packets, serial_lines.h4_seeds, 10, "framing/framings"),
    "hci": Target(radio.hci_packets, radio.hci_seeds, 30,
        "ble/hci ble/controller ble/host tools:cpc/decoding/bluetooth"),
    "bthome": Target(radio.adverts, radio.advert_seeds, 20, "firmware:bthome* firmware:ble"),
    "spinel": Target(radio.spinel_frames, radio.spinel_seeds, 30,
        "thread/* mg24/border_router mg24/raw_radio tools:cpc/decoding/thread"),
    "xmodem": Target(serial_lines.xmodem_upload, serial_lines.xmodem_seeds, 20,
        "gecko/xmodem gecko/bootloader"),
    "loader": Target(serial_lines.loader_requests, serial_lines.loader_seeds, 30,
        "serial_port/slip serial_port/loader serial_port/transfers serial_port/registers"),
}
# fmt: on


def failed_inputs(name):
    return [path.read_bytes() for path in sorted(FAILED.glob(f"{name}.*"))]
