"""An agent on the vendor's unmodified adapter."""

import os
import subprocess
import sys
from contextlib import contextmanager

from hubemu.mcp_client import McpClient, effect_identity
from hubemu_firmware import tlv
from tests.interop.matter.nodes import eventually
from tests.support import write


class Agent:
    def __init__(self, exchange):
        self._client = McpClient(exchange)

    def call(self, tool, **arguments):
        return self._client.call(tool, arguments)

    def effect(self):
        return effect_identity(self.call("alyt.memory"), os.urandom(8))

    def devices(self):
        return {each["name"]: each for each in self.call("alyt.enumerate")["devices"]}

    def act(self, device, name, value):
        self.call("alyt.action", deviceId=device, write=write(name, value), **self.effect())

    def known(self, device):
        fields = self.call("alyt.read", deviceId=device)["fields"]
        return {
            f"{each['capability']}.{each['key']}": each["value"]
            for each in fields
            if each["freshness"] == "known"
        }

    def wait_for(self, device, name, value):
        eventually(lambda: self.known(device).get(name) == value)

    def start(self, operation, device, cluster, element, value=None, **more):
        if operation in ("write", "invoke"):
            more |= {"tlv": tlv.encode(value).hex(), **self.effect()}
        path = {"deviceId": device, "cluster": cluster, "element": element}
        started = self.call("alyt.matter", operation=operation, **path, **more)
        return {"slot": started["slot"], "generation": started["generation"]}

    def collect(self, handle):
        """The next page that has reports, or that ends the handle."""

        def page():
            result = self.call("alyt.matter", operation="collect", **handle)
            return result if result["reports"] or result["state"] in ("done", "failed") else None

        return eventually(page, seconds=90)

    def matter(self, *arguments, **more):
        return self.collect(self.start(*arguments, **more))


def values(page):
    return [tlv.decode(bytes.fromhex(each["tlv"])) for each in page["reports"]]


@contextmanager
def agent_on(host, key):
    command = [sys.executable, "-m", "alyt_sdk.local_mcp", "--host", host]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"ALYT_LAN_NOISE_KEY": key}
    with subprocess.Popen(command, env=environment, **pipes) as adapter:

        def exchange(request):
            adapter.stdin.write(request + b"\n")
            adapter.stdin.flush()
            return adapter.stdout.readline()

        try:
            yield Agent(exchange)
        finally:
            adapter.kill()
