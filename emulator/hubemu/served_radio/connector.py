"""Joins the radio's UART to a pty or to one TCP client. The wire lives on the loop's thread."""

import os
import socket
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..errors import HubError
from ..house_core import HouseCore
from ..link import FROM_HUB, TO_HUB
from ..serial_port.listener import Listener
from ..serial_port.wire import SocketWire, Wire
from .baud import misheard
from .world import RadioWorld

# A client that reopens the port may be here again before the end of its last connection is.
_HANDOVER_SECONDS = 0.25
_UNNAMED_BITRATE = 250_000


class Connector:
    """`plug_in` and `unplug` are for the loop's thread. `port` is what a host opens."""

    def __init__(
        self, core: HouseCore, world: RadioWorld, tcp: str | None, link: Path | None
    ) -> None:
        if tcp is None and sys.platform == "win32":
            raise HubError("This system has no ptys. Ask for a serial port on TCP: tcp://:0.")
        if tcp is not None and link is not None:
            raise HubError("A link names a pty, and this radio is on TCP.")
        self.port = ""
        self.is_plugged_in = False
        self._core = core
        self._loop = core.loop.loop
        self._world = world
        self._tcp = tcp
        self._link = link
        self._pty_path: str | None = None
        self._listener: Listener | None = None
        self._wire: Wire | None = None
        self._host_bitrate: Callable[[], int] | None = None
        self._outgoing: deque[tuple[bytes, int]] = deque()
        world.uart.receivers[TO_HUB] = self._take_from_radio

    def plug_in(self) -> None:
        self.is_plugged_in = True
        try:
            if self._tcp is None:
                self._open_pty()
            else:
                self._listener = Listener(self._loop, self._tcp, self._admit)
                self._listener.watch()
                self.port = self._listener.url
                self._tcp = self._listener.address
        except BaseException:
            self.unplug()
            raise

    def unplug(self) -> None:
        self.is_plugged_in = False
        if self._listener is not None:
            self._listener.close()
        if self._link is not None:
            with suppress(OSError):
                if os.readlink(self._link) == self._pty_path:
                    self._link.unlink()
        self._drop_wire()

    def _open_pty(self) -> None:
        if sys.platform == "win32":
            raise NotImplementedError("Windows has no ptys.")
        from ..serial_port.pty_wire import PtyWire  # type: ignore[attr-defined, unused-ignore]

        # The number of a pty that has gone may be given to this one.
        is_stale = self._link is not None and self._link.is_symlink() and not self._link.exists()
        pty = PtyWire(self._loop)
        self._use(pty)
        self.port = self._pty_path = pty.path
        # Rates that termios has no name for all look alike.
        ours = self._world.mg24.build.bitrate
        unnamed = _UNNAMED_BITRATE if pty.offer_bitrate(ours) else ours
        pty.offer_bitrate(self._world.mg24.bitrate)
        self._host_bitrate = lambda: pty.bitrate or unnamed
        if self._link is not None:
            try:
                if is_stale:
                    self._link.unlink()
                self._link.symlink_to(pty.path)
            except OSError as error:
                raise HubError(f"Cannot make the link {self._link}: {error.strerror}.") from None
            self.port = str(self._link)

    def _admit(self, client: socket.socket, may_wait: bool = True) -> None:
        if self._wire is None and self.is_plugged_in:
            self._use(wire := SocketWire(self._loop, client))
            wire.on_hang_up = self._drop_wire
        elif may_wait:
            self._loop.call_later(_HANDOVER_SECONDS, self._admit, client, False)
        else:
            client.close()

    def _use(self, wire: Wire) -> None:
        self._wire = wire
        wire.on_data = self._take_from_host
        wire.listen()

    def _drop_wire(self) -> None:
        if self._wire is not None:
            self._wire.close()
        self._wire = self._host_bitrate = None

    def _take_from_host(self, data: bytes) -> None:
        world = self._world
        with self._core.gate:
            ours = world.mg24.bitrate
            if self._host_bitrate is not None and (theirs := self._host_bitrate()) != ours:
                data = misheard(data, theirs, ours)
            world.uart.write(FROM_HUB, data)
            world.clock.run_until(world.clock.now)

    def _take_from_radio(self, data: bytes) -> None:
        """Inside the gate, on any thread."""
        self._outgoing.append((data, self._world.mg24.bitrate))
        if self._core.loop.is_current():
            self._flush()
        else:
            self._core.loop.post(self._flush)

    def _flush(self) -> None:
        while self._outgoing:
            data, ours = self._outgoing.popleft()
            if self._host_bitrate is not None and (theirs := self._host_bitrate()) != ours:
                data = misheard(data, ours, theirs)
            if self._wire is not None:
                self._wire.send_text(data)
