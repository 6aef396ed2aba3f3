"""`Hub`: an emulated hub and its house, as tests and tools use it."""

import os
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from ipaddress import ip_address
from random import Random, SystemRandom
from typing import TYPE_CHECKING, Any, Literal, Self

from .core import Core, refuse_if_real
from .device import Device
from .errors import HubError
from .esp32.loader import stock_image
from .esp32.settings import McpSupport, Settings
from .home.description import HomeSource, load_home
from .identity import KEY_VARIABLE, Identity
from .lan.handshake import decode_key
from .lan.listen import listen
from .lan_port import LanPort
from .link import Link
from .loop import shared_loop
from .matter.trust import Trust
from .matter_hub import HubMatter, HubThread
from .mcp_client import effect_identity
from .spelling import choose
from .state_folder import Address
from .stored_hub import StoredHub
from .template import cached_template, copy_of, prepare
from .world import World

if TYPE_CHECKING:
    from .faults import Fault, Faults
    from .trace import Effect, Trace

_DEFAULTS = Settings()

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
        on_real_network = matter_interface is not None
        if clock == "frozen":
            refuse_if_real(on_real_network, "be frozen")
        if matter_interface is not None:
            from .matter.network.udp import UdpNetwork, check_interface

            check_interface(matter_interface)
        trust = _given_trust(matter_roots, matter_attestation)
        if trust is None and (state is not None or matter_interface is not None):
            trust = Trust(SystemRandom())
        self.seed = int.from_bytes(os.urandom(4)) if seed is None else seed
        with ExitStack() as stack:
            self._stored = None if state is None else stack.enter_context(StoredHub(state))
            listener = listen(host, port)
            with ExitStack() as until_served:
                until_served.enter_context(listener)
                bound_host, self.port = listener.getsockname()[:2]
                core = self._core = self._build(home, settings, given_key, trust, on_real_network)
                self._lan.serve(self._core.gate, self._world.esp32, listener)
                until_served.pop_all()
            stack.callback(core.stop)
            if matter_interface is not None:
                outside = UdpNetwork(matter_interface, core.loop, core.gate)
                stack.callback(outside.close)
                with self._core.gate:
                    self._world.house.network.connect(outside)
            # Only now, or the first datagrams to a real network would be lost.
            core.run_clock(clock == "running")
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
                key_is_stored = folder.identity().key == self._lan.identity.key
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
            # Left pending, it would keep the state from being saved.
            self._core.gate.raise_failure()
        self._core.gate.raise_failure()

    @property
    def key(self) -> str:
        """The LAN API's encryption key, in base64."""
        return self._lan.identity.key_text

    @property
    def name(self) -> str:
        return self._lan.identity.name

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

    @property
    def uart(self) -> Link:
        return self._world.uart.link

    @cached_property
    def matter(self) -> HubMatter:
        """The Matter controller, as its owner's app uses it."""
        return HubMatter(self._core, self.save)

    @cached_property
    def thread(self) -> HubThread:
        return HubThread(self._core)

    def call(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        """The decoded result of an MCP tool. Raises `ToolError` if the hub refuses."""
        with self._core.entered():
            return self._lan.client.call(tool, arguments)

    def new_effect(self) -> dict[str, str]:
        """`epoch` and `effectId` for one action, valid for 30 seconds of hub time."""
        with self._core.gate:
            return effect_identity(
                self._lan.client.call("alyt.memory", {}), self._core.random.randbytes(8)
            )

    def exchange(self, request: bytes) -> bytes:
        """Raw JSON-RPC in and out, as on one LAN connection. A notification gives `{}`."""
        if not isinstance(request, bytes):
            raise HubError(f"exchange takes bytes, not {type(request).__name__}")
        return self._lan.exchange(request)

    @property
    def now(self) -> float:
        """Virtual seconds since the hub was handed over. It does not restart at a reboot."""
        with self._core.gate:
            return self._core.seconds(self._world.clock.now)

    def settle(self) -> None:
        """Move time until nothing is in flight. Raises `NotSettled` after 120 virtual seconds."""
        self._core.settle()

    def advance(self, seconds: float) -> None:
        """Let time pass, with everything that happens on the way."""
        self._core.advance(seconds)

    def jump(self, seconds: float) -> None:
        """Let work in flight finish, then move time in one step. What is overdue happens once."""
        self._core.jump(seconds)

    @property
    def frozen(self) -> bool:
        return not self._core.gate.running

    def freeze(self) -> None:
        self._core.run_clock(False)

    def unfreeze(self) -> None:
        self._core.run_clock(True)

    def reboot(self) -> None:
        """Restart the ESP32. It answers again at once, and knows nothing until devices report."""
        self._core.reboot()

    def fault(
        self,
        name: str,
        device: Device | str | None = None,
        *,
        seconds: float | None = None,
        count: int | None = None,
        **options: Any,
    ) -> "Fault":
        """Stage a fault from now until its `end`, its `with` block's, `seconds` or `count`."""
        target = self.device(device) if isinstance(device, str) else device
        return self._faults.start(name, target, seconds, count, options)

    @property
    def faults(self) -> "list[Fault]":
        """Those that have not ended."""
        return self._faults.active()

    @cached_property
    def trace(self) -> "Trace":
        """What happened, in every layer."""
        from .trace import Trace

        return Trace(self._core)

    @property
    def effects(self) -> "list[Effect]":
        """Each use of an effect ID, admitted or refused, oldest first."""
        return self.trace.effects()

    def save(self) -> None:
        """Write the state folder, if there is one. Closing does so too."""
        if self._stored is not None:
            self._stored.save(self._core.gate, self._world)

    def _build(
        self,
        source: HomeSource,
        settings: Settings,
        key: bytes | None,
        trust: Trust | None,
        on_real_network: bool,
    ) -> Core:
        """With no `trust`, Matter's keys are a template's and the seed's, fit only for tests."""
        image, ezsp_version = stock_image(), settings.ezsp_version
        if self._stored is None:
            home, runs, identity = load_home(source), 0, Identity(key)
            if trust is None:
                template = cached_template(home, image, ezsp_version)
            else:
                template = prepare(home, image, ezsp_version, None, trust)
        else:
            assert trust is not None
            home, template = self._stored.prepare(source, image, ezsp_version, trust)
            runs, lasting = self._stored.runs, self._stored.folder.identity()
            identity = Identity(key or lasting.key, lasting.mac)
        # Counting runs keeps a fixed seed from bringing an old epoch back.
        random = Random(f"{self.seed} {runs}")
        loop = shared_loop()
        self._lan = LanPort(loop, identity)
        world = World(home, image, settings, copy_of(template), random, self._lan, trust)
        world.check_installed("does not fit in the hub's PSRAM")
        return Core(world, loop, self._lan, random, on_real_network)

    @cached_property
    def _faults(self) -> "Faults":
        from .faults import Faults

        return Faults(self._core)

    @property
    def _world(self) -> World:
        return self._core.world

    @cached_property
    def _devices(self) -> dict[str, Device]:
        return {
            fixture.entry.name: Device(fixture, self._core.gate, self._core.time_origin)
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
