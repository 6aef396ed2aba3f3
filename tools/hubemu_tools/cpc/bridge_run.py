"""One run of `hubctl cpc bridge`: from the user's settings to the last count."""

import asyncio
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from hubemu.config import user_data_folder
from hubemu.errors import HubError
from hubemu.real_radio.search import Found

from ..output import print_json, say
from .bridge import Bridge
from .capture import Capture
from .client_ports import ClientPort, SocketPort
from .display import Display
from .offers import Offer
from .watcher import Watcher
from .zigbee_offer import ResetPolicy

CHECK_SECONDS = 0.5


class Settings(NamedTuple):
    wanted: dict[int, int | None]  # with the TCP port of each that is given one
    on_sockets: bool
    links: Path | None
    capture: Path | None
    ash_reset: ResetPolicy
    quiet: bool
    as_json: bool


def run_bridge(port: str, found: Found, settings: Settings, stop: SimpleQueue[None]) -> None:
    shows_frames = not (settings.quiet or settings.as_json)
    display = Display(shows_frames, not settings.as_json, on_broken=lambda: stop.put(None))
    try:
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(_serve(port, found, settings, display, stop))
    finally:
        display.close()
    if display.is_broken:
        raise BrokenPipeError


async def _serve(
    port: str, found: Found, settings: Settings, display: Display, stop: SimpleQueue[None]
) -> None:
    loop = asyncio.get_running_loop()
    watcher = Watcher(display)
    folder: Path | None = None

    def open_port(offer: Offer) -> ClientPort:
        tcp_port = settings.wanted.get(offer.endpoint)
        if folder is None or tcp_port is not None:
            return SocketPort(loop, offer, tcp_port or 0)
        if sys.platform == "win32":
            raise NotImplementedError("Windows has no ptys.")
        from .pty_ports import PtyPort  # type: ignore[attr-defined, unused-ignore]

        return PtyPort(loop, offer, folder / offer.name)

    async with AsyncExitStack() as stack:
        if not settings.on_sockets and sys.platform != "win32":
            folder = stack.enter_context(_claimed(settings.links or default_links(port)))
        if settings.capture is not None:
            watcher.capture = Capture(settings.capture)
            stack.callback(watcher.capture.close)
        bridge = Bridge(port, found, tuple(settings.wanted), open_port, settings.ash_reset, watcher)
        stack.push_async_callback(bridge.close)
        await bridge.open()
        _announce(bridge, settings.as_json)
        display.counters = lambda: _counters(bridge)
        display.start()
        for warning in found.warnings:
            display.news(warning)
        stopped = _when_requested(stop)
        while not stopped.done():
            await asyncio.wait([stopped], timeout=CHECK_SECONDS)
            watcher.check()


def default_links(port: str) -> Path:
    name = re.sub(r"[^\w.-]+", "-", port.removeprefix("/dev/")).strip(".-")
    return user_data_folder() / "bridge" / name[-200:]


@contextmanager
def _claimed(folder: Path) -> Iterator[Path]:
    if sys.platform == "win32":
        raise NotImplementedError("Windows has no ptys.")
    import fcntl

    folder = folder.expanduser().absolute()
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise HubError(f"Cannot keep links in {folder}: {error.strerror}.") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise HubError(f"Another bridge keeps its links in {folder}. Give --links.") from None
        yield folder
    finally:
        os.close(descriptor)


def _when_requested(stop: SimpleQueue[None]) -> asyncio.Future[None]:
    loop = asyncio.get_running_loop()
    stopped = loop.create_future()

    def wait() -> None:
        stop.get()
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(stopped.set_result, None)

    threading.Thread(target=wait, daemon=True).start()
    return stopped


def _announce(bridge: Bridge, as_json: bool) -> None:
    ready = bridge.describe()
    if as_json:
        print_json(ready)
        return
    say(
        f"ready: {ready['serial']} at {ready['baud']} baud, CPC protocol {ready['protocol']},"
        f" {'encrypted' if ready['encrypted'] else 'not encrypted'}. Ctrl-C stops it.",
        *(
            f"  {name:<8} {each['framing']:<15} {each['serial']}"
            for name, each in ready["endpoints"].items()
        ),
    )


def _counters(bridge: Bridge) -> list[str]:
    row = "{:<14}{:<11}{:>10}{:>12}{:>9}".format
    lines = [row("ENDPOINT", "STATE", "TO RADIO", "FROM RADIO", "DROPPED")]
    for offer in list(bridge.offers.values()):
        client = "no client" if offer.port.wire is None else "in use"
        state = client if offer.is_connected else "closed"
        lines.append(row(offer.name, state, offer.to_radio, offer.from_radio, offer.dropped))
    counts = bridge.watcher.line.counts() | {"outages": bridge.outages}
    words = (f"{count} {name.replace('_', ' ')}" for name, count in counts.items())
    return [*lines, "line: " + ", ".join(words)]
