"""`Hub`: an emulated hub and its house, as tests and tools use it."""

import os
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cached_property, partial
from ipaddress import ip_address
from random import Random, SystemRandom
from typing import Any, Literal, Self

from .clock import SECOND
from .device import Device
from .errors import HubError
from .esp32.loader import stock_image
from .esp32.settings import McpSupport, Settings
from .gate import Gate
from .home.description import HomeSource, load_home
from .identity import KEY_VARIABLE, Identity
from .lan.handshake import decode_key
from .lan.listen import listen
from .lan_port import LanPort
from .loop import shared_loop
from .matter.trust import Trust
from .matter_hub import HubMatter, HubThread
from .mcp_client import McpClient, effect_identity
from .spelling import choose
from .state_folder import Address
from .stored_hub import StoredHub
from .template import cached_template, copy_of, prepare
from .world import SETTLE_PATIENCE, World

_DEFAULTS = Settings()
_MAX_SECONDS = 10**10
_LONGEST_STEP = 600 * SECOND
_POLL_SECONDS = 0.002

FilePath = str | os.PathLike[str]


class McpServer:
    """How to start a stdio MCP server. `env` holds the key, so it stays out of the repr."""

    def __init__(self, command: str, args: list[str], env: dict[str, str]) -> None:
        self.command = command
        self.args = args
        self.env = env

    def __repr__(self) -> str:
        return f"McpServer(command={self.command!r}, args={self.args!r})"


