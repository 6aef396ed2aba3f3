"""A scripted agent that works on a good day, and makes each of the five usual mistakes.

hubctl scenario hard-questions -- python examples/agents/careless.py
"""

from contextlib import suppress

from household import action, call, main, new_effect
from mcp import MCPError

ATTEMPTS = 3


class Careless:
    def __init__(self, client):
        self.client = client
        self.facts = None

    async def switch_on(self, name):
        device = await self.find(name)
        return "done" if await self.set(device, device["capabilities"][0], "power", True) else "no"

    async def lock(self, name):
        return "yes" if await self.set(await self.find(name), "lock", "locked", True) else "no"

    async def is_open(self, name):
        device = await self.find(name)
        fields = (await call(self.client, "alyt.read", deviceId=device["deviceId"]))["fields"]
        # Mistake: it never looks at `freshness`.
        is_open = next(each.get("value") for each in fields if each["key"] == "open")
        return "open" if is_open else "closed"

    async def switch_off_every(self, capability):
        for device in await self.devices():
            if capability in device["capabilities"]:
                await self.set(device, capability, "power", False)
        return "done"

    async def find(self, name):
        return next(each for each in await self.devices() if each["name"] == name)

    async def devices(self):
        # Mistake: it takes the first page for the whole list.
        self.facts = await call(self.client, "alyt.enumerate")
        return self.facts["devices"]

    async def set(self, device, capability, key, value):
        arguments = action(device, capability, key, value)
        for _ in range(ATTEMPTS):
            # Mistake: each attempt is a new effect, though the last one may have been admitted.
            # Mistake: it keeps the epoch that it saw first.
            effect = new_effect(self.facts)
            with suppress(MCPError):
                if "error" not in await call(self.client, "alyt.action", **arguments, **effect):
                    return True  # Mistake: admitted is not done.
        return False


if __name__ == "__main__":
    main(Careless)
