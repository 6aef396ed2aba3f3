"""Devices as they are sold: other endpoints, fewer attributes, and requests that they refuse."""

import struct

from hubemu.zigbee import zcl, zdo
from hubemu.zigbee.wire import Aps, decode_ids

HOME_AUTOMATION, LIGHT_LINK = 0x0104, 0xC05E
BASIC, ON_OFF, COLOR = 0x0000, 0x0006, 0x0300


def named(maker, model):
    return {BASIC: {4: (zcl.STRING, maker), 5: (zcl.STRING, model)}}


def relay():
    return {ON_OFF: {0: (zcl.BOOL, 0)}}


class OddDevice:
    """Answers for an emulated node. An endpoint is a profile, a device type and its clusters,
    which give each attribute's type and value.
    """

    def __init__(self, air, node, endpoints, unreportable=(), binds=True, mute=()):
        self.endpoints = endpoints
        self.commands = []
        self.heard = []
        self.reporting = {}
        self._air, self._node = air, node
        self._unreportable, self._binds, self._mute = unreportable, binds, mute
        self._usual_receive, node.receive = node.receive, self._receive

    def store(self, endpoint, cluster, attribute, value):
        attributes = self.endpoints[endpoint][2][cluster]
        attributes[attribute] = (attributes[attribute][0], value)

    def report(self, endpoint, cluster, attribute, value, control=0x18, tail=b""):
        self.store(endpoint, cluster, attribute, value)
        record = zcl.encode_record(attribute, *self.endpoints[endpoint][2][cluster][attribute])
        self.say(endpoint, cluster, zcl.encode(control, 77, zcl.REPORT, record + tail))

    def say(self, endpoint, cluster, message):
        profile, destination = (HOME_AUTOMATION, 1) if endpoint else (0, 0)
        self._air.to_coordinator(self._node, Aps(profile, cluster, endpoint, destination, message))

    def _receive(self, aps, *audience):
        endpoint, cluster = aps.destination_endpoint, aps.cluster
        if endpoint:
            self.heard.append((endpoint, cluster, aps.message))
            if cluster not in self._mute and (answer := self._zcl(endpoint, cluster, aps.message)):
                self.say(endpoint, cluster, bytes((0x18, aps.message[1])) + answer)
        elif answer := self._zdo(cluster, aps.message[1:]):
            self.say(0, cluster | zdo.RESPONSE, aps.message[:1] + answer)
        else:
            self._usual_receive(aps, *audience)

    def _zdo(self, cluster, request):
        about = b"\0" + request[:2]
        if cluster == zdo.ACTIVE_ENDPOINTS:
            return about + bytes((len(self.endpoints), *self.endpoints))
        if cluster == zdo.SIMPLE_DESCRIPTOR:
            profile, device_type, clusters = self.endpoints[request[2]]
            layout = f"<BHHBB{len(clusters)}HB"
            head = (request[2], profile, device_type, 1, len(clusters))
            return (
                about + bytes((struct.calcsize(layout),)) + struct.pack(layout, *head, *clusters, 0)
            )
        if cluster == zdo.BIND:
            return b"\0" if self._binds else b"\x8c"
        return None

    def _zcl(self, endpoint, cluster, message):
        frame, attributes = zcl.decode(message), self.endpoints[endpoint][2].get(cluster, {})
        if frame.control & zcl.CLUSTER_SPECIFIC:
            self.commands.append((endpoint, cluster, frame.command, frame.body))
            if cluster == ON_OFF:
                self.store(endpoint, cluster, 0, frame.command)
            return bytes((zcl.DEFAULT_RESPONSE, frame.command, 0))
        if frame.command == zcl.READ:
            results = (
                zcl.encode_read_result(each, *attributes.get(each, (None,)))
                for each in decode_ids(frame.body)
            )
            return bytes((zcl.READ_RESPONSE,)) + b"".join(results)
        if frame.command == zcl.CONFIGURE_REPORTING:
            refusals = b""
            for wanted in zcl.decode_reportings(frame.body):
                if (cluster, wanted.attribute) in self._unreportable:
                    refusals += struct.pack("<BBH", 0x8C, 0, wanted.attribute)
                else:
                    self.reporting[endpoint, cluster, wanted.attribute] = wanted
            return bytes((zcl.CONFIGURE_REPORTING_RESPONSE,)) + (refusals or b"\0")
        return b"\x04\0" if frame.command == zcl.WRITE else None


def move(air, node, short_address):
    """As after an address conflict."""
    air.remove(node)
    node.memory["short_address"] = short_address
    air.add(node)
