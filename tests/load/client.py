"""One `aioesphomeapi` client that stays on its hub, reads and acts, and checks every answer."""

import asyncio
import json
from collections import Counter, defaultdict
from itertools import count
from random import Random
from time import perf_counter

import aioesphomeapi as api

from hubemu.mcp_client import MODERN_META, effect_identity

PATIENCE_SECONDS = 30
TURNS_FOR_EACH_ACTION = 3

# One device of the demo home on each link: its field, its entity, and how that shows the field.
DEVICES = {
    "Kitchen lamp": ("light", "brightness", api.LightInfo, lambda s: round(s.brightness * 100)),
    "Coffee maker": ("switch", "power", api.SwitchInfo, lambda s: s.state),
    "Front door": ("lock", "locked", api.LockInfo, lambda s: s.state == api.LockState.LOCKED),
}


class WrongAnswer(Exception):
    pass


class Tally:
    """What all clients saw since it was last emptied."""

    def __init__(self):
        self.seconds = defaultdict(list)
        self.errors = Counter()

    def empty(self):
        seconds, errors = self.seconds, self.errors
        self.seconds, self.errors = defaultdict(list), Counter()
        return seconds, errors


class Client:
    """It never reconnects, so a dropped connection shows as errors."""

    def __init__(self, hub, key, tally, seed):
        self._name = hub["name"]
        self._api = api.APIClient(hub["host"], hub["port"], None, noise_psk=key)
        self._tally = tally
        self._random = Random(seed)
        self._request_ids = count(1)
        self._pushed = {}
        self._has_news = asyncio.Event()

    async def connect(self):
        began = perf_counter()
        await self._api.connect(on_stop=self._stopped, login=True)
        info = await self._api.device_info()
        if info.name != self._name:
            raise WrongAnswer("another hub answered")
        entities, services = await self._api.list_entities_services()
        [self._service] = [each for each in services if each.name == "alyt_mcp"]
        names = {device.device_id: device.name for device in info.devices}
        self._entities = {}
        for entity in entities:
            name = names.get(entity.device_id, entity.name)
            if name in DEVICES and isinstance(entity, DEVICES[name][2]):
                self._entities[entity.device_id, entity.key] = name
        self._api.subscribe_states(self._take_state)
        listed = (await self._call("alyt.enumerate"))["devices"]
        self._ids = {device["name"]: device["deviceId"] for device in listed}
        self._expected = {name: await self._read(name) for name in DEVICES}
        await self._until_pushed()
        self._tally.seconds["connect"].append(perf_counter() - began)

    async def work(self, seconds, gap):
        """Turns come at random moments, `gap` seconds apart on average."""
        end = perf_counter() + seconds
        for turn in count(self._random.randrange(TURNS_FOR_EACH_ACTION)):
            pause = self._random.uniform(0, 2 * gap)
            if perf_counter() + pause > end:
                return
            await asyncio.sleep(pause)
            name = self._random.choice(list(DEVICES))
            try:
                await self.check(name)
                if turn % TURNS_FOR_EACH_ACTION == 0:
                    await self.act(name)
            except (WrongAnswer, api.APIConnectionError, TimeoutError) as error:
                self._tally.errors[f"{type(error).__name__}: {error}"] += 1

    async def check(self, name):
        if await self._read(name) != self._expected[name]:
            raise WrongAnswer(f"{name} does not have the value that it was given")

    async def check_all(self):
        for name in DEVICES:
            await self.check(name)

    async def act(self, name):
        capability, key, *_ = DEVICES[name]
        old = self._expected[name]
        # A brightness by chance, so that an answer from another hub would show.
        value = not old if isinstance(old, bool) else (old + self._random.randrange(99)) % 100 + 1
        write = {"command": "set", "capability": capability, "key": key, "value": value}
        effect = effect_identity(self._latest, self._random.randbytes(8))
        began = perf_counter()
        result = await self._call("alyt.action", deviceId=self._ids[name], write=write, **effect)
        if (result["status"], result["effectId"]) != ("admitted", effect["effectId"]):
            raise WrongAnswer("an action was not admitted")
        self._expected[name] = value
        await self._until_pushed()
        if capability != "lock":  # Its bolt takes 1.5 s.
            self._tally.seconds["pushed"].append(perf_counter() - began)
        await self.check(name)

    async def close(self):
        await self._api.disconnect(force=True)

    async def _read(self, name):
        result = await self._call("alyt.read", deviceId=self._ids[name])
        [field] = [f for f in result["fields"] if (f["capability"], f["key"]) == DEVICES[name][:2]]
        if field["freshness"] != "known":
            raise WrongAnswer(f"{name} is {field['freshness']}")
        return field["value"]

    async def _call(self, tool, **arguments):
        params = {"name": tool, "arguments": arguments, "_meta": MODERN_META}
        request_id = next(self._request_ids)
        request = {"jsonrpc": "2.0", "id": request_id, "method": "tools/call", "params": params}
        began = perf_counter()
        answer = await self._api.execute_service(
            self._service,
            {"request": json.dumps(request)},
            return_response=True,
            timeout=PATIENCE_SECONDS,
        )
        self._tally.seconds[tool].append(perf_counter() - began)
        reply = json.loads(answer.response_data)
        if reply["id"] != request_id or "structuredContent" not in reply.get("result", ()):
            raise WrongAnswer(f"{tool} gave {answer.response_data[:200]}")
        self._latest = reply["result"]["structuredContent"]
        return self._latest

    async def _until_pushed(self):
        async with asyncio.timeout(PATIENCE_SECONDS):
            while self._pushed != self._expected:
                self._has_news.clear()
                await self._has_news.wait()

    def _take_state(self, state):
        if name := self._entities.get((state.device_id, state.key)):
            self._pushed[name] = DEVICES[name][3](state)
            self._has_news.set()

    async def _stopped(self, was_expected):
        if not was_expected:
            self._tally.errors["A connection was lost"] += 1
