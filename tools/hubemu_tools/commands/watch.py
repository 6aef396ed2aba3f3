import math
import time
from collections.abc import Iterator

import click

from hubemu.errors import HubError, ToolError

from .. import options
from ..adapter.jsonrpc import Json
from ..adapter.translator import UnknownSchema
from ..output import field_name, note, print_json, say, value_text
from ..polling import polls
from ..remote_hub import RemoteHub
from ..target import Target, choose_target


@click.command()
@options.hub_options
@click.option(
    "--interval",
    type=options.SECONDS,
    default=0.25,
    show_default=True,
    help="Seconds between polls.",
)
@click.option("--seconds", type=options.SECONDS, help="Stop after this long.")
@options.json_option
def watch(
    host: str | None, port: int | None, interval: float, seconds: float | None, as_json: bool
) -> None:
    """Print the values that the hub holds, and then each change. It waits out a hub's reboot.

    The hub keeps only a field's latest value, so of two changes between polls you see the second.
    """
    for event in _Watcher(choose_target(host, port)).follow(polls(interval, seconds or math.inf)):
        if as_json:
            print_json(event)
        else:
            change = f"{field_name(event)} = {value_text(event)} ({event['freshness']})"
            say(f"{time.strftime('%H:%M:%S')}  {event['name']}  {change}")


class _Watcher:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._position: Json = {}
        self._names: dict[str, str] = {}
        self._has_answered = False
        self._failures = 0

    def follow(self, turns: Iterator[None]) -> Iterator[Json]:
        for _ in turns:
            try:
                with RemoteHub(self._target) as hub:
                    yield from self._poll(hub)
                    for _ in turns:
                        yield from self._poll(hub)
            except HubError as error:
                if isinstance(error, UnknownSchema) or not self._has_answered:
                    raise
                # The first failure tells only that the old session is gone.
                self._failures += 1
                if self._failures == 2:
                    note(f"Waiting for the hub. {error}")

    def _poll(self, hub: RemoteHub) -> Iterator[Json]:
        more = True
        while more:
            page = self._next_page(hub)
            if unnamed := {each["deviceId"] for each in page["events"]} - self._names.keys():
                listed = {device["deviceId"]: device["name"] for device in hub.devices()}
                self._names |= {device_id: device_id for device_id in unnamed} | listed
            self._has_answered, self._failures = True, 0
            self._position, more = {"since": page["cursor"], "epoch": page["epoch"]}, page["more"]
            for event in page["events"]:
                yield event | {"name": self._names[event["deviceId"]], "epoch": page["epoch"]}

    def _next_page(self, hub: RemoteHub) -> Json:
        try:
            return hub.events(self._position)
        except ToolError as refusal:
            if refusal.code != "wrong_epoch":
                raise
        note("The hub has rebooted, so its values start again.")
        self._position, self._names = {}, {}
        return hub.events(self._position)
