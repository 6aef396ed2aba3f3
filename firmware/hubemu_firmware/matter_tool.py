"""`alyt.matter`: its schema, and what each operation takes and does."""

from . import matter_policy as policy
from . import tlv
from .board import ATTRIBUTE, COMMAND, EVENT, LOG_INFO
from .errors import Refusal
from .inventory import MATTER
from .matter_handles import IDLE_S, PART_BYTES, SLOTS
from .schema import count, is_hex, record, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .app import App
    from .board import Plain
    from .inventory import Device

# With its path and headers, this much fits in the one datagram that a command may take.
_MAX_PAYLOAD_BYTES = 1024
_DEFAULT_INTERVAL_S = 60
_NO_FIELDS = "1518"


def run(app: "App", arguments: "Plain") -> "Plain":
    operation = arguments["operation"]
    perform, needed, optional = _OPERATIONS[operation]
    for name in needed:
        if name not in arguments:
            raise _invalid(f"{operation} needs {', '.join(needed)}, and {name} is missing.")
    for name in sorted(arguments):
        if name not in needed and name not in optional and name not in ("operation", "epoch"):
            raise _invalid(f"{operation} takes {', '.join(needed + optional)}, but not {name}.")
    # The ledger judges an effect's epoch.
    if "epoch" in arguments and "epoch" not in needed and arguments["epoch"] != app.epoch.current():
        raise Refusal("wrong_epoch", "The hub has a new epoch, as after a reboot. Start again.")
    return perform(app, arguments)


def _observe(app: "App", arguments: "Plain") -> "Plain":
    device = _matter_device(app.inventory.find(arguments["deviceId"]))
    cluster, element = arguments.get("cluster"), arguments.get("element")
    if cluster is None and element is not None:
        raise _invalid("An element means nothing without its cluster.")
    policy.check_reading(cluster)
    operation = arguments["operation"]
    sort = EVENT if operation == "events" else ATTRIBUTE
    since = _event_number(arguments["since"]) if "since" in arguments else None
    matter, node = app.board.matter, device.address
    paths = [(device.record["endpoint"], cluster, element)]
    if operation != "subscribe" and "maximumInterval" not in arguments:
        return app.handles.start(
            device, lambda ticket: matter.read(node, sort, paths, since, ticket)
        )
    interval_s = arguments.get("maximumInterval", _DEFAULT_INTERVAL_S)
    return app.handles.start(
        device,
        lambda ticket: matter.subscribe(node, sort, paths, since, interval_s, ticket),
        subscribes=True,
    )


def _affect(app: "App", arguments: "Plain") -> "Plain":
    result: Plain = app.ledger.admit(
        arguments["epoch"], arguments["effectId"], lambda: _queue(app, arguments)
    )
    return result


def _queue(app: "App", arguments: "Plain") -> "Plain":
    device = _matter_device(app.inventory.find(arguments["deviceId"], for_effect=True))
    operation, effect_id = arguments["operation"], arguments["effectId"]
    sort = ATTRIBUTE if operation == "write" else COMMAND
    cluster, element = arguments["cluster"], arguments["element"]
    policy.check_effect(app.board.matter, cluster, sort, element)
    payload = _payload(arguments.get("tlv", _NO_FIELDS), sort)
    timed_ms = arguments.get("timedMs", 0)
    result = app.handles.start(
        device,
        lambda ticket: app.matter_commands.queue(
            device, sort, (cluster, element), payload, timed_ms, effect_id, ticket
        ),
        effect_id=effect_id,
    )
    admitted = f"Admitted Matter {operation} {cluster:#x}/{element:#x} for {device.id}"
    app.board.log(LOG_INFO, "control", admitted)
    return result


def _collect(app: "App", arguments: "Plain") -> "Plain":
    return app.handles.collect(arguments["slot"], arguments["generation"], arguments.get("offset"))


def _cancel(app: "App", arguments: "Plain") -> "Plain":
    return app.handles.cancel(arguments["slot"], arguments["generation"])


def _matter_device(device: "Device") -> "Device":
    if device.protocol != MATTER:
        raise Refusal("unsupported", "This is no Matter device. Use alyt.read and alyt.action.")
    return device


def _payload(digits: str, sort: str) -> bytes:
    """No message quotes it: it may hold a PIN."""
    if len(digits) > 2 * _MAX_PAYLOAD_BYTES:
        raise _invalid(f"tlv may have at most {_MAX_PAYLOAD_BYTES} bytes.")
    if len(digits) % 2 or not is_hex(digits.lower()):
        raise _invalid("tlv must be pairs of hex digits, with nothing between them.")
    payload = bytes.fromhex(digits)
    try:
        value = tlv.decode(payload)
    except tlv.TlvError as error:
        raise _invalid(f"tlv must be one TLV element with an anonymous tag, but {error}.") from None
    if sort == COMMAND and type(value) is not dict:
        raise _invalid(f"A command's tlv is the structure of its fields: {_NO_FIELDS} for none.")
    return payload


