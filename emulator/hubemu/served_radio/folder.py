"""A folder that keeps a served radio and its house between runs."""

from typing import Any

from ..errors import HubError
from ..state_folder import StateFolder

FILE = "world.radio.cbor"
FORMAT = 1


class RadioFolder(StateFolder):
    def read_radio(self) -> dict[str, Any] | None:
        if (self.path / "identity.json").exists() and not (self.path / FILE).exists():
            raise HubError(f"{self.path} holds a hub. Give the radio a folder of its own.")
        return self._read_cbor(FILE, FORMAT)

    def write_radio(self, content: dict[str, Any]) -> None:
        import cbor2

        self._write(FILE, cbor2.dumps({"format": FORMAT} | content))
