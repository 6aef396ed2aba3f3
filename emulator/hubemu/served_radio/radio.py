"""`ServedRadio`: an emulated MG24 board and its house, as tests and tools use it."""

import os
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path
from random import Random
from typing import Any, Self

from hubemu_cpc import KEY_SIZE, RESET_POWER_ON, CpcUsageError

from ..device import Device
from ..device_handles import DeviceHandles
from ..errors import HubError
from ..esp32.settings import Settings
from ..faults import FAULTS, Fault, Faults
from ..home.description import HomeSource, as_document, load_home
from ..house import Saved
from ..house_core import HouseCore
from ..link import Link
from ..loop import shared_loop
from ..mg24.build import IMAGES, Build
from ..spelling import choose, shown
from ..uart import LONGEST_MESSAGE
from .connector import Connector
from .folder import FILE, RadioFolder
from .world import RadioWorld, unboxed

IMAGE_NAMES = [*IMAGES, "none"]
FAULT_NAMES = [name for name, row in FAULTS.items() if row.layer in ("radio", "device")]

_NETWORK_FIELDS = ("channel", "pan", "extended_pan")
_BITRATES = range(300, 4_000_001)
_USUAL_RX_CAPABILITY = 256


class ServedRadio:
    """Booted and on its `port` once constructed. It runs in real time.

    Its methods may be called from any thread. `docs/radio-model.md` describes the options.
    """

    def __init__(
        self,
        home: HomeSource = None,
        serial: str | None = None,
        *,
        image: str = "hub",
        protocol: int = 6,
        ezsp_version: int | None = None,
        app_version: str = "UNDEFINED",
        bitrate: int = 115_200,
        flow_control: bool = True,
        rx_capability: int | None = None,
        security: bool = False,
        binding_key: bytes | None = None,
        allow_unbind: bool = False,
        state: str | os.PathLike[str] | None = None,
        link: str | os.PathLike[str] | None = None,
        seed: int | None = None,
    ) -> None:
        image = choose("image", image, IMAGE_NAMES)
        is_blank, image = image == "none", "hub" if image == "none" else image
        settings = Settings() if ezsp_version is None else Settings(ezsp_version=ezsp_version)
        settings.check()
        if type(bitrate) is not int or bitrate not in _BITRATES:
            raise HubError(f"bitrate is from 300 to 4000000, not {shown(bitrate)}.")
        if rx_capability is None:
            rx_capability = LONGEST_MESSAGE if "thread" in IMAGES[image] else _USUAL_RX_CAPABILITY
        build = Build(
            image,
            protocol,
            bitrate,
            flow_control,
            rx_capability,
            app_version,
            security,
            allow_unbind,
        )
        # As a board comes to its user. What the state folder holds goes first.
        delivered: Saved = {"application": None} if is_blank else {}
        if binding_key is not None:
            if not isinstance(binding_key, bytes) or len(binding_key) != KEY_SIZE:
                raise HubError(f"binding_key is {KEY_SIZE} bytes.")
            delivered["binding_key"] = binding_key
        self._folder = None if state is None else RadioFolder(state)
        with ExitStack() as stack:
            if self._folder is not None:
                self._folder.claim()
                stack.callback(self._folder.release)
            self._world = world = self._build_world(home, build, settings.ezsp_version, delivered)
            self._core = core = HouseCore(world, shared_loop(), Random(seed), True, "radio")
            stack.callback(world.house.close)
            stack.callback(core.loop.call, core.gate.close)
            self._faults = Faults(core)
            self._handles = DeviceHandles(core)
            link_path = None if link is None else Path(link).expanduser().absolute()
            self._connector = Connector(core, world, serial, link_path)
            with core.gate:
                world.mg24.on_stored = self._save_at_once
                world.mg24.boot()
                world.clock.run_until(world.clock.now)
            # Only now, as a board has announced its reset long before a host opens its port.
            core.loop.call(self._connector.plug_in)
            stack.callback(core.loop.call, self._connector.unplug)
            core.run_clock(True)
            self.save()
            stack.callback(self.save)
            stack.callback(self._faults.end_all)
            self._cleanup = stack.pop_all()

    def __repr__(self) -> str:
        return f"<ServedRadio at {self.port}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Save, and take the port away. Raises an error that nobody has seen yet."""
        self._core.refuse_if_inside()
        with self._cleanup:
            self._core.gate.raise_failure()

    @property
    def port(self) -> str:
        """What a host opens: a path, or `socket://HOST:PORT`."""
        return self._connector.port

    @property
    def uart(self) -> Link:
        """The raw bytes. `from-hub` is from the host."""
        return self._world.uart.link

    @property
    def running(self) -> str | None:
        """`application`, `bootloader`, or None while it hangs or is unplugged."""
        with self._core.gate:
            return self._world.mg24.running

    @property
    def endpoints(self) -> list[int]:
        """Those that its application offers."""
        return self._world.mg24.endpoints

    @property
    def app_version(self) -> str | None:
        """None while it has no application."""
        with self._core.gate:
            return self._world.mg24.app_version

    @property
    def is_bound(self) -> bool:
        with self._core.gate:
            return self._world.mg24.nvm.get("binding_key") is not None

    @property
    def network(self) -> dict[str, Any] | None:
        """The channel and IDs of the Zigbee network that a host has formed."""
        with self._core.gate:
            stored = self._world.mg24.nvm["network"]
            return None if stored is None else {name: stored[name] for name in _NETWORK_FIELDS}

    @property
    def devices(self) -> list[Device]:
        return self._handles.all()

    def device(self, name_or_id: str) -> Device:
        return self._handles.find(name_or_id)

    def fault(
        self,
        name: str,
        device: Device | str | None = None,
        *,
        seconds: float | None = None,
        count: int | None = None,
        **options: Any,
    ) -> Fault:
        """As `Hub.fault`, for the faults of the radio and of devices."""
        name = choose("fault", name, FAULTS)
        if name not in FAULT_NAMES:
            raise HubError(f"{name} is a fault of a hub, and this is a radio alone.")
        target = self.device(device) if isinstance(device, str) else device
        return self._faults.start(name, target, seconds, count, options)

    @property
    def faults(self) -> list[Fault]:
        """Those that have not ended."""
        return self._faults.active()

    def reset(self) -> None:
        """Switch the radio off and on. Its port stays."""
        with self._core.gate:
            self._world.mg24.boot(RESET_POWER_ON)

    def unplug(self) -> None:
        """The radio loses its power, and the host its port."""
        self._switch(False)

    def plug_in(self) -> None:
        """A pty comes back under another name, unless the radio has a `link`."""
        self._switch(True)

    def save(self) -> None:
        """Write the state folder, if there is one. Closing does so too."""
        with self._core.gate:
            if self._folder is not None:
                self._folder.write_radio({"home": self._given_home, "world": self._world.save()})

    def _save_at_once(self) -> None:
        with suppress(HubError):  # The host goes on. The next `save` tries again, and tells.
            self.save()

    def _switch(self, plugged_in: bool) -> None:
        def on_loop() -> None:
            if plugged_in == self._connector.is_plugged_in:
                return
            (self._connector.plug_in if plugged_in else self._connector.unplug)()
            with self._core.gate:
                if plugged_in:
                    self._world.mg24.release(RESET_POWER_ON)
                else:
                    self._world.mg24.hold()

        self._core.refuse_if_inside()
        with self._core.gate:
            pass  # Raises if the radio is closed.
        self._core.loop.call(on_loop)

    def _build_world(
        self, source: HomeSource, build: Build, ezsp_version: int, delivered: Saved
    ) -> RadioWorld:
        """With no source, the home is as it was last time, or the demo."""
        folder = self._folder
        stored = None if folder is None else folder.read_radio()
        if source is None and stored is not None:
            source = stored.get("home")
        home = load_home(source)
        self._given_home = None if source is None or folder is None else as_document(home)
        with folder.damage_in(FILE) if folder and stored else nullcontext():
            saved = stored["world"] if stored else unboxed()
            nvm = saved["radio"] = delivered | saved["radio"]
            if nvm.get("binding_key") is not None:
                build = build._replace(security=True)
            try:
                return RadioWorld(home, build, ezsp_version, saved)
            except CpcUsageError as error:
                raise HubError(f"{error}.") from None