def _event_number(given: "int | str") -> int:
    if isinstance(given, int):
        return given
    if not 0 < len(given) <= 20 or given.strip("0123456789") or int(given) >> 64:
        raise _invalid("since must be an eventNumber: a 64-bit number in decimal digits.")
    return int(given)


def _invalid(message: str) -> Refusal:
    return Refusal("invalid_argument", message)


_PATH = ("cluster", "element")
_EFFECT = ("deviceId", "cluster", "element", "epoch", "effectId")
_HANDLE = ("slot", "generation")
# What does it, the arguments that it needs, and those that it may have.
_OPERATIONS = {
    "read": (_observe, ("deviceId",), _PATH),
    "write": (_affect, _EFFECT + ("tlv",), ("timedMs",)),
    "invoke": (_affect, _EFFECT, ("tlv", "timedMs")),
    "subscribe": (_observe, ("deviceId",), _PATH + ("maximumInterval",)),
    "events": (_observe, ("deviceId",), _PATH + ("since", "maximumInterval")),
    "collect": (_collect, _HANDLE, ("offset",)),
    "cancel": (_cancel, _HANDLE, ()),
}

DESCRIPTION = (
    "Reach the clusters of a device whose protocol is matter, where alyt.read and alyt.action do"
    " not suffice. A device is one endpoint. To learn it, read cluster 29 (element 0: its types,"
    " 1: its clusters), then a cluster's elements 65531 (attributes), 65529 (commands) and 65532"
    " (features)."
    " read, subscribe (attributes) and events take deviceId; leave out element, or cluster too, for"
    " all. write (an attribute) and invoke (a command) need deviceId, cluster, element, epoch and"
    " effectId, and write needs tlv."
    " These five only start the work, and give slot and generation. Pass both to collect, again"
    " while state is pending or there is a nextOffset. A subscription is active until you cancel"
    " it; each collect gives what is new. done and failed are final, and their last page frees the"
    f" handle. There are {SLOTS} handles, and one that is idle for {IDLE_S} seconds expires."
    " A report has cluster, element and either tlv or a Matter status (0 success, 129, 134 or 195"
    " no such command, attribute or cluster, 135 bad value, 136 read-only, 198 needs timedMs)."
    f" A value over {PART_BYTES} bytes comes in parts, with partOffset and totalBytes. dropped"
    " counts reports for which there was no room."
    " A write or invoke ends with an outcome. acknowledged is not physical completion; unproven may"
    " or may not have run, so read before you try again."
    " Fabric management, secrets, vendor effects and what needs Administer are refused."
)
_PROPERTIES = {
    "operation": {"type": "string", "enum": sorted(_OPERATIONS)},
    "deviceId": text("A deviceId from alyt.enumerate. Not for collect and cancel."),
    "cluster": count("A cluster's ID, such as 6 for On/Off."),
    "element": count("The ID of an attribute, command or event in that cluster."),
    "tlv": text(
        f"One Matter TLV element with an anonymous tag, in hex, of up to {_MAX_PAYLOAD_BYTES}"
        " bytes: an attribute's value, or the structure of a command's fields (left out for"
        " none). Numbers are little-endian. 08 false, 09 true, 14 null, 04xx uint8, 05xxxx uint16,"
        " 06 uint32, 00xx int8, 01xxxx int16, 0c length text, 10 length bytes, 15...18 structure,"
        " 16...18 array. A field adds 0x20 to its first byte and puts its number next: 1524008018"
        " has 128 as field 0. Signedness must be the standard's."
    ),
    "timedMs": count("Makes a write or invoke timed, as locks demand. 5000 will do.", 0xFFFF),
    "maximumInterval": count(
        "Most seconds between a subscription's signs of life"
        f" ({_DEFAULT_INTERVAL_S} if left out). With it, events subscribes too.",
        0xFFFF,
        minimum=1,
    ),
    "since": {
        "description": "For events: the lowest eventNumber that is wanted.",
        "anyOf": [{"type": "string"}, {"type": "integer", "minimum": 0, "maximum": 2**53 - 1}],
    },
    "epoch": text("For write and invoke: as for alyt.action."),
    "effectId": text("For write and invoke: as for alyt.action."),
    "slot": count("From the call that started the work.", SLOTS - 1),
    "generation": count("From the same call."),
    "offset": count(
        "For collect: how many reports you have of this handle. If given, a page whose reply was"
        " lost comes again."
    ),
}
SCHEMA = record(_PROPERTIES, optional=tuple(name for name in _PROPERTIES if name != "operation"))
