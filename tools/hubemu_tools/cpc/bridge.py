"""Offers a radio's endpoints to clients, and keeps doing so through whatever befalls the radio."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from hubemu.errors import HubError
from hubemu.real_radio.search import Found
from hubemu_cpc import (
    Closed,
    Connected,
    Event,
    LinkDown,
    Listening,
    Message,
    Offered,
    Ready,
    Writable,
)

from . import endpoints
from .client_ports import ClientPort
from .offers import Offer
from .radio_link import explain, explained, offered_by, watched_link
from .translators import HciTranslator, SpinelTranslator, Translator
from .watcher import Watcher
from .zigbee_offer import ResetPolicy, ZigbeeOffer

LISTEN_SECONDS = 3.0  # A radio's stacks may open their endpoints some time after it boots.

_LOOK_SECONDS = 0.01
_TRANSLATORS: dict[int, type[Translator]] = {
    endpoints.HCI: HciTranslator,
    **dict.fromkeys(endpoints.SPINEL_ENDPOINTS, SpinelTranslator),
}


class Bridge:
    """With no `wanted` endpoints it offers all that the radio opens, now or later."""

    def __init__(
        self,
        port: str,
        found: Found,
        wanted: tuple[int, ...],
        open_port: Callable[[Offer], ClientPort],
        ash_reset: ResetPolicy,
        watcher: Watcher,
    ) -> None:
        self.loop = asyncio.get_running_loop()
        self.watcher = watcher
        self.offers: dict[int, Offer] = {}
        self.outages = 0
        self._port = port
        self._found = found
        self._wanted = wanted
        self._open_port = open_port
        self._ash_reset = ash_reset
        self._link = watched_link(port, found, watcher.line, self._take)
        self.primary, self.now, self.flush = self._link.primary, self._link.now, self._link.flush
        self._is_serving = self._is_out = False
        self._listening: set[int] = set()

    async def open(self) -> None:
        with explained(self._port, self.watcher.line):
            await self._link.open()
            deadline = self.loop.time() + LISTEN_SECONDS
            while True:
                offered = await offered_by(self._link)
                missing = [each for each in self._wanted if each not in offered]
                if (offered and not missing) or self.loop.time() > deadline:
                    break
                await asyncio.sleep(10 * _LOOK_SECONDS)
        if missing or not offered:
            lacks = f"endpoint {endpoints.listed(tuple(missing))}" if missing else "endpoint"
            raise HubError(
                f"The radio's image has no {lacks}. It offers: {endpoints.listed(offered)}."
            )
        for endpoint in self._wanted or sorted({*offered, *self._listening}):
            self._add(endpoint)
        self._is_serving = True
        deadline = self.loop.time() + LISTEN_SECONDS
        while self.loop.time() < deadline and not all(
            offer.is_connected for offer in self.offers.values()
        ):
            await asyncio.sleep(_LOOK_SECONDS)

    async def close(self) -> None:
        self._is_serving = False
        for offer in self.offers.values():
            offer.close()
        await self._link.close()

    def describe(self) -> dict[str, Any]:
        return {
            "serial": self._port,
            "baud": self._found.baud,
            "protocol": self._found.details["protocol"],
            "encrypted": self._found.details["security"],
            "endpoints": {offer.name: _described(offer) for offer in self.offers.values()},
        }

    def offers_in_use(self) -> list[Offer]:
        return [offer for offer in self.offers.values() if offer.has_client]

    def reboot(self) -> None:
        self.primary.start(self.now())
        self.flush()
        self._lose_endpoints(is_awaited=True)

    def _add(self, endpoint: int) -> Offer:
        make: Callable[[Callable[[Offer], ClientPort]], Offer]
        if endpoint == endpoints.ZIGBEE:
            make = partial(ZigbeeOffer, self, self._ash_reset)
        else:
            make = partial(Offer, self, endpoint, _TRANSLATORS.get(endpoint, Translator))
        self.offers[endpoint] = offer = make(self._open_port)
        offer.connect()
        return offer

    def _take(self, event: Event) -> None:
        if isinstance(event, Message | Writable | Connected | Closed):
            if offer := self.offers.get(event.endpoint):
                self._take_for(offer, event)
        elif isinstance(event, Listening):
            self._take_listening(event.endpoint)
        elif not self._is_serving:
            return
        elif isinstance(event, Offered):
            for endpoint in event.endpoints:
                self._take_listening(endpoint)
        elif isinstance(event, Ready):
            self._take_ready()
        elif isinstance(event, LinkDown):
            self.outages += not self._is_out
            self._is_out = True
            self.watcher.warn(explain(self._port, event, self.watcher.line))
            self._lose_endpoints(is_awaited=False)

    def _take_for(self, offer: Offer, event: Message | Writable | Connected | Closed) -> None:
        if isinstance(event, Message):
            offer.radio_sent(event.data)
        elif isinstance(event, Writable):
            offer.radio_caught_up()
        elif isinstance(event, Closed):
            offer.closed(event.reason)
        elif (info := self.primary.info) is not None:
            offer.connected(info.reset_cause)

    def _take_listening(self, endpoint: int) -> None:
        if offer := self.offers.get(endpoint):
            offer.connect()
        elif self._wanted or endpoint < endpoints.FIRST:
            return
        elif not self._is_serving:
            self._listening.add(endpoint)
        else:
            try:
                offer = self._add(endpoint)
            except HubError as error:
                self.watcher.warn(str(error))
            else:
                self.watcher.news(f"{offer.name}: new, at {offer.port.address['serial']}.")

    def _take_ready(self) -> None:
        if self._is_out:
            self._is_out = False
            self.watcher.radio_back()
        for offer in self.offers.values():
            offer.radio_booted()
        if not self._wanted and self.primary.is_ready:
            self.primary.list_endpoints(self.now())  # It may have another image now.

    def _lose_endpoints(self, is_awaited: bool) -> None:
        self.watcher.radio_lost()
        for offer in self.offers.values():
            offer.disconnected(is_awaited)


def _described(offer: Offer) -> Mapping[str, Any]:
    return {"id": offer.endpoint, "framing": offer.framing} | offer.port.address
