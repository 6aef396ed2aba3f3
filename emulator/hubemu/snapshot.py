"""`Snapshot`: a hub and its house at one moment. Its content has:

home       as a home file's document
settings   the hub's
salt       a number that keeps a copy with the original's seed from repeating its epoch
world      what survives a power cycle, as in a state folder. It opens in every later release
ram        the rest, as CBOR bytes, with its own `format` and the `firmware` that it is from
"""

import marshal
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from random import Random
from typing import Any, Self

import cbor2

from . import snapshot_file
from .errors import SnapshotError
from .esp32 import stored_flash
from .esp32.bootloader import Bootloader
from .esp32.loader import Image, stock_image
from .esp32.settings import Settings
from .home.description import as_document, load_stored_home
from .home.entry import address_of
from .home.kinds import UnknownKind
from .home.registry import Kind, all_kinds
from .house import Saved
from .provenance import check_never_real, evident_provenance
from .template import Template, Unplugged, copy_of, power_cycled
from .world import World

# Raise it with any change to what a part's `save` gives, or to what its timers mean.
RAM_FORMAT = 3


class Snapshot:
    """It never changes, so any number of hubs can start from one. `bytes()` gives its file."""

    _opened: "tuple[tuple[Kind, ...], Content] | None" = None

    def __init__(self, data: bytes) -> None:
        if not isinstance(data, bytes | bytearray | memoryview):
            raise SnapshotError(
                f"Snapshot takes bytes, not {type(data).__name__}. For a file, use Snapshot.load."
            )
        self._data = bytes(data)
        kinds = all_kinds()
        self._opened = (kinds, _tried_content(self._data, kinds))

    def __bytes__(self) -> bytes:
        return self._data

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, (self._data,)

    def __repr__(self) -> str:
        return f"<Snapshot of {len(self._content.home.devices)} devices, {len(self._data)} bytes>"

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        data = snapshot_file.read(path)
        with snapshot_file.about(path):
            return cls(data)

    def save(self, path: str | os.PathLike[str]) -> None:
        snapshot_file.write(path, self._data)

    @property
    def resumes(self) -> bool:
        """False if it is from another release or firmware, and so opens as a power cycle."""
        return self._content.resumed(stock_image()) is not None

    @property
    def _content(self) -> "Content":
        """Its home is read with the kinds of device that are registered now."""
        kinds = all_kinds()
        if self._opened is None or self._opened[0] != kinds:
            with _explained():
                self._opened = (kinds, Content(self._data))
        return self._opened[1]


SnapshotSource = Snapshot | str | os.PathLike[str]


class Content:
    def __init__(self, data: bytes) -> None:
        content = snapshot_file.decode(data)
        self.home = load_stored_home(content["home"])
        for entry in self.home.devices:
            if (
                entry.design
                and entry.design.shape
                and address_of(entry) not in content["world"]["devices"]
            ):
                raise SnapshotError(
                    f"The kind {entry.kind!r} has changed since this snapshot was taken."
                )
        self.settings = Settings(**content["settings"])
        self.settings.check()
        self.salt = int(content["salt"])
        self._lasting = marshal.dumps(content["world"])
        self._ram = content["ram"]
        self._resumed: dict[Image, Template | None] = {}
        self._power_cycled: dict[tuple[Image, int], Template] = {}

    def lasting(self) -> Saved:
        lasting: Saved = marshal.loads(self._lasting)
        return lasting

    def template(self, image: Image, ezsp_version: int) -> Template:
        chips = (image, ezsp_version)
        if ezsp_version == self.settings.ezsp_version and (resumed := self.resumed(image)):
            return resumed
        if chips not in self._power_cycled or not self._power_cycled[chips].needs_no_trust:
            self._power_cycled[chips] = power_cycled(self.home, *chips, self.lasting())
        return self._power_cycled[chips]

    def resumed(self, image: Image) -> Template | None:
        """The template with the saved RAM, if the firmware that would boot can run on from that."""
        known = self._resumed.get(image)
        if image not in self._resumed or (known and not known.needs_no_trust):
            self._resumed[image] = self._resume(image)
        return self._resumed[image]

    def rehearse(self) -> None:
        """A reboot has the hub use every record and read every device."""
        image = stock_image()
        world = self._world(self.template(image, self.settings.ezsp_version), image)
        with closing(world):
            world.esp32.reboot()
            world.settle_all()
            if world.esp32.crashes and world.esp32.bootloader.loaded is image:
                raise ValueError("the stock firmware cannot use what is stored")

    def _resume(self, image: Image) -> Template | None:
        # A part that cannot read its RAM is no reason to lose the house.
        with suppress(Exception):
            if self._ram["format"] == RAM_FORMAT:
                ram = snapshot_file.decode_plain(self._ram["saved"])
                template = Template(self.lasting() | {"ram": ram})
                stored_flash.install(template.flash, image)
                bootloader = Bootloader(template.flash.copy(), image, lambda *_: None)
                if bootloader.load().image.sha256 == self._ram["firmware"]:
                    with closing(self._world(template, image)) as world:
                        return template if world.esp32.running else None
        return None

    def _world(self, template: Template, image: Image) -> World:
        settings = Settings(ezsp_version=self.settings.ezsp_version)
        return World(self.home, image, settings, copy_of(template), Random(0), Unplugged())


def snapshot_of(world: World, salt: int) -> Snapshot:
    """The world must be at rest."""
    saved = world.save(ram=True)
    # A dump of another hub may have been written to this one's flash.
    check_never_real(evident_provenance(saved), "be saved as a snapshot")
    ram = {
        "format": RAM_FORMAT,
        "firmware": world.esp32.image.sha256,
        "saved": cbor2.dumps(saved.pop("ram")),
    }
    described = {"home": as_document(world.home), "settings": world.settings._asdict()}
    # What has just been written needs no rehearsal.
    snapshot = Snapshot.__new__(Snapshot)
    snapshot._data = snapshot_file.encode(described | {"salt": salt, "world": saved, "ram": ram})
    return snapshot


def content_of(source: SnapshotSource) -> Content:
    return (source if isinstance(source, Snapshot) else Snapshot.load(source))._content


@lru_cache(maxsize=8)
def _tried_content(data: bytes, kinds: tuple[Kind, ...]) -> Content:
    with _explained():
        content = Content(data)
        content.rehearse()
    return content


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except SnapshotError:
        raise
    except UnknownKind as error:
        raise SnapshotError(str(error)) from None
    except Exception as error:
        # Only its type: the text might quote a key.
        raise SnapshotError(
            f"This snapshot is damaged: no hub can start from it ({type(error).__name__})."
        ) from None
