"""Reaches the voice adapter of a running gateway, with the token in its data folder."""

import http.client
import os
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from hubemu.bounded_file import read_bounded
from hubemu.errors import HubError

from ..adapter.jsonrpc import Json, decode, encode

ACCESS_FILE = "voice.json"
TOOLS_PATH = "/voice/tools"
CALL_PATH = "/voice/call"

_TIMEOUT_SECONDS = 30


class VoiceAccess(msgspec.Struct):
    host: str
    port: int
    token: str

    def __repr__(self) -> str:
        return f"VoiceAccess({self.host}:{self.port})"


class VoiceClient:
    def __init__(self, data_folder: str | os.PathLike[str]) -> None:
        self._folder = Path(data_folder)

    def declarations(self) -> list[Json]:
        """For `google.genai.types.Tool(function_declarations=...)`."""
        return list(self._ask("GET", TOOLS_PATH, None)["functionDeclarations"])

    def call(self, name: str, args: Any = None, id: str | None = None) -> Json:
        """For `google.genai.types.FunctionResponse(**...)`. A denial is an `error` response."""
        return self._ask("POST", CALL_PATH, encode({"id": id, "name": name, "args": args}))

    def _ask(self, method: str, path: str, body: bytes | None) -> Json:
        access = self._access()
        connection = http.client.HTTPConnection(access.host, access.port, _TIMEOUT_SECONDS)
        try:
            with closing(connection):
                connection.request(method, path, body, {"Authorization": f"Bearer {access.token}"})
                reply: Json = decode(connection.getresponse().read())
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise HubError(f"The gateway of {self._folder} did not answer: {error}") from None
        if "error" in reply:
            raise HubError(reply["error"]["message"])
        return reply

    def _access(self) -> VoiceAccess:
        try:
            return msgspec.json.decode(
                read_bounded(self._folder / ACCESS_FILE, 1), type=VoiceAccess
            )
        except (FileNotFoundError, msgspec.DecodeError):
            raise HubError(f"No gateway is running with its data in {self._folder}.") from None
