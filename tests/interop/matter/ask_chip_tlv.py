"""The official SDK's TLV codec."""

from chip.tlv import TLVList, TLVReader, TLVWriter, float32, uint

from hubemu_tools.bench.scripts.serve import serve


def rewritten(text):
    writer = TLVWriter()
    writer.put(None, TLVReader(bytes.fromhex(text)).get()["Any"])
    return writer.encoding.hex()


def tags(text):
    return list(TLVReader(bytes.fromhex(text)).get()["Any"])


def written():
    writer = TLVWriter()
    writer.put(
        None,
        {
            1: [uint(0), uint(2**64 - 1), -129, 5, float32(1.5), 0.1, "é" * 200, b"\0", None, True],
            2: TLVList([(3, uint(1)), (None, False)]),
            (0, 70_000): uint(1),
            (None, 7): uint(2),
            (0xFFF1DEED, 1): uint(3),
        },
    )
    return writer.encoding.hex()


serve(rewritten, tags, written)
