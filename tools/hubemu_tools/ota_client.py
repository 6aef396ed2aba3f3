"""Updates an emulated hub over the LAN API, and confirms an image once it has answered."""

import json
import time
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from hubemu.errors import HubError
from hubemu.identity import MANUFACTURER
from hubemu.lan.ota_service import CONFIRM_SECONDS, OTA_SERVICE
from hubemu.mcp_client import McpClient

from .lan_client import (
    SERVICE,
    ConnectFailed,
    LanClient,
    NoService,
    NotSent,
    OutcomeUnknown,
    WrongKey,
)
from .target import Target

Json = dict[str, Any]

_RESTART_SECONDS = 15.0
_RETRY_SECONDS = 0.05
_NOT_EMULATED = (
    "This hub is not an emulator with an update service, so nothing was sent to it."
    " A real hub takes only its vendor's updates."
)


class OtaRefused(HubError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class RolledBack(HubError):
    """The new image did not prove itself, and the hub is back on the earlier one."""


class OtaClient:
    """Each method that changes the hub returns its `status` afterwards."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._client = self._connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def status(self) -> Json:
        return self.ask("status")

    def update(
        self,
        image: bytes,
        progress: Callable[[int], None] = lambda done: None,
        confirm_seconds: int = CONFIRM_SECONDS,
    ) -> Json:
        """Leaves the new image running, and pending."""
        step = self.ask("begin", size=len(image))["chunkBytes"]
        for offset in range(0, len(image), step):
            data = b64encode(image[offset : offset + step]).decode()
            progress(self.ask("write", offset=offset, data=data)["received"])
        sent = self.ask("finish", confirmSeconds=confirm_seconds)
        status = self._reconnect()
        if (status["partition"], status["sha256"]) != (sent["partition"], sent["sha256"]):
            raise _rolled_back("did not stay up", status)
        return status

    def confirm(self) -> Json:
        """Rolls a pending image back if its firmware does not answer."""
        status = self.status()
        if not status["pending"]:
            raise OtaRefused("not_pending", f"No image is pending. The hub runs {running(status)}.")
        try:
            if self._firmware_answers():
                return self.ask("confirm", sha256=status["sha256"])
        except (NotSent, OutcomeUnknown):
            now = self._reconnect()
            if now["pending"]:
                raise
            if now["partition"] == status["partition"]:
                return now  # Only the reply was lost.
            raise _rolled_back("did not stay up", now) from None
        raise _rolled_back("gave a wrong answer to MCP", self.roll_back())

    def roll_back(self) -> Json:
        self.ask("rollback")
        return self._reconnect()

    def ask(self, operation: str, **arguments: Any) -> Json:
        request = json.dumps({"operation": operation, **arguments}).encode()
        reply = _decoded(self._client.exchange(request))
        if not reply or "error" in reply:
            message = str(reply.get("message", "The hub's reply could not be read."))
            raise OtaRefused(reply.get("error", "unreadable"), message)
        return reply

    def _firmware_answers(self) -> bool:
        """One without MCP has answered already, with its device info and entities."""
        if SERVICE not in self._client.services:
            return True
        try:
            McpClient(lambda request: self._client.exchange(request, SERVICE)).list_tools()
        except (NotSent, OutcomeUnknown):
            raise
        except HubError:
            return False
        return True

    def _connect(self) -> LanClient:
        try:
            client = LanClient(*self._target.locate(), service=OTA_SERVICE)
        except NoService:
            raise HubError(_NOT_EMULATED) from None
        if client.device_info["manufacturer"] != MANUFACTURER:
            client.close()
            raise HubError(_NOT_EMULATED)
        return client

    def _reconnect(self) -> Json:
        self._client.close()
        give_up_at = time.monotonic() + _RESTART_SECONDS
        while True:
            try:
                self._client = self._connect()
                return self.status()
            except (ConnectFailed, NotSent, OutcomeUnknown) as error:
                if isinstance(error, WrongKey) or time.monotonic() > give_up_at:
                    raise HubError(f"The hub did not come back: {error}") from None
            time.sleep(_RETRY_SECONDS)


def running(status: Json) -> str:
    if status["sha256"] is None:
        return "no firmware"
    return f"{status['sha256'][:12]} from {status['partition']}"


def _rolled_back(what: str, status: Json) -> RolledBack:
    return RolledBack(
        f"The new image {what}, and was rolled back. The hub runs {running(status)}."
        " `hubctl monitor` shows its console."
    )


def _decoded(reply: bytes) -> Json:
    with suppress(ValueError):
        if isinstance(value := json.loads(reply), dict):
            return value
    return {}