class Hub:
    """Booted, settled and listening once constructed. Times are in seconds.

    Its methods may be called from any thread. `docs/testing.md` describes the options.
    """

    def __init__(
        self,
        home: HomeSource = None,
        seed: int | None = None,
        clock: Literal["running", "frozen"] = "running",
        host: str = "127.0.0.1",
        port: int = 0,
        boot_ms: int = 0,
        *,
        mcp: McpSupport = _DEFAULTS.mcp,
        ledger_size: int = _DEFAULTS.ledger_size,
        internal_bytes: int = _DEFAULTS.internal_bytes,
        psram_bytes: int = _DEFAULTS.psram_bytes,
        ezsp_version: int = _DEFAULTS.ezsp_version,
        state: FilePath | None = None,
        key: str | None = None,
        advertise: str | None = None,
        matter_interface: str | None = None,
        matter_roots: FilePath | Iterable[FilePath] = (),
        matter_attestation: FilePath | None = None,
    ) -> None:
        if clock not in ("running", "frozen"):
            raise HubError(f"clock is 'running' or 'frozen', not {clock!r}")
        settings = Settings(boot_ms, mcp, ledger_size, internal_bytes, psram_bytes, ezsp_version)
        settings.check()
        given_key = None if key is None else decode_key(key)
        self._interface = matter_interface
        if clock == "frozen":
            self._refuse_on_real_network("be frozen")
        if matter_interface is not None:
            from .matter.network.udp import UdpNetwork, check_interface

            check_interface(matter_interface)
        trust = _given_trust(matter_roots, matter_attestation)
        if trust is None and (state is not None or matter_interface is not None):
            trust = Trust(SystemRandom())
        self.seed = int.from_bytes(os.urandom(4)) if seed is None else seed
        self._loop = shared_loop()
        self._image = stock_image()
        with ExitStack() as stack:
            self._stored = None if state is None else stack.enter_context(StoredHub(state))
            listener = listen(host, port)
            with ExitStack() as until_served:
                until_served.enter_context(listener)
                bound_host, self.port = listener.getsockname()[:2]
                self._build(home, settings, given_key, clock == "running", trust)
                self._lan.serve(self._gate, self._world.esp32, listener)
                until_served.pop_all()
            stack.callback(self._stop)
            if matter_interface is not None:
                outside = UdpNetwork(matter_interface, self._loop, self._gate)
                stack.callback(outside.close)
                with self._gate:
                    self._world.house.network.connect(outside)
                    self._gate.running = True
            bound = ip_address(bound_host)
            loopback = "127.0.0.1" if bound.version == 4 else "::1"
            self.host: str = loopback if bound.is_unspecified else bound_host
            if advertise is not None or (bound.version == 4 and not bound.is_loopback):
                from .lan.mdns import Advertisement

                info = self._lan.device_info()
                stack.callback(Advertisement(advertise or bound_host, self.port, info).close)
            self.save()
            if self._stored is not None:
                folder = self._stored.folder
                key_is_stored = folder.identity().key == self._identity.key
                folder.publish(Address(self.host, self.port, key_is_stored))
            stack.callback(self.save)
            self._cleanup = stack.pop_all()

    def __repr__(self) -> str:
        return f"<Hub {self.name} at {self.host}:{self.port}, seed {self.seed}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnect the clients and free the port. Raises an error that nobody has seen yet."""
        with self._cleanup:
            self._gate.raise_failure()  # Left pending, it would keep the state from being saved.
        self._gate.raise_failure()

    @property
    def key(self) -> str:
        """The LAN API's encryption key, in base64."""
        return self._identity.key_text

    @property
    def name(self) -> str:
        return self._identity.name

    @property
    def mcp_server(self) -> McpServer:
        """A stdio adapter to this hub that changes nothing in transit."""
        # -P keeps the modules of the caller's folder from shadowing ours.
        args = ["-P", "-m", "hubemu_tools", "mcp", "--raw"]
        args += ["--host", self.host, "--port", str(self.port)]
        return McpServer(sys.executable, args, {KEY_VARIABLE: self.key})

    @property
    def devices(self) -> list[Device]:
        return list(self._devices.values())

    def device(self, name_or_id: str) -> Device:
        if name_or_id not in self._devices:
            for device in self._devices.values():
                if device.id == name_or_id:
                    return device
        return self._devices[choose("device", name_or_id, self._devices)]

    @cached_property
    def matter(self) -> HubMatter:
        """The Matter controller, as its owner's app uses it."""
        return HubMatter(self._gate, self._world, self._wait, self.save)

    @cached_property
    def thread(self) -> HubThread:
        return HubThread(self._gate, self._world)

    def call(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        """The decoded result of an MCP tool. Raises `ToolError` if the hub refuses."""
        with self._entered():
            return self._client.call(tool, arguments)

    def new_effect(self) -> dict[str, str]:
        """`epoch` and `effectId` for one action, valid for 30 seconds of hub time."""
        with self._gate:
            return effect_identity(self._client.call("alyt.memory", {}), self._random.randbytes(8))

    def exchange(self, request: bytes) -> bytes:
        """Raw JSON-RPC in and out, as on one LAN connection. A notification gives `{}`."""
        if not isinstance(request, bytes):
            raise HubError(f"exchange takes bytes, not {type(request).__name__}")
        return self._exchange(self._raw_connection, request)

    @property
    def now(self) -> float:
        """Virtual seconds since the hub was handed over. It does not restart at a reboot."""
        with self._gate:
            return (self._world.clock.now - self._time_origin) / SECOND

    def settle(self) -> None:
        """Move time until nothing is in flight. Raises `NotSettled` after 120 virtual seconds."""
        self._wait(lambda: self._world.clock.is_settled)

    def advance(self, seconds: float) -> None:
        """Let time pass, with everything that happens on the way."""
        self._refuse_on_real_network("be moved")
        remaining, clock = _microseconds(seconds), self._world.clock
        while True:
            step = min(remaining, _LONGEST_STEP)
            with self._entered():
                clock.run_until(clock.now + step)
            remaining -= step
            if not remaining:
                return
            # The loop may be waiting at our gate for a client, with every other hub behind it.
            self._loop.call(lambda: None)

    def jump(self, seconds: float) -> None:
        """Let work in flight finish, then move time in one step. What is overdue happens once."""
        self._refuse_on_real_network("be moved")
        duration = _microseconds(seconds)
        with self._entered():
            self._world.clock.jump_to(self._world.clock.now + duration, SETTLE_PATIENCE)

    def freeze(self) -> None:
        self._refuse_on_real_network("be frozen")
        with self._entered():
            self._gate.running = False

    def unfreeze(self) -> None:
        with self._entered():
            self._gate.running = True

    def reboot(self) -> None:
        """Restart the ESP32. It answers again at once, and knows nothing until devices report."""

        def on_loop() -> None:
            self._lan.server.disconnect_all()
            with self._gate:
                self._world.esp32.reboot()
                self._connect()

        with self._entered():
            pass  # Raises if the hub is closed.
        self._loop.call(on_loop)

    def save(self) -> None:
        """Write the state folder, if there is one. Closing does so too."""
        if self._stored is not None:
            self._stored.save(self._gate, self._world)

    def _build(
        self,
        source: HomeSource,
        settings: Settings,
        key: bytes | None,
        run: bool,
        trust: Trust | None,
    ) -> None:
        """With no `trust`, Matter's keys are a template's and the seed's, fit only for tests."""
        image, ezsp_version = self._image, settings.ezsp_version
        if self._stored is None:
            home, runs, self._identity = load_home(source), 0, Identity(key)
            if trust is None:
                template = cached_template(home, image, ezsp_version)
            else:
                template = prepare(home, image, ezsp_version, None, trust)
        else:
            assert trust is not None
            home, template = self._stored.prepare(source, image, ezsp_version, trust)
            runs, lasting = self._stored.runs, self._stored.folder.identity()
            self._identity = Identity(key or lasting.key, lasting.mac)
        # Counting runs keeps a fixed seed from bringing an old epoch back.
        self._random = Random(f"{self.seed} {runs}")
        self._lan = LanPort(self._loop, self._identity)
        self._world = World(
            home, image, settings, copy_of(template), self._random, self._lan, trust
        )
        self._world.check_installed("does not fit in the hub's PSRAM")
        self.uart = self._world.uart.link
        self._time_origin = self._world.clock.now
        # Time waits for a real network, or the first datagrams to it would be lost.
        self._gate = Gate(self._world.clock, self._loop, run and self._interface is None)
        self._connect()
        with self._gate:
            pass  # Leaving the gate sets a running clock's first timer.

    def _wait(self, is_done: Callable[[], bool]) -> None:
        """Let what is in flight go on to its end or, on a real network, until `is_done`."""
        clock = self._world.clock
        with self._entered():
            if self._interface is None:
                clock.settle(SETTLE_PATIENCE)
                return
            limit = clock.now + SETTLE_PATIENCE
        while True:
            with self._gate:
                if is_done():
                    return
                if clock.now > limit:
                    clock.check_settled(SETTLE_PATIENCE)
                    return
            time.sleep(_POLL_SECONDS)

    def _refuse_on_real_network(self, what: str) -> None:
        if self._interface is not None:
            raise HubError(
                f"Time cannot {what} on a hub with a Matter interface: its peers live in real time."
            )

    def _connect(self) -> None:
        esp32 = self._world.esp32
        self._raw_connection = esp32.new_connection()
        self._client = McpClient(partial(self._exchange, esp32.new_connection()))

    def _exchange(self, connection: int, request: bytes) -> bytes:
        with self._gate:
            firmware = self._world.esp32.firmware
            if not firmware.services():
                raise HubError("This hub's firmware has no alyt_mcp service.")
            return firmware.mcp_request(connection, request)

    def _entered(self) -> Gate:
        self._lan.drain()
        return self._gate

    def _stop(self) -> None:
        def on_loop() -> None:
            try:
                self._lan.server.close()
            finally:
                self._gate.close()

        self._loop.call(on_loop)

    @cached_property
    def _devices(self) -> dict[str, Device]:
        return {
            fixture.entry.name: Device(fixture, self._gate, self._time_origin)
            for fixture in self._world.fixtures
        }


def _given_trust(
    roots: FilePath | Iterable[FilePath], attestation: FilePath | None
) -> Trust | None:
    paths = [roots] if isinstance(roots, str | os.PathLike) else list(roots)
    if not paths and attestation is None:
        return None
    from .matter.attestation import load_credentials, load_roots

    credentials = None if attestation is None else load_credentials(attestation)
    return Trust(SystemRandom(), load_roots(paths), credentials)


def _microseconds(seconds: float) -> int:
    if not isinstance(seconds, int | float) or not 0 <= seconds <= _MAX_SECONDS:
        raise HubError(f"Time moves forward by 0 to {_MAX_SECONDS} seconds, not {seconds!r}")
    return round(seconds * SECOND)
