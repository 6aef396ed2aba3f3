"""An ordinary LAN client. Prints its aioesphomeapi version, then each state of the kitchen lamp."""

import asyncio
import os
import sys
from importlib.metadata import version

from aioesphomeapi import APIClient


async def main():
    print(version("aioesphomeapi"), flush=True)
    client = APIClient(sys.argv[1], 6053, noise_psk=os.environ["ALYT_LAN_NOISE_KEY"])
    await client.connect(login=True)
    entities, _ = await client.list_entities_services()
    lamp = next(each for each in entities if each.name == "Kitchen lamp")

    def on_state(state):
        if state.key == lamp.key:
            print(lamp.name, "is", "on" if state.state else "off", flush=True)

    client.subscribe_states(on_state)
    await asyncio.sleep(120)


asyncio.run(main())
