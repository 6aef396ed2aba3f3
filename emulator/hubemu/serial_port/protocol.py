"""The packets of Espressif's serial loader, for both ends."""

import struct

from ..esp32.checksum import checksum

FLASH_BEGIN = 0x02
FLASH_DATA = 0x03
FLASH_END = 0x04
MEM_BEGIN = 0x05
MEM_END = 0x06
MEM_DATA = 0x07
SYNC = 0x08
WRITE_REG = 0x09
READ_REG = 0x0A
SPI_SET_PARAMS = 0x0B
SPI_ATTACH = 0x0D
READ_FLASH_SLOW = 0x0E
CHANGE_BAUDRATE = 0x0F
FLASH_DEFL_BEGIN = 0x10
FLASH_DEFL_DATA = 0x11
FLASH_DEFL_END = 0x12
SPI_FLASH_MD5 = 0x13
GET_SECURITY_INFO = 0x14
ERASE_FLASH = 0xD0
ERASE_REGION = 0xD1
READ_FLASH = 0xD2
RUN_USER_CODE = 0xD3

INVALID_MESSAGE = 0x05
FAILED_TO_ACT = 0x06
BAD_CHECKSUM = 0x07
WRITE_ERROR = 0x08
DEFLATE_ERROR = 0x0B
ERRORS = {
    INVALID_MESSAGE: "invalid message",
    FAILED_TO_ACT: "failed to act",
    BAD_CHECKSUM: "bad checksum",
    WRITE_ERROR: "the flash cannot be written to its state folder",
    DEFLATE_ERROR: "deflate error",
}

REQUEST = 0
REPLY = 1
HEADER = struct.Struct("<BBHI")  # direction, command, length, checksum or value

SYNC_DATA = b"\x07\x07\x12\x20" + b"\x55" * 32
STUB_GREETING = b"OHAI"
LONGEST_BLOCK = 16 * 1024
LONGEST_FRAME = HEADER.size + 16 + LONGEST_BLOCK
LONGEST_READ_BLOCK = 4096
READ_WINDOW = 64

# On a real chip this word is code in the mask ROM: safe to read, and never this value.
EMULATOR_REGISTER = 0x40001004
EMULATOR_MARK = int.from_bytes(b"hemu", "little")

# On the console's own line, asks for the lines that the console has kept. It is Ctrl-L.
# They follow a line that ends with the same character.
REPLAY = b"\x0c"


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def request(command: int, data: bytes = b"", check: int = 0) -> bytes:
    return HEADER.pack(REQUEST, command, len(data), check) + data


def block_request(command: int, sequence: int, block: bytes) -> bytes:
    return request(command, words(len(block), sequence, 0, 0) + block, checksum(block))


SYNC_REQUEST = request(SYNC, SYNC_DATA)


def is_sync(frame: bytes) -> bool:
    return frame[:4] == SYNC_REQUEST[:4] and frame[HEADER.size :] == SYNC_DATA
