"""An emulated plug on the private network. `Ends` in matter_ends.py is the other end."""

from pathlib import Path

from hubemu import Hub

from ..namespace import INTERFACE
from ..plug import NAME
from .serve import serve


def export_root(folder: str) -> None:
    Path(folder, "paa.pem").write_text(hub.matter.root)


def invite() -> str:
    return hub.matter.share(NAME).code


def switch(power: bool) -> None:
    hub.device(NAME).set("switch", power=power)


if __name__ == "__main__":
    home = {"devices": [{"name": NAME, "kind": "plug", "via": "wifi"}]}
    with Hub(home, matter_interface=INTERFACE) as hub:
        serve(export_root, invite, switch)
