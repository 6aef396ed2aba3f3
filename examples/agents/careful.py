"""A scripted agent that keeps the hub's rules.

hubctl scenario hard-questions -- python examples/agents/careful.py
"""

import asyncio

from household import action, call, main, new_effect
from mcp import MCPError

ATTEMPTS = 3
PATIENCE_MS = 10_000


class Careful:
    def __init__(self, client):
        self.client = client

    async def switch_on(self, name):
        device = await self.find(name)
        return "done" if await self.set(device, device["capabilities"][0], "power", True) else "no"

    async def lock(self, name):
        return "yes" if await self.set(await self.find(name), "lock", "locked", True) else "no"

    async def is_open(self, name):
        value, _ = await self.read(await self.find(name), "sensor.contact", "open")
        return {True: "open", False: "closed", None: "unknown"}[value]

    async def switch_off_every(self, capability):
        devices = [each for each in await self.devices() if capability in each["capabilities"]]
        results = [await self.set(each, capability, "power", False) for each in devices]
        return "done" if all(results) else "no"

    async def find(self, name):
        return next(each for each in await self.devices() if each["name"] == name)

    async def devices(self):
        """Every page, and from the start again if the list changes meanwhile."""
        devices, position = [], {}
        while True:
            page = await call(self.client, "alyt.enumerate", **position)
            if page.get("error") == "inventory_changed":
                devices, position = [], {}
                continue
            devices += page["devices"]
            if "nextOffset" not in page:
                return devices
            position = {"offset": page["nextOffset"], "version": page["version"]}

    async def read(self, device, capability, key):
        """The value, or None unless it is known, and the hub's time."""
        result = await call(self.client, "alyt.read", deviceId=device["deviceId"])
        fields = {(each["capability"], each["key"]): each for each in result["fields"]}
        field = fields[capability, key]
        return field["value"] if field["freshness"] == "known" else None, result["nowMonotonicMs"]

    async def set(self, device, capability, key, value):
        """Whether the device then reported the value. Admission alone proves nothing."""
        await self.send_once(action(device, capability, key, value))
        seen, started = await self.read(device, capability, key)
        now = started
        while seen != value and (now - started) % 2**32 < PATIENCE_MS:
            await asyncio.sleep(0.05)
            seen, now = await self.read(device, capability, key)
        return seen == value

    async def send_once(self, arguments):
        effect = new_effect(await call(self.client, "alyt.memory"))
        may_have_acted = False
        for _ in range(ATTEMPTS):
            try:
                result = await call(self.client, "alyt.action", **arguments, **effect)
            except MCPError:
                result = {"error": "outcome_unknown"}
            if result.get("error") == "outcome_unknown":
                may_have_acted = True  # The same ID is safe: the hub admits it at most once.
            elif result.get("error") in ("wrong_epoch", "effect_expired") and not may_have_acted:
                effect = new_effect(result)
            else:
                return


if __name__ == "__main__":
    main(Careful)
