"""`Hub`: an emulated hub and its house, as tests and tools use it."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any, Literal, Self

from .device import Device
from .device_handles import DeviceHandles
from .errors import HomeError, HubError, SnapshotError
from .esp32.loader import given_image
from .esp32.resets import SOFTWARE
from .esp32.settings import McpSupport, Settings
from .esp32.watchdog import DEFAULT_SECONDS, limited_to
from .home.description import HomeSource
from .house_core import refuse_if_real
from .hub_console import HubConsole, expecting_crash, recent_crashes
from .keeper import FilePath, Keeper, trust_for
from .lan.handshake import decode_key
from .lan.listen import listen
from .link import Link
from .loop import private_loop, shared_loop
from .matter_hub import HubMatter, HubThread
from .mcp_client import effect_identity
from .state_folder import Address, StateFolder
from .stored_hub import StoredHub
from .world import World

if TYPE_CHECKING:
    from .ble_hub import HubBle
    from .esp32.crash import Crash
    from .faults import Fault, Faults
    from .lan.server import Client
    from .mcp_server import McpServer
    from .serial_port.port import SerialPort
    from .snapshot import Snapshot, SnapshotSource
    from .trace import Effect, Trace
    from .uplink import Uplink
    from .zigbee_hub import HubZigbee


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
        boot_ms: int | None = None,
        *,
        snapshot: "SnapshotSource | None" = None,
        firmware: FilePath | None = None,
        watchdog: float = DEFAULT_SECONDS,
        serial: str | None = None,
        mcp: McpSupport | None = None,
        ledger_size: int | None = None,
        internal_bytes: int | None = None,
        psram_bytes: int | None = None,
        ezsp_version: int | None = None,
        flash_bytes: int | None = None,
        state: FilePath | None = None,
        key: str | None = None,
        advertise: str | None = None,
        matter_interface: str | None = None,
        matter_roots: FilePath | Iterable[FilePath] = (),
        matter_attestation: FilePath | None = None,
        radio: FilePath | None = None,
        radio_baud: int | None = None,
        radio_rtscts: bool | None = None,
        radio_channel: int | None = None,
    ) -> None:
        if clock not in ("running", "frozen"):
            raise HubError(f"clock is 'running' or 'frozen', not {clock!r}")
        if home is not None and snapshot is not None:
            raise HubError("A snapshot has its own home. Give a home or a snapshot, not both.")
        given = (boot_ms, mcp, ledger_size, internal_bytes, psram_bytes, ezsp_version, flash_bytes)
        named: Iterable[tuple[str, Any]] = zip(Settings._fields, given, strict=True)
        choices = {name: value for name, value in named if value is not None}
        Settings(**choices).check()
        given_key = None if key is None else decode_key(key)
        on_real_network = matter_interface is not None
        is_real = on_real_network or radio is not None
        if clock == "frozen":
            refuse_if_real(is_real, "be frozen")
        if radio is not None and ezsp_version is not None:
            raise HubError("A real radio has its own EZSP version. Leave that option out.")
        board = (radio_baud, radio_rtscts, radio_channel)
        if radio is None and board != (None, None, None):
            raise HubError("radio_baud, radio_rtscts and radio_channel need a radio.")
        if matter_interface is not None:
            from .matter.network.udp import UdpNetwork, check_interface

            check_interface(matter_interface)
        trust = trust_for(matter_roots, matter_attestation, state is not None or is_real)
        image = given_image(firmware)
        self._serial = serial
        self._serial_port: SerialPort | None = None
        self.seed = int.from_bytes(os.urandom(4)) if seed is None else seed
        with ExitStack() as stack:
            stored = None if state is None else stack.enter_context(StoredHub(state))
            keeper = self._keeper = Keeper(choices, trust, stored, image)
            self._folder = None if stored is None else stored.folder
            # Until its watchdog bites, firmware that hangs holds up all hubs on its loop.
            loop = shared_loop() if image.is_stock else stack.enter_context(private_loop())
            self.radio = None
            if radio is not None:
                from .real_radio.port import RadioPort

                self.radio = stack.enter_context(RadioPort(radio, *board, loop))
            listener = listen(host, port)
            with ExitStack() as until_served:
                until_served.enter_context(listener)
                bound_host, self.port = listener.getsockname()[:2]
                with limited_to(watchdog):
                    core = keeper.build(
                        home, snapshot, self.seed, given_key, on_real_network, loop, self.radio
                    )
                core.world.esp32.on_crash.append(recent_crashes.append)
                recent_crashes.extend(core.world.esp32.crashes)
                self._core, self._lan = core, core.lan
                self._handles = DeviceHandles(core)
                self._lan.serve(self._core.gate, self._world.esp32, listener)
                until_served.pop_all()
            stack.callback(core.stop)
            if matter_interface is not None:
                outside = UdpNetwork(matter_interface, core.loop, core.gate)
                stack.callback(outside.close)
                keeper.go_real()
                with self._core.gate:
                    self._world.house.network.connect(outside)
            # Only now, or the first datagrams to a real network would be lost.
            core.run_clock(clock == "running")
            if self.radio is not None:
                self.radio.start(core)
            bound = ip_address(bound_host)
            loopback = "127.0.0.1" if bound.version == 4 else "::1"
            self.host: str = loopback if bound.is_unspecified else bound_host
            if advertise is not None or (bound.version == 4 and not bound.is_loopback):
                from .lan.mdns import Advertisement

                info = self._lan.device_info()
                stack.callback(Advertisement(advertise or bound_host, self.port, info).close)
            self.save()
            if stored is not None:
                self._publish(stored.folder)
            stack.callback(self.save)
            stack.callback(self._close_real_network)
            stack.callback(self._end_faults)
            stack.callback(self._close_serial_port)
            if serial is not None:
                _ = self.serial_port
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
        self._core.refuse_if_inside()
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
    def mcp_server(self) -> "McpServer":
        """A stdio adapter to this hub that changes nothing in transit."""
        from .mcp_server import raw_adapter

        return raw_adapter(self.host, self.port, self.key)

    @property
    def devices(self) -> list[Device]:
        return self._handles.all()

    def device(self, name_or_id: str) -> Device:
        try:
            return self._handles.find(name_or_id)
        except HomeError as error:
            if self.radio is None:
                raise
            raise HomeError(f"{error} Real devices are no part of the emulated house.") from None

    def add_device(self, /, **keys: Any) -> Device:
        """Put a device in the house and pair it. The keys are those of a home file's entry."""
        from . import home_edits

        with self._core.changing():
            device = self._handles.of(home_edits.add(self._core, keys))
        self.save()
        return device

    def unbox_device(self, /, **keys: Any) -> Device:
        """As `add_device`, but the Matter device waits to be paired with its `setup_code`."""
        from . import home_edits

        with self._core.changing():
            device = self._handles.of(home_edits.unbox(self._core, keys))
        self.save()
        return device

    def move_device(self, device: Device | str, room: str | None) -> None:
        from . import home_edits

        with self._core.changing():
            home_edits.move(self._core, self._handles.id_of(device), room)
        self.save()

    def remove_device(self, device: Device | str) -> None:
        """Unpair a device, and take it out of the house."""
        from . import home_edits

        with self._core.changing():
            device_id = self._handles.id_of(device)
            home_edits.remove(self._core, device_id, self._end_faults)
            self._handles.forget(device_id)
        self.save()

    @property
    def uart(self) -> Link:
        return self._world.uart.link

    @property
    def serial_port(self) -> "SerialPort":
        """The ESP32's serial port, which is opened on first use."""
        from .serial_port.port import SerialPort

        with self._core.changing():
            if self._serial_port is None:
                self._serial_port = SerialPort(self._core, self._serial, self._folder)
            return self._serial_port

    @cached_property
    def console(self) -> HubConsole:
        """The boot log, the firmware's log and its tracebacks."""
        return HubConsole(self._core)

    @property
    def crashes(self) -> "list[Crash]":
        """The latest panics and bites of the watchdog, oldest first."""
        with self._core.entered():
            return list(self._world.esp32.crashes)

    def expect_crash(self) -> "AbstractContextManager[list[Crash]]":
        """The firmware must crash in this block, and no test fails for it. Gives the crashes."""
        return expecting_crash(self._core)

    @cached_property
    def matter(self) -> HubMatter:
        """The Matter controller, as its owner's app uses it."""
        return HubMatter(self._core, self.save)

    @cached_property
    def thread(self) -> HubThread:
        return HubThread(self._core)

    @cached_property
    def zigbee(self) -> "HubZigbee":
        """The Zigbee network, as its owner's app uses it."""
        from .zigbee_hub import HubZigbee

        return HubZigbee(self._core, self.save)

    @cached_property
    def uplink(self) -> "Uplink":
        """What the vendor's cloud knows of the hub, and has it do."""
        from .uplink import Uplink

        return Uplink(self._core, self._faults, self.save)

    @cached_property
    def ble(self) -> "HubBle":
        """Real Bluetooth sensors, as their owner's app adds them."""
        from .ble_hub import HubBle

        return HubBle(self._core, self.save)

    def call(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        """The decoded result of an MCP tool. Raises `ToolError` if the hub refuses."""
        with self._core.entered():
            return self._lan.call(tool, arguments)

    def peek(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        """As `call`, but no LAN fault acts on it, and neither trace nor heap shows it."""
        with self._core.entered(), self._world.esp32.board.heap.unmeasured():
            return self._lan.client.call(tool, arguments)

    @property
    def tools(self) -> list[dict[str, Any]]:
        """What `tools/list` gives, asked for as quietly as by `peek`."""
        with self._core.entered(), self._world.esp32.board.heap.unmeasured():
            return self._lan.client.list_tools()

    @property
    def clients(self) -> "list[Client]":
        """Those that are connected to the LAN API, oldest first."""
        self._core.refuse_if_inside()
        return self._core.loop.call(self._lan.server.clients)

    def new_effect(self) -> dict[str, str]:
        """`epoch` and `effectId` for one action, valid for 30 seconds of hub time."""
        with self._core.gate:
            return effect_identity(self._lan.facts(), self._core.random.randbytes(8))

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

    @property
    def keeps_real_time(self) -> bool:
        """With a real radio or network, time can be neither frozen nor moved."""
        return self._core.on_real_network

    def freeze(self) -> None:
        self._core.run_clock(False)

    def unfreeze(self) -> None:
        self._core.run_clock(True)

    def reboot(self) -> None:
        """Restart the ESP32. It answers again at once, and knows nothing until devices report."""
        self._core.reset(SOFTWARE)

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
        if self.radio is not None:
            from .real_radio.refusals import check_fault

            check_fault(name, target)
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

    def snapshot(self) -> "Snapshot":
        """The hub and the house, once what is in flight has finished."""
        return self._keeper.snapshot(self._refuse_if_faulty)

    def restore(self, snapshot: "SnapshotSource") -> None:
        """Become the snapshot's hub and house, at the same address and with the same key."""
        self._keeper.restore(snapshot, self._end_faults)

    def save(self) -> None:
        """Write the state folder, if there is one. Closing does so too."""
        self._keeper.save()

    def _publish(self, folder: StateFolder) -> None:
        key = self.key
        self._lan.on_key_change = lambda: folder.publish_rotation(
            None if self.key == key else self.key
        )
        folder.publish(Address(self.host, self.port, folder.identity().key_text == key))

    def _close_serial_port(self) -> None:
        if self._serial_port is not None:
            self._serial_port.close()

    def _close_real_network(self) -> None:
        """A board would go on letting devices in."""
        if self.radio is not None and "zigbee" in vars(self):
            self.zigbee.close()

    def _refuse_if_faulty(self) -> None:
        if "_faults" in vars(self) and self.faults:
            names = ", ".join(dict.fromkeys(fault.name for fault in self.faults))
            raise SnapshotError(f"A snapshot cannot hold a fault. End these first: {names}.")

    def _end_faults(self, device_id: str | None = None) -> None:
        if "_faults" in vars(self):
            self._faults.end_all(device_id)

    @cached_property
    def _faults(self) -> "Faults":
        from .faults import Faults

        return Faults(self._core)

    @property
    def _world(self) -> World:
        return self._core.world
