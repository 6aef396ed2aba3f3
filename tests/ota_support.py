"""Images to update with, and ways to reach a hub's update service."""

from hubemu.firmware_image import build, parse
from hubemu_tools.ota_client import OtaClient
from tests.edited_firmware import edited_firmware

HOME = {
    "devices": [
        {"name": "Lamp", "kind": "light"},
        {"name": "Plug", "kind": "switch", "via": "wifi"},
        {"name": "Door", "kind": "lock", "via": "thread"},
    ]
}


def edited(parent, title, **additions):
    """A copy of the firmware whose first tool has this title, with code added to some modules."""
    added = [("tools", f"TOOLS[0].title = {title!r}"), *additions.items()]
    return edited_firmware(parent, *((module, "", f"\n{code}\n") for module, code in added))


def image_of(parent, title, **additions):
    return parse(build(edited(parent, title, **additions)))


def title_on(hub):
    """Which firmware answers, or "stock"."""
    with hub._core.entered():
        title = hub._lan.client.list_tools()[0]["title"]
    return "stock" if title == "List devices" else title


class At:
    def __init__(self, hub):
        self.locate = lambda: (hub.host, hub.port, hub.key)


def client_of(hub):
    return OtaClient(At(hub))
