"""An empty hub on the private network. `Ends` in matter_ends.py is the other end.

Its argument is a folder of trusted roots.
"""

import sys

from hubemu import Hub

from ..namespace import INTERFACE
from ..plug import read_power
from .serve import serve


def commission(code: str) -> str:
    (plug,) = hub.matter.pair(code)
    return str(plug["deviceId"])


def read(device_id: str, count: int) -> list[bool | None]:
    return [read_power(hub, device_id) for _ in range(count)]


if __name__ == "__main__":
    with Hub({"devices": []}, matter_interface=INTERFACE, matter_roots=sys.argv[1]) as hub:
        serve(commission, read)
