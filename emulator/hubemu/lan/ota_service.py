"""What both ends know of the update service. `docs/ota.md` describes its requests."""

OTA_SERVICE = "hubemu_ota"
CHUNK_BYTES = 16384
IDLE_SECONDS = 30
CONFIRM_SECONDS = 60
MAX_CONFIRM_SECONDS = 86400
