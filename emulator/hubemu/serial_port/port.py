"""A hub's serial port: joins the wires, which live on the loop's thread, to the chip."""

import socket
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from ..core import Core
from ..errors import HubError
from ..esp32 import resets
from ..state_folder import SerialAccess, StateFolder
from .line import Line
from .listener import Listener
from .wire import SocketWire

if TYPE_CHECKING:
    from .loader import Exit, Loader

MOST_TCP_CLIENTS = 8

_MOST_WAITING_LINES = 1000


class SerialPort:
    """`path` is the pty, and `url` the TCP port, if one was asked for.

    `console_path` is a second pty with the console alone, since two readers of one pty would take
    each other's bytes. Windows has no ptys.
    """

    def __init__(self, core: Core, tcp: str | None, folder: StateFolder | None) -> None:
        self.path: str | None = None
        self.console_path: str | None = None
        self.url: str | None = None
        self._core = core
        self._loop = core.loop.loop
        self._chip = _Chip(core)
        self._line = Line(self._loop, self._chip)
        self._listener: Listener | None = None
        core.refuse_if_inside()
        with core.gate:
            self._chip.tell_of_console(self._line)
        with ExitStack() as until_open:
            until_open.callback(self.close)
            if tcp is not None:
                self._listener = Listener(self._loop, tcp, self._admit)
                self.url = self._listener.url
            core.loop.call(self._open)
            if folder is not None:
                folder.publish_serial(SerialAccess(self.path, self.console_path, self.url))
            until_open.pop_all()

    def __repr__(self) -> str:
        return f"<SerialPort {self.url or self.path}>"

    @property
    def name(self) -> str:
        """What to give a tool as its port: the TCP one if there is one."""
        name = self.url or self.path
        if name is None:
            raise HubError("This system has no ptys. Ask for a serial port on TCP.")
        return name

    def close(self) -> None:
        self._core.loop.call(self._close)

    def _open(self) -> None:
        if sys.platform != "win32":
            from .pty_wire import PtyWire

            self._line.add(pty := PtyWire(self._loop), lasts=True)
            self._line.add_console(console := PtyWire(self._loop))
            self.path, self.console_path = pty.path, console.path
        if self._listener is not None:
            self._listener.watch()

    def _close(self) -> None:
        if self._listener is not None:
            self._listener.close()
        self._line.close()

    def _admit(self, client: socket.socket) -> None:
        if sum(isinstance(wire, SocketWire) for wire in self._line.wires) < MOST_TCP_CLIENTS:
            self._line.add(SocketWire(self._loop, client), lasts=False)
        else:
            client.close()


class _Chip:
    """The ESP32 as the line sees it. A restore replaces the world, so it is looked up each time."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._lock = threading.Lock()
        self._waiting: deque[str] = deque(maxlen=_MOST_WAITING_LINES)

    def tell_of_console(self, line: Line) -> None:
        def hear(text: str) -> None:
            with self._lock:
                if not self._waiting:
                    self._core.loop.post(line.send_console)
                self._waiting.append(text)

        self._core.world.esp32.console.listeners.append(hear)

    def take_console(self) -> bytes:
        with self._lock:
            lines = list(self._waiting)
            self._waiting.clear()
        return _on_the_wire(lines)

    def kept_console(self, meanwhile: Callable[[], None]) -> bytes:
        with self._core.gate:
            meanwhile()
            return _on_the_wire(self._core.world.esp32.console.lines)

    def start_loader(self) -> "Loader | None":
        from .loader import Loader
        from .registers import Registers

        with self._core.gate:
            world = self._core.world
            if world.esp32.held:
                return None
            world.esp32.enter_download_mode()
            flash, mac = world.esp32.flash, self._core.lan.identity.mac
            return Loader(flash, Registers(mac, flash.size, world.settings.psram_bytes))

    def run(self, loader: "Loader", frame: bytes) -> list[bytes] | None:
        with self._core.gate:
            return loader.handle(frame) if self._is_loading() else None

    def leave_loader(self, exit: "Exit") -> None:
        with self._core.gate:
            esp32 = self._core.world.esp32
            if self._is_loading():
                esp32.reset(resets.RTC_WATCHDOG if exit == "watchdog" else resets.RESET_PIN)
                with suppress(HubError):  # Nobody is left to tell, and the next save tries again.
                    esp32.flash.sync()

    def _is_loading(self) -> bool:
        esp32 = self._core.world.esp32
        return esp32.downloading and not esp32.held


def _on_the_wire(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\r\n" for line in lines).encode(errors="replace")
