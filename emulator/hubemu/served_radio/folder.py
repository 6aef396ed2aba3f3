"""A folder that keeps a served radio and its house between runs."""

from typing import Any

from ..errors import HubError
from ..state_folder import StateFolder

FILE = "world.radio.cbor"
FORMAT = 1


class RadioFolder(StateFolder):
    def read_radio(self) -> dict[str, Any] | None:
        import cbor2

        if (self.path / "identity.json").exists() and not (self.path / FILE).exists():
            raise HubError(f"{self.path} holds a hub. Give the radio a folder of its own.")
        with self.damage_in(FILE, cbor2.CBORError):
            return self._read(FILE, cbor2.loads, FORMAT)

    def write_radio(self, content: dict[str, Any]) -> None:
        import cbor2

        self._write(FILE, cbor2.dumps({"format": FORMAT} | content))
