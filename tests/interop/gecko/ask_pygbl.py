"""Makes and reads GBL files with pygbl. Runs in the radio peers' environment."""

import json
import random

import pygbl
from cryptography.hazmat.primitives.asymmetric import ec

from hubemu_tools.bench.scripts.serve import serve


def make(variant, size):
    tags = [
        pygbl.GBL3Header(version=3, type=pygbl.GBL3Type.NONE),
        pygbl.GBL3ApplicationInfo(
            type=pygbl.GBL3ApplicationType.ZIGBEE, version=7, capabilities=0, product_id=bytes(16)
        ),
        pygbl.GBL3EraseProg(address=0x08006000, data=random.Random(1).randbytes(size)),
    ]
    if variant == "metadata":
        metadata = {"metadata_version": 2, "sdk_version": "4.4.4", "cpc_version": "4.4.9"}
        tags.append(pygbl.GBL3Metadata(metadata=json.dumps(metadata).encode()))
    if variant == "bootloader":
        version = pygbl.BootloaderVersion(major=3, minor=1, customer=2)
        tags.insert(2, pygbl.GBL3Bootloader(version=version, address=0x08000000, data=bytes(64)))
    image = pygbl.GBL3Image(tags).regenerate_crc()
    if variant == "compressed":
        image = image.compress(pygbl.GBL3Compression.LZMA)
    if variant == "encrypted":
        image = image.encrypt(bytes(16))
    if variant == "signed":
        image = image.sign(ec.generate_private_key(ec.SECP256R1()))
    return image.serialize().hex()


def accepts(files):
    def is_good(file):
        try:
            return bool(pygbl.GBL3Image.from_bytes(bytes.fromhex(file)))
        except (pygbl.GBLError, ValueError):
            return False

    return list(map(is_good, files))


serve(make, accepts)
