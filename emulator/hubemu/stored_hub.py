"""A hub that lives in a state folder: each run is a power cycle in the same house."""

import os
import threading
from typing import Any, Self

from .esp32.loader import Image
from .gate import Gate
from .home.description import Home, HomeSource, as_document, load_home
from .matter.trust import Trust
from .state_folder import StateFolder
from .template import prepare
from .world import World


class StoredHub:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.folder = StateFolder(path)
        self.runs = 0
        self._home_document: dict[str, Any] | None = None
        self._saving = threading.Lock()

    def __enter__(self) -> Self:
        self.folder.claim()
        return self

    def __exit__(self, *exception: object) -> None:
        self.folder.release()

    def prepare(
        self, source: HomeSource, image: Image, ezsp_version: int, trust: Trust
    ) -> tuple[Home, bytes]:
        """The home and its template. With no source, the home given last time, or the demo."""
        stored = self.folder.read_world()
        if source is None and stored is not None:
            source = stored.get("home")
        home = load_home(source)
        self._home_document = None if source is None else as_document(home)
        if stored is None:
            return home, prepare(home, image, ezsp_version, None, trust)
        with self.folder.damage_in("world.cbor"):
            self.runs = stored["runs"] + 1
            return home, prepare(home, image, ezsp_version, stored["world"], trust)

    def save(self, gate: Gate, world: World) -> None:
        with self._saving:
            with gate:
                content = {"runs": self.runs, "home": self._home_document}
                encoded = self.folder.encode_world(content | {"world": world.save(ram=False)})
            self.folder.write_world(encoded)
