"""The update service. It belongs to the chip, so it works whatever the firmware does."""

import json
import time
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from hubemu_firmware.board import LOG_ERROR, LOG_INFO, LOG_WARNING

from ..clock import MS, SECOND
from ..errors import HubError
from ..lan.ota_service import CHUNK_BYTES, CONFIRM_SECONDS, IDLE_SECONDS, MAX_CONFIRM_SECONDS
from . import resets
from .chip import Esp32
from .ota_slots import Refused, Slots, Upload

Json = dict[str, Any]

_ARGUMENTS: dict[str, dict[str, type]] = {
    "status": {},
    "begin": {"size": int},
    "write": {"offset": int, "data": str},
    "finish": {"confirmSeconds": int},
    "abort": {},
    "confirm": {"sha256": str},
    "rollback": {},
}
_DEFAULTS: dict[str, Json] = {"finish": {"confirmSeconds": CONFIRM_SECONDS}}


class Updater:
    """Used inside the gate. Once `restart_due`, the owner sends the reply and calls `restart`.

    An image must be confirmed in hub time. An upload falls idle in real time, as sockets do.
    """

    def __init__(self, esp32: Esp32, real_time: Callable[[], float] = time.monotonic) -> None:
        self.restart_due = False
        self._esp32 = esp32
        self._real_time = real_time
        self._timers = esp32.clock.timers("ota", self._give_up)
        self._upload: Upload | None = None
        self._uploader = 0
        self._heard_at = 0.0
        self._confirm_seconds = CONFIRM_SECONDS
        self._deadline: int | None = None

    def booted(self) -> None:
        if self._is_pending():
            # The image has had its one boot, even if this process is killed.
            with suppress(HubError):
                self._esp32.flash.sync()
            delay = self._confirm_seconds * SECOND
            self._deadline = self._esp32.clock.now + delay
            self._timers.post("confirmation", delay, None, background=True)
            self._log(LOG_WARNING, f"Rolling back in {self._confirm_seconds} s, unless confirmed")
        self._confirm_seconds = CONFIRM_SECONDS

    def stopped(self) -> None:
        """The chip has reset, and no longer knows what it was doing."""
        self._upload, self._deadline, self.restart_due = None, None, False
        self._timers.clear()

    def restart(self) -> None:
        if self.restart_due and self._esp32.powered:
            self._esp32.reset(resets.SOFTWARE)

    def hang_up(self, connection: int) -> None:
        if connection == self._uploader and self._esp32.powered:
            self._drop_upload("its client has gone")

    def handle(self, connection: int, request: bytes) -> bytes:
        if self._real_time() - self._heard_at > IDLE_SECONDS:
            self._drop_upload(f"nothing came for {IDLE_SECONDS} s")
        try:
            reply = self._carry_out(connection, *_decode(request))
        except Refused as refusal:
            reply = {"error": refusal.code, "message": str(refusal)}
        return json.dumps(reply).encode()

    def _carry_out(self, connection: int, operation: str, given: Json) -> Json:
        if self.restart_due:
            raise Refused("busy", "The hub is about to restart.")
        match operation:
            case "begin":
                return self._begin(connection, given["size"])
            case "write":
                return self._write(self._upload_of(connection), given["offset"], given["data"])
            case "finish":
                return self._finish(self._upload_of(connection), given["confirmSeconds"])
            case "abort":
                self._upload_of(connection)
                self._drop_upload("its client said so")
            case "confirm":
                self._confirm(given["sha256"])
            case "rollback":
                self._refuse_if_busy()
                Slots(self._esp32).reject()
                self._log(LOG_WARNING, "Rolling back, as a client asked")
                self.restart_due = True
                return {"restarting": True}
        return self._status()

    def _status(self) -> Json:
        running, deadline = self._esp32.running, self._deadline
        return {
            "partition": running and running.partition.label,
            "sha256": running and running.image.sha256,
            "pending": deadline is not None,
            "confirmWithinMs": deadline and max(0, deadline - self._esp32.clock.now) // MS,
            "uploading": self._upload is not None,
        }

    def _begin(self, connection: int, size: int) -> Json:
        if size < 1:
            raise Refused("invalid_argument", "size is at least 1.")
        if connection == self._uploader:
            self._drop_upload("its client began again")
        self._refuse_if_busy()
        slots = Slots(self._esp32)
        if slots.is_pending:
            raise Refused(
                "pending", "The running image is still pending. Confirm it, or roll it back."
            )
        self._upload = upload = Upload(self._esp32, slots.idle(), size)
        self._uploader, self._heard_at = connection, self._real_time()
        self._log(LOG_INFO, f"Writing {size} bytes to {upload.slot.label}")
        return {"partition": upload.slot.label, "chunkBytes": CHUNK_BYTES}

    def _write(self, upload: Upload, offset: int, text: str) -> Json:
        try:
            data = b64decode(text, validate=True)
        except ValueError:
            raise Refused("invalid_argument", "data is base64.") from None
        if offset != upload.received:
            raise Refused("invalid_argument", f"The next offset is {upload.received}.")
        room = min(CHUNK_BYTES, upload.size - offset)
        if not 0 < len(data) <= room:
            raise Refused("invalid_argument", f"There is room for {room} bytes, not {len(data)}.")
        upload.write(data)
        self._heard_at = self._real_time()
        return {"received": upload.received}

    def _finish(self, upload: Upload, confirm_seconds: int) -> Json:
        if not 1 <= confirm_seconds <= MAX_CONFIRM_SECONDS:
            raise Refused("invalid_argument", f"confirmSeconds is 1 to {MAX_CONFIRM_SECONDS}.")
        if upload.received < upload.size:
            raise Refused("invalid_argument", f"{upload.received} of {upload.size} bytes came.")
        try:
            sha256 = upload.check()
            Slots(self._esp32).boot_next(upload.slot, upload.first_byte)
        except Refused as refusal:
            self._log(LOG_ERROR, str(refusal))
            self._drop_upload("it was refused")
            raise
        self._log(LOG_INFO, f"Verified {sha256[:12]}. Restarting into {upload.slot.label}")
        self._upload, self._confirm_seconds, self.restart_due = None, confirm_seconds, True
        return {"partition": upload.slot.label, "sha256": sha256, "restarting": True}

    def _confirm(self, sha256: str) -> None:
        running = self._esp32.running
        if running is None or running.image.sha256 != sha256:
            raise Refused("not_running", "The hub does not run that image. It may have gone back.")
        if self._deadline is not None:
            Slots(self._esp32).confirm()
            self._deadline = None
            self._timers.clear()
            self._log(LOG_INFO, f"Confirmed {running.partition.label}")

    def _give_up(self, name: str, payload: None) -> None:
        self._log(LOG_ERROR, "The new image was not confirmed in time")
        self._esp32.reset(resets.SOFTWARE)

    def _is_pending(self) -> bool:
        try:
            return Slots(self._esp32).is_pending
        except Refused:
            return False

    def _upload_of(self, connection: int) -> Upload:
        if self._upload is None or connection != self._uploader:
            raise Refused("no_upload", "This connection has no upload under way. Begin again.")
        return self._upload

    def _refuse_if_busy(self) -> None:
        if self._upload is not None:
            raise Refused("busy", "An upload is under way. Try again when it has ended.")

    def _drop_upload(self, why: str) -> None:
        upload, self._upload = self._upload, None
        if upload is not None:
            upload.erase()
            self._log(LOG_WARNING, f"Dropped the upload: {why}")

    def _log(self, level: int, text: str) -> None:
        self._esp32.board.log(level, "ota", text)


def _decode(request: bytes) -> tuple[str, Json]:
    try:
        given = json.loads(request)
    except (ValueError, RecursionError):
        given = None
    operation = given.pop("operation", None) if isinstance(given, dict) else None
    if not isinstance(operation, str) or operation not in _ARGUMENTS:
        raise Refused(
            "invalid_argument", f"A request is JSON with an operation: {', '.join(_ARGUMENTS)}."
        )
    given, wanted = _DEFAULTS.get(operation, {}) | given, _ARGUMENTS[operation]
    if {name: type(value) for name, value in given.items()} != wanted:
        names = ", ".join(f"{name} ({sort.__name__})" for name, sort in wanted.items())
        raise Refused("invalid_argument", f"{operation} takes {names or 'no arguments'}.")
    return operation, given
