"""What the bootloader and its user say to each other."""

import re

BITRATE = 115_200

UPLOAD = b"1"
RUN = b"2"
INFO = b"3"

PROMPT = b"BL > "
UPLOAD_BEGINS = b"\r\nbegin upload\r\n\0"
COMPLETE = b"\r\nSerial upload complete\r\n"
ABORTED = b"\r\nSerial upload aborted\r\n"
FAILURE = re.compile(rb"(?:block|file) error 0x([0-9A-Fa-f]{2})")

_FIRST_FILE_ERROR = 0x40


def menu(version: int) -> bytes:
    choices = "1. upload gbl\r\n2. run\r\n3. ebl info\r\n"
    return f"\r\nGecko Bootloader v{version_text(version)}\r\n{choices}".encode() + PROMPT


def version_text(version: int) -> str:
    return f"{version >> 24}.{version >> 16 & 0xFF:02}.{version & 0xFFFF:02}"


def failure(code: int) -> bytes:
    sort = "file" if code >= _FIRST_FILE_ERROR else "block"
    return ABORTED + f"\0\r\n{sort} error 0x{code:02X}\r\n".encode()
