"""Hubs that misbehave, and shorthand for checking one."""

import json

from hubemu.lan import messages
from hubemu.lan.calls import encode_reply
from hubemu_tools.check.runner import check_hub
from hubemu_tools.target import GivenAddress

HOME = {
    "devices": [
        {"name": "Zelda lamp", "room": "quarters", "kind": "light"},
        {
            "name": "Probe",
            "kind": "climate",
            "state": {"sensor.temperature": {"value": 23.17}},
        },
    ]
}
LAMP = "Zelda lamp"
SILENCE, HANG_UP = object(), object()

# Edits to the firmware.
NO_REPLAY_CHECK = ("effects", "if first_use is not None:", "if False:")
NINE = ("schema", '<= schema["maxItems"]', "<= 99")
ANY_TIME = ("effects", "made_ms = now - (now - counter) % _WRAP_MS", "made_ms = now")
ANY_EPOCH = ("effects", "if name != current:", "if False:")


class Doctor:
    """`treat(request, forward)` gives the reply's bytes, SILENCE or HANG_UP."""

    def __init__(self):
        self.requests = []
        self.links = []
        self.treat = lambda request, forward: forward(request)

    def handle(self, link, call):
        _, call_id, request = call
        self.requests.append(request)
        if link not in self.links:
            self.links.append(link)
        reply = self.treat(request, lambda data: link._session.call("alyt_mcp", data))
        if reply is HANG_UP:
            link.finished = True
        elif reply is not SILENCE:
            link.send(messages.REPLY, encode_reply(call_id, reply))


def replacing(old, new, only=b""):
    """A treatment of the replies to requests that hold `only`."""

    def treat(request, forward):
        reply = forward(request)
        return reply.replace(old, new) if only in request else reply

    return treat


def asking(old, new):
    """A treatment that makes the hub take one request for another."""
    return lambda request, forward: forward(request.replace(old, new))


def editing(tool, change):
    """A treatment of a tool's results. `change` edits one in place."""

    def treat(request, forward):
        data = forward(request)
        if f'"name":"{tool}"'.encode() not in request or b"structuredContent" not in data:
            return data
        reply = json.loads(data)
        change(reply["result"]["structuredContent"])
        reply["result"]["content"] = []
        return json.dumps(reply).encode()

    return treat


def run(hub, operate=None, timeout=2):
    return check_hub(GivenAddress(hub.host, hub.port), operate, timeout)


def results(report):
    return {finding.rule.name: finding.result for finding in report.findings}


def named(report, result):
    return {name for name, each in results(report).items() if each == result}
