"""Where a hub's world comes from and goes to: homes, snapshots and the state folder."""

import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from random import Random, SystemRandom
from typing import TYPE_CHECKING, Any

from hubemu_firmware.board import LOG_WARNING

from .core import Core
from .errors import HubError, SnapshotError
from .esp32.flash.memory import Flash
from .esp32.flash.partitions import MIB
from .esp32.loader import Image
from .esp32.settings import Settings
from .home.description import HomeSource, load_home
from .home.entry import Home
from .identity import Identity
from .lan_port import LanPort
from .loop import LoopThread
from .matter.trust import Trust
from .provenance import (
    COPIED,
    PRIVATE,
    REAL,
    check_never_real,
    check_no_real_zigbee,
    drop_flashed_test_keys,
    drop_matter_keys,
    label_keys,
)
from .stored_hub import StoredHub, emptied
from .template import Template, cached_template, copy_of, prepare
from .world import World

if TYPE_CHECKING:
    from .real_radio.port import RadioPort
    from .snapshot import Content, Snapshot, SnapshotSource

FilePath = str | os.PathLike[str]

_SYNC_SECONDS = 0.1


class Keeper:
    """The `choices` are the settings that the hub was given, which win over a snapshot's.

    With no `trust`, Matter's keys are a template's and the seed's, fit only for tests.
    """

    _core: Core
    _radio: "RadioPort | None" = None

    def __init__(
        self, choices: dict[str, Any], trust: Trust | None, stored: StoredHub | None, image: Image
    ) -> None:
        self._choices = choices
        self._trust = trust
        self._stored = stored
        self._provenance = PRIVATE if stored is None else stored.provenance
        self._image = image
        self._saving = threading.RLock()
        # The gate's holder may wait for this lock, so its own holder never waits for the gate.
        self._writing = threading.Lock()
        self._encoded = self._written = 0
        self._is_sync_planned = False
        self._flash_on_disk: tuple[Flash, int] | None = None

    def build(
        self,
        source: HomeSource,
        snapshot: "SnapshotSource | None",
        seed: int,
        key: bytes | None,
        goes_real: bool,
        loop: LoopThread,
        radio: "RadioPort | None",
    ) -> Core:
        self._radio = radio
        # Counting runs keeps a fixed seed from bringing an old epoch back.
        origin = f"{seed} {0 if self._stored is None else self._stored.runs}"
        if snapshot is None:
            settings = Settings(**self._choices)
            home, template = self._from_home(source, settings, goes_real)
        else:
            if self._stored is not None:
                self._stored.check_replaceable()
            content, settings = self._open(snapshot)
            home, template = content.home, self._from_snapshot(content, settings, goes_real)
            origin += f" {content.salt}"
            self._provenance = COPIED
        random = Random(origin)
        lan = LanPort(loop, self._identity(key))
        world = self._world(home, settings, template, random, lan)
        if goes_real:
            world.esp32.after_mount = partial(drop_flashed_test_keys, world.esp32)
        self._core = Core(world, loop, lan, random, goes_real or radio is not None)
        return self._core

    def save(self) -> None:
        self._core.refuse_if_inside()
        with self._saving:
            self._write(None, self._provenance)

    def go_real(self) -> None:
        """Before the first datagram can leave."""
        self._provenance = REAL
        self.save()

    def snapshot(self, check_faults: Callable[[], None]) -> "Snapshot":
        from .snapshot import snapshot_of

        core = self._core
        with core.changing(), self._saving:
            with core.entered():
                self._check_emulated("be saved as a snapshot")
                check_no_real_zigbee(core.world.esp32.nvs, "be saved as a snapshot")
                check_faults()
                core.world.come_to_rest()
                # Not drawn, or taking a snapshot would change the original's future.
                snapshot = snapshot_of(core.world, salt=hash(core.random.getstate()[1]))
            if self._provenance != COPIED:
                self._write(None, COPIED)
        return snapshot

    def restore(self, snapshot: "SnapshotSource", end_faults: Callable[[], None]) -> None:
        core = self._core
        with core.changing(), self._saving:
            with core.gate:
                self._check_emulated("be restored from a snapshot")
                check_no_real_zigbee(core.world.esp32.nvs, "be restored from a snapshot")
            content, settings = self._open(snapshot)
            template = content.template(self._image, settings.ezsp_version)
            world = self._world(content.home, settings, template, core.random, core.lan)
            self._write(world, COPIED)
            end_faults()
            core.replace_world(world)
            self._sync_flash()  # The old world may have been saved once more meanwhile.

    def _check_emulated(self, what: str) -> None:
        check_never_real(self._provenance, what)
        if self._radio is not None:
            raise SnapshotError(
                f"This hub cannot {what}: its radio is real, and has a network of its own."
            )

    def _open(self, snapshot: "SnapshotSource") -> "tuple[Content, Settings]":
        from .snapshot import content_of

        self._check_emulated("be restored from a snapshot")
        content = content_of(snapshot)
        return content, content.settings._replace(**self._choices)

    def _from_home(
        self, source: HomeSource, settings: Settings, goes_real: bool
    ) -> tuple[Home, Template]:
        image, ezsp_version, trust = self._image, settings.ezsp_version, self._trust
        has_radio = self._radio is not None
        if self._stored is not None:
            assert trust is not None
            return self._stored.prepare(source, image, settings, trust, goes_real, has_radio)
        home = load_home(source)
        if has_radio and source is None:
            home = emptied(home)
        if trust is None:
            return home, cached_template(home, image, ezsp_version, settings.flash_bytes)
        return home, prepare(
            home, image, ezsp_version, None, trust, settings.flash_bytes, has_radio
        )

    def _from_snapshot(self, content: "Content", settings: Settings, goes_real: bool) -> Template:
        if not goes_real:
            return content.template(self._image, settings.ezsp_version)
        lasting = content.lasting()
        drop_matter_keys(lasting)
        return prepare(content.home, self._image, settings.ezsp_version, lasting, self._trust)

    def _identity(self, key: bytes | None) -> Identity:
        if self._stored is None:
            return Identity(key)
        lasting = self._stored.folder.identity()
        return Identity(key or lasting.key, lasting.mac)

    def _world(
        self, home: Home, settings: Settings, template: Template, random: Random, lan: LanPort
    ) -> World:
        size = template.flash.size
        if self._choices.get("flash_bytes", size) != size:
            raise HubError(
                f"This hub has {size // MIB} MiB of flash, which cannot be changed. Leave out"
                " flash_bytes, or start a new hub."
            )
        saved = copy_of(template)
        expected = saved["ram"]["expected"] if "ram" in saved else ()
        world = World(home, self._image, settings, saved, random, lan, self._trust, self._radio)
        if template.warning is not None:
            world.esp32.board.log(LOG_WARNING, "pairing", template.warning)
        if world.esp32.running:
            world.check_installed(expected, "does not fit in the hub's PSRAM")
        world.esp32.before_download = self._label_keys
        if self._stored is not None:
            world.esp32.flash.sync = self._sync_flash
            world.esp32.flash.on_change = self._sync_soon
        return world

    def _label_keys(self) -> None:
        """A seed's keys are no more secret than a snapshot's."""
        label_keys(self._core.world.esp32, COPIED if self._trust is None else self._provenance)

    def _write(self, world: World | None, provenance: str) -> None:
        """A change of provenance keeps the gate until it is on disk, so no sync can undo it."""
        if self._stored is None:
            self._provenance = provenance
            return
        with self._core.gate:
            write = self._encode(self._stored, world or self._core.world, provenance)
            if provenance != self._provenance:
                write()
                self._provenance = provenance
        write()

    def _sync_flash(self) -> None:
        with self._core.gate:
            world = self._core.world
            flash = world.esp32.flash
            if self._stored is None or self._flash_on_disk == (flash, flash.changes):
                return
            write = self._encode(self._stored, world, self._provenance)
        # Outside, since the gate takes an error on the loop's thread for a failure of the hub.
        write()

    def _sync_soon(self) -> None:
        """For what the firmware stores of its own accord."""
        loop = self._core.loop

        def sync() -> None:
            self._is_sync_planned = False
            # Half an image from the serial port is not worth saving over a whole one.
            if not self._core.gate.is_closed and self._core.world.esp32.running:
                with suppress(HubError):  # The next save that somebody waits for tells them.
                    self._sync_flash()

        if not self._is_sync_planned:
            self._is_sync_planned = True
            loop.post(lambda: loop.loop.call_later(_SYNC_SECONDS, sync))

    def _encode(self, stored: StoredHub, world: World, provenance: str) -> Callable[[], None]:
        """Inside the gate. Gives what writes it, unless it or a later state has been written."""
        self._encoded += 1
        number, encoded = self._encoded, stored.encode(world, provenance)
        flash = (world.esp32.flash, world.esp32.flash.changes)

        def write() -> None:
            with self._writing:
                if number > self._written:
                    stored.folder.write_world(encoded)
                    self._written, self._flash_on_disk = number, flash

        return write


def trust_for(
    roots: FilePath | Iterable[FilePath], attestation: FilePath | None, lasts: bool
) -> Trust | None:
    """Keys that `last`, in a state folder or on a real network, come from the operating system."""
    paths = [roots] if isinstance(roots, str | os.PathLike) else list(roots)
    if not paths and attestation is None:
        return Trust(SystemRandom()) if lasts else None
    from .matter.attestation import load_credentials, load_roots

    credentials = None if attestation is None else load_credentials(attestation)
    return Trust(SystemRandom(), load_roots(paths), credentials)
