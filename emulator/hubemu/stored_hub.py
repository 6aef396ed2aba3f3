"""A hub that lives in a state folder: each run is a power cycle in the same house."""

import os
from functools import partial
from typing import Any, Self

from .esp32.loader import Image
from .esp32.settings import Settings
from .home.description import HomeSource, as_document, load_home
from .home.entry import Home
from .matter.trust import Trust
from .provenance import (
    PRIVATE,
    PROVENANCES,
    check_no_real_zigbee,
    drop_stored_test_keys,
    evident_provenance,
    stored_nvs,
)
from .state_folder import StateFolder
from .template import Template, prepare
from .world import World


class StoredHub:
    """`runs` and `provenance` are as they were when the folder was claimed."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.folder = StateFolder(path)
        self.runs = 0
        self.provenance = PRIVATE
        self._demo: Home | None = None
        self._stored: dict[str, Any] | None = None

    def __enter__(self) -> Self:
        self.folder.claim()
        try:
            self._read()
        except BaseException:
            self.folder.release()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.folder.release()

    def prepare(
        self,
        source: HomeSource,
        image: Image,
        settings: Settings,
        trust: Trust,
        goes_real: bool,
        has_radio: bool,
    ) -> tuple[Home, Template]:
        """The home and its template. With no source, the home as it was last time, or the demo."""
        stored, self._stored = self._stored, None
        if source is None and stored is not None:
            source = stored.get("home")
        home = load_home(source)
        if has_radio and source is None:
            with self.folder.damage_in("world.cbor"):
                # Demo devices that have been in use keep their state.
                home = home if stored and stored["world"]["devices"] else emptied(home)
        self._demo = home if source is None else None
        prepared = partial(prepare, home, image, settings.ezsp_version, for_real_radio=has_radio)
        if stored is None:
            return home, prepared(None, trust, settings.flash_bytes)
        with self.folder.damage_in("world.cbor"):
            if goes_real:
                drop_stored_test_keys(stored["world"], self.provenance)
            return home, prepared(stored["world"], trust)

    def check_replaceable(self) -> None:
        """Before a snapshot takes the place of what is stored."""
        if self._stored is not None:
            with self.folder.damage_in("world.cbor"):
                check_no_real_zigbee(stored_nvs(self._stored["world"]), "start from a snapshot")

    def encode(self, world: World, provenance: str) -> bytes:
        # The demo is not written down until it is edited, so that it follows the release.
        home = None if world.home is self._demo else as_document(world.home)
        content = {"runs": self.runs, "home": home, "provenance": provenance}
        return self.folder.encode_world(content | {"world": world.save(ram=False)})

    def _read(self) -> None:
        stored = self._stored = self.folder.read_world()
        if stored is not None:
            with self.folder.damage_in("world.cbor"):
                self.runs = stored["runs"] + 1
                self.provenance = stored.get("provenance") or evident_provenance(stored["world"])
                if self.provenance not in PROVENANCES:
                    raise ValueError("unknown provenance")


def emptied(home: Home) -> Home:
    """The demo's devices are of no use beside a real radio."""
    return home._replace(devices=())
