"""Decides which of a hub's words may go into a report that leaves the home.

A hub may key an object by room, or list its devices in a schema. No pattern tells such a name from
a member's, so a name is shown only if it is made of words that are known to say nothing of a home.
"""

import re
from functools import cache

from hubemu.esp32.loader import stock_image

from .vendor import ARGUMENT_NAMES, TOOL_NAMES

HIDDEN = "<hidden>"

_NAME = re.compile(r"\$?[a-z][A-Za-z_.-]{0,47}")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_VERSION = re.compile(r"\d{1,4}(\.\d{1,4}){1,2}")
_PROTOCOL_WORDS = """
    accepted additional address admission admitted after age all allocated any argument array at
    attribute auto available block boolean boot busy bytes cancel capabilities capacity category
    changed clock code collect complete completion const contains content cool count cursor data
    default definitions defs denied device devices done dropped effect end endpoint endpoints
    entries enum error errors event examples exclusive expired expires fabric failed field fields
    first flags forbidden format found free freshness handle has heap heat home hub id ids if index
    integer internal invalid inventory invoke item items keys kind known label largest last latest
    length limit list local lowest max message meta min minimum missing model monotonic more ms
    multiple name next no node not now null number object observation observations observed of off
    ok on one only outcome page path pattern pending physical press properties property protocol
    psram quality queued ram reason received record records ref refused rejected replay replayed
    reported request requested required result results revision room rooms schema seconds seen seq
    sequence set size source spiram stack stale start state states status string subscribe success
    supported tenant text then thing things time timestamp title total truncated type types unique
    unit unknown unsupported updated uptime used values writable wrong zigbee
"""


def public(name: object) -> str:
    if isinstance(name, str) and _NAME.fullmatch(name) and _words(name) <= _vocabulary():
        return name
    return HIDDEN


def public_version(version: object) -> str | None:
    return version if isinstance(version, str) and _VERSION.fullmatch(version) else None


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}


@cache
def _vocabulary() -> set[str]:
    names = [_PROTOCOL_WORDS, *ARGUMENT_NAMES, *TOOL_NAMES]
    for capability in stock_image().paths()["capabilities"]:
        names += [capability["capability"], *(field["key"] for field in capability["fields"])]
    return _words(" ".join(names))
