"""The part of the scenario that needs Matter nodes and answers which the house does not have."""

import math
from contextlib import suppress

from hubemu.errors import ToolError
from hubemu_firmware.tlv import Raw, Signed, Single
from tests.firmware.scripted_matter import (
    BRIDGED,
    HOME,
    ON_OFF,
    REACHABLE,
    Rig,
    attribute,
    battery,
    bridge,
    bridged_lamp,
    cluster,
    endpoint,
    event,
    lamp,
)
from tests.support import act, fields

COLOR = 0x300
ODD_VALUES = (
    *(None, True, 0, 255, 2**64 - 1, Signed(-(2**63)), Signed(2**62), Single(math.inf), 0.5),
    *(Single(0.1), "é", b"", [], {0: Signed(2**62)}, Raw(b"\x15")),
)
ODD_TLV = (
    *("", "1", "15 18", "0x15", "éé", "İİ", "1518 ", "15", "151818", "2400", "0401", "0c01ff"),
    *("15" + "3500" * 31 + "18" * 32, "15" + "3500" * 32 + "18" * 33, "13" + "ff" * 8),
    *("153601" + "1518" * 509 + "1818", "00" * 1025),
)


class OddNodes:
    def __init__(self, image, random):
        self.rig = Rig(image)
        self.random = random

    def run(self):
        self.follow_a_bridge()
        self.convert_colours()
        self.report_odd_values()
        self.fill_the_handles()
        self.manage_the_fabric()

    def matter(self, operation, **arguments):
        with suppress(ToolError):
            return self.rig.call("alyt.matter", operation=operation, **arguments)

    def follow_a_bridge(self):
        rig = self.rig
        labels = ("Küche\n💡", "\u202e" + "客" * 200, "")
        lamps = [bridged_lamp(2 + n, label=each, uniqueId=each) for n, each in enumerate(labels)]
        root = endpoint(0, [0x16], battery(50))
        devices = rig.pair(root, *bridge(*lamps), about={"product": "Brücke"}, roomName="客厅")
        rig.firmware.entities()
        self.matter("subscribe", deviceId=devices[1].id)
        rig.report(attribute(3, BRIDGED, REACHABLE, False))
        rig.describe(root, *bridge(lamps[1] | {"id": 9}, lamp(10) | {"parent": 9}))
        rig.firmware.matter_lapsed(rig.node)
        fields(rig, devices[2], refresh=True)
        rig.finish(attribute(9, ON_OFF, 0, True))
        rig.advance(300)
        rig.call("alyt.events")

    def convert_colours(self):
        rig = self.rig
        for features, elements in ((0x01, (0, 1)), (0x08, (3, 4))):
            server = cluster(dict.fromkeys(elements, 0), features, None)
            [light] = rig.pair(endpoint(1, [0x10D], {COLOR: server}))
            for _ in range(20):
                color = {"h": self.random.randint(0, 360), "s": self.random.randint(0, 100)}
                act(rig, light, "light.color", color)
                told = rig.send().fields
                rig.report(*(attribute(1, COLOR, each, told[n]) for n, each in enumerate(elements)))
                fields(rig, light)

    def report_odd_values(self):
        places = ((0x400, 0), (0x402, 0), (0x40D, 0), (0x90, 8), (0x91, 1), (0x202, 2))
        servers = {number: cluster({element: None, 8: 1}, 0x05) for number, element in places}
        [device] = self.rig.pair(endpoint(1, [0x2D], servers))
        for value in ODD_VALUES:
            self.rig.report(*(attribute(1, *place, value) for place in places))
            fields(self.rig, device)

    def fill_the_handles(self):
        rig = self.rig
        [light] = rig.pair(lamp())
        for digits in ODD_TLV:
            path = {"deviceId": light.id, "cluster": ON_OFF, "element": 1, "tlv": digits}
            if started := self.matter("invoke", **path, **rig.new_effect()):
                self.matter("cancel", slot=started["slot"], generation=started["generation"])
        for since in ("", "-1", "1_0", "\u0661", str(2**64), str(2**64 - 1), 5, "7", "8", "9"):
            started = self.matter("events", deviceId=light.id, since=since) or started
        sizes = ([0] * 520, [1500] * 24, [9000] * 4, [2] * 300)
        for request, batch in zip(rig.matter.pending.values(), sizes, strict=True):
            for number, size in enumerate(batch):
                report = event(1, ON_OFF, 0, bytes(size), 2**64 - 1 - number)
                rig.firmware.matter_reports(rig.node, request.ticket, [report])
        for request in list(rig.matter.pending.values())[1:]:
            rig.finish(outcome="unproven", request=request, error="No answer.")
        for slot in range(4):
            handle = {"slot": slot, "generation": started["generation"] - 3 + slot}
            while "nextOffset" in self.matter("collect", **handle):
                pass
        rig.advance(121)

    def manage_the_fabric(self):
        rig = self.rig
        [light] = rig.pair(lamp(), name="Ünï")
        for job in (rig.firmware.matter_share(light.id, 180), rig.firmware.matter_pair("0", {})):
            rig.finish(outcome="rejected", error="No.")
            rig.firmware.matter_job(job)
        job = rig.firmware.matter_remove(light.id, True)
        rig.finish(outcome="unproven", error="No answer.")
        rig.firmware.matter_job(job)
        rig.firmware.matter_pair("0", {})
        rig.commissioned()
        rig.advance(60)
        rig.firmware.provision(HOME | {"tenant": "another"}, [])
        rig.fabric.add("f" * 16)
        rig.reboot()
        rig.finish(outcome="unproven", error="No answer.")
        rig.call("alyt.enumerate")
