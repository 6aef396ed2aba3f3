"""What `hubctl gateway init` writes: one read-only key, no live rule, and a voice that reads."""

import os
import secrets
from pathlib import Path

from hubemu.errors import HubError

KEYS_FILE = "keys.env"

_AUTH = """\
version: 1
api_keys:
  - key: ${CC_MCP_API_KEY}
    name: mcp_agent
    permissions:
      - mcp_readonly
# Other roles: mcp_operator (also operates devices), rules:write_via_mcp and admin.
# Only admin, or the token locks:unlock, can unlock a door.
"""
_SETTINGS = """\
version: 1
# timezone: Europe/Rome  # Default: this computer's.
mcp:
  gemini_tools:
    - get_rooms
    - get_room_occupancy
    - get_signals_feed
    - get_local_datetime
    - submit_user_response
"""
_RULE = """\
# To use this rule, name your own devices and drop .example from the file's name.
version: 1
name: Stop the leak
triggers:
  - {device: Sink leak sensor, field: sensor.leak.wet, is: true}
steps:
  - {act: Coffee maker, field: switch.power, value: false}
  - {signal: Water under the sink, severity: critical}
"""


def write_first_setup(folder: Path) -> list[Path]:
    """Writes every file or none."""
    texts = {
        folder / ".gitignore": f"{KEYS_FILE}\ngateway-data/\n",
        folder / KEYS_FILE: f"export CC_MCP_API_KEY={secrets.token_hex(32)}\n",
        folder / "auth.yaml": _AUTH,
        folder / "settings.yaml": _SETTINGS,
        folder / "rules/leak.yaml.example": _RULE,
    }
    written: list[Path] = []
    try:
        for path, text in texts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            mode = 0o600 if path.name == KEYS_FILE else 0o644
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                written.append(path)
                file.write(text.encode())
    except OSError as error:
        for path in written:
            path.unlink()
        raise HubError(
            f"Cannot create {error.filename or folder}: {error.strerror}. Nothing was changed."
            " Give init a new folder."
        ) from None
    return written
