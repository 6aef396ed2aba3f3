"""What the vendor's guide and SDK state. Kept apart from the firmware, which is under test too."""

MODERN = "2026-07-28"
LEGACY = ("2025-11-25", "2025-06-18")
MAX_REQUEST_BYTES = 3072
MAX_RESPONSE_BYTES = 8192
EFFECT_LIFE_MS = 30_000
MAX_ACTIONS = 8
WRAP_MS = 1 << 32
FRESHNESS = ("known", "stale", "unknown")

READING_TOOLS = ("alyt.enumerate", "alyt.read", "alyt.events", "alyt.memory")
TOOL_NAMES = (*READING_TOOLS, "alyt.action", "alyt.multi_action", "alyt.matter")
ARGUMENT_NAMES = (
    *("actions", "capability", "cluster", "command", "deviceId", "effectId", "element", "epoch"),
    *("generation", "h", "key", "maximumInterval", "offset", "operation", "refresh", "s", "since"),
    *("slot", "timedMs", "tlv", "value", "version", "write"),
)
