"""The boundary between the firmware and the chip: the native SDK of a real hub.

Only plain data crosses it, in either direction, so a run can be recorded and replayed.
"""

# Raise it with any change below that an image built before it could not live with.
BOARD_VERSION = 1

INTERNAL = "internal"
PSRAM = "psram"

# What a JSON picker can take from a text.
TEXT = "text"
TEXT_OR_INTEGER = "text or integer"
SPAN = "span"

LOG_ERROR = 1
LOG_WARNING = 2
LOG_INFO = 3

# How far a command to a device has come.
QUEUED = "queued"
SENT = "sent"
ACKNOWLEDGED = "acknowledged"
REJECTED = "rejected"
UNPROVEN = "unproven"  # It left the hub and no answer came: it may or may not have run.
DROPPED = "dropped"  # It never left the hub.

# The sorts of element in a Matter cluster.
ATTRIBUTE = "attribute"
COMMAND = "command"
EVENT = "event"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence, Sized
    from typing import Any, Protocol

    Plain = dict[str, Any]
    Span = Sized  # A stretch of checked JSON text from which nothing has been built yet.
    Attributes = dict[int, Any]  # By ID. None stands for the type's "no value".
    Record = tuple[int, int, Any]  # Attribute, ZCL type, value.
    Report = tuple[int, int, int]  # Attribute, ZCL type, longest silence in seconds (0: any).
    MatterPath = tuple[int | None, int | None, int | None]  # Endpoint, cluster, element. None: all.
    # Endpoint, cluster, element, status, cluster's status, anonymous TLV, event number.
    MatterReport = tuple[int, int, int, int | None, int | None, bytes | None, int | None]

    class Json(Protocol):
        """Strict JSON. MicroPython's own parser accepts much that is not JSON."""

        def picker(self, shape: Plain, max_depth: int) -> Callable[[bytes], Plain | None]:
            """A function that builds only those members of an object that `shape` names.

            A shape gives each name TEXT, TEXT_OR_INTEGER, SPAN or another shape. The function
            returns None for JSON of other types, and raises ValueError for bad UTF-8, grammar or
            depth anywhere in the text.
            """

        def loads(self, span: Span) -> Any:
            """Raises ValueError for a number that no float can hold."""

        def dumps(self, value: object) -> bytes:
            """Compact UTF-8."""

        def verbatim(self, text: bytes) -> Span:
            """What `dumps` gave, as a value that it copies instead of writing it again."""

    class Storage(Protocol):
        """Survives reboots. Keys have at most 15 characters."""

        def names(self) -> list[str]: ...
        def get(self, name: str) -> bytes | None: ...
        def put(self, name: str, value: bytes) -> bool:
            """False if there is no room. The old value then stays."""

        def delete(self, name: str) -> None: ...

    class Heap(Protocol):
        def allocate(self, pool: str, size: int) -> int | None:
            """Return a block's address, or None if no free stretch is large enough."""

        def free(self, block: int) -> None: ...
        def stats(self, pool: str) -> dict[str, int]: ...

    class Lan(Protocol):
        def state_changed(self, key: int) -> None: ...
        def event(self, fields: Plain) -> None: ...

    class Zigbee(Protocol):
        """Requests are queued and never repeated. False means that there is no memory for one.

        An address is an IEEE address as 16 hex digits. No method calls back into the firmware.
        """

        def permit_joining(self, seconds: int, probe: dict[int, list[int]]) -> None:
            """Interview what joins, reading the `probe` attributes of each cluster it has.

            Does nothing while the network is down, and ends when it goes down.
            """

        def forget(self, address: str) -> None: ...

        def subscribe(
            self, address: str, endpoint: int, cluster: int, reports: Sequence[Report]
        ) -> bool: ...

        def read(
            self, address: str, endpoint: int, cluster: int, attributes: Sequence[int]
        ) -> bool: ...

        def invoke(
            self,
            address: str,
            endpoint: int,
            cluster: int,
            command: int,
            payload: bytes,
            ticket: str,
        ) -> bool: ...

        def write(
            self,
            address: str,
            endpoint: int,
            cluster: int,
            attribute: int,
            zcl_type: int,
            value: int,
            ticket: str,
        ) -> bool: ...

    class Ble(Protocol):
        def scan(self, on: bool) -> None:
            """Start listening afresh, or stop. It outlasts a reset of the radio.

            Firmware that has never called it is given no Bluetooth devices.
            """

    class Matter(Protocol):
        """The controller, which owns the fabric and its keys. A node is 16 hex digits.

        False means that there is no memory for a request. Any other ends in one `matter_finished`
        with its ticket, unless it is cancelled. Writes and invocations go to a node one at a time,
        in order, and are never repeated. No method calls back into the firmware.
        """

        def nodes(self) -> list[str]: ...

        def access(self, cluster: int, sort: str, element: int) -> Plain | None:
            """What the standard asks of writing an attribute or invoking a command.

            `administer` and `timed`, or None for an element that it does not know.
            """

        def commission(self, code: str, address: str, ticket: str) -> bool:
            """Without an address the node is looked for. The result has `node`."""

        def share(self, node: str, seconds: int, ticket: str) -> bool:
            """Open a commissioning window. The result has `code` and `qr`."""

        def remove(self, node: str, ticket: str) -> bool:
            """Take the node off the fabric and, if it agrees, forget it."""

        def forget(self, node: str) -> None: ...

        def follow(
            self,
            node: str,
            attributes: Sequence[tuple[int, int]],
            events: Sequence[tuple[int, int]],
            interval_s: int,
        ) -> None:
            """Until the next boot, keep up a subscription to these clusters' elements.

            `matter_described` comes before its first reports, and when endpoints come or go.
            Reports have an empty ticket, and no event from before the subscription.
            """

        def read(
            self,
            node: str,
            sort: str,
            paths: Sequence[MatterPath],
            since: int | None,
            ticket: str,
        ) -> bool:
            """Attributes, or events from number `since` on. An empty ticket hears of no end."""

        def subscribe(
            self,
            node: str,
            sort: str,
            paths: Sequence[MatterPath],
            since: int | None,
            interval_s: int,
            ticket: str,
        ) -> bool:
            """Active from its first `matter_reports`. It finishes only by failing or lapsing."""

        def command(
            self, node: str, sort: str, path: MatterPath, tlv: bytes, timed_ms: int, ticket: str
        ) -> bool:
            """Write an attribute or invoke a command. The answer comes as one report."""

        def cancel(self, ticket: str) -> None:
            """Hear no more of a request. A command that has not left the hub never will."""

    class Board(Protocol):
        @property
        def settings(self) -> Plain:
            """Build options: `mcp` (current, legacy or none) and `ledger_size`."""

        @property
        def json(self) -> Json: ...
        @property
        def storage(self) -> Storage: ...
        @property
        def heap(self) -> Heap: ...
        @property
        def lan(self) -> Lan: ...
        @property
        def zigbee(self) -> Zigbee: ...
        @property
        def matter(self) -> Matter: ...
        @property
        def ble(self) -> Ble: ...

        def now_ms(self) -> int:
            """A 64-bit counter that need not start at zero."""

        def set_timer(self, name: str, delay_ms: int, background: bool) -> None:
            """Replaces a timer of the same name. Nobody waits for a `background` one."""

        def random(self, count: int) -> bytes: ...
        def log(self, level: int, tag: str, text: str) -> None: ...

        def trace_outcome(self, effect_id: str, outcome: str) -> None:
            """For a debugger. A LAN command has an empty ID."""

        def trace_observation(
            self, device_id: str, capability: str, key: str, value: Any, freshness: str
        ) -> None: ...

    class Firmware(Protocol):
        """What the chip calls. No method waits."""

        def retain(self) -> Plain:
            """What a copy of this hub needs beside its storage."""

        def on_timer(self, name: str) -> None: ...

        def provision(self, binding: Plain, records: list[Plain]) -> None:
            """Make these the hub's home and devices, as the owner's app does.

            A record's `protocol` is zigbee, matter or ble. A Matter one has a `setupCode`.
            """

        def enlist(self, record: Plain) -> None:
            """Pair one more device. The record is as for `provision`."""

        def relocate(self, record: Plain) -> None:
            """Take on the record's room, if its device is paired. It may name a Matter `node`."""

        def delist(self, record: Plain) -> None:
            """Unpair the record's device, or stop pairing it."""

        def rehome(self, property_id: str | None) -> None:
            """Serve another property until the next boot. With None, the stored one again."""

        def installed(self) -> dict[str, str]:
            """The names, by ID, of the devices that have been paired, hidden ones too."""

        def endpoints(self, device_id: str) -> list[Plain]:
            """The `endpoint`, `deviceId` and `name` of each device on the same node as this one."""

        def services(self) -> list[str]: ...
        def mcp_request(self, connection: int, request: bytes) -> bytes: ...
        def connection_closed(self, connection: int) -> None: ...
        def device_info(self) -> Plain: ...
        def entities(self) -> list[tuple[str, Plain]]: ...
        def entity_state(self, key: int) -> tuple[str, Plain] | None: ...
        def entity_command(self, entity_type: str, command: Plain) -> None: ...
        def zigbee_up(self) -> None: ...

        def zigbee_permit(self, seconds: int, records: list[Plain]) -> None:
            """Open the network, or with 0 close it. These unpaired, listed devices may come."""

        def zigbee_joined(self, address: str, sleepy: bool, endpoints: list[Plain]) -> Plain | None:
            """Each endpoint has `id`, `type` and `clusters` (ID to the probed attributes).

            If it is paired: its `devices`, and each `endpoint` and `cluster` that is `unused`.
            """

        def zigbee_found(self, address: str, sleepy: bool, endpoints: list[Plain]) -> Plain | None:
            """As `zigbee_joined`, for a device on a real network, which no list names."""

        def zigbee_node(self, device_id: str) -> Plain | None:
            """A Zigbee device's `address`, and whether it is `unlisted`."""

        def zigbee_rename(self, device_id: str, wishes: Plain) -> Plain | None:
            """Store a `name`, or a `roomId` and `roomName`. Gives the device, if there was room."""

        def zigbee_drop(self, address: str, unlisted: bool) -> list[Plain]:
            """Forget a node's devices, and give them."""

        def zigbee_unreported(
            self, address: str, endpoint: int, cluster: int, attributes: list[int]
        ) -> None:
            """The device refused a part of `subscribe`."""

        def zigbee_attributes(
            self, address: str, endpoint: int, cluster: int, records: list[Record]
        ) -> None: ...

        def zigbee_may_command(self, address: str, ticket: str) -> bool:
            """Asked just before a queued command goes to the radio."""

        def command_progress(self, ticket: str, outcome: str) -> None: ...

        def ble_advert(self, address: str, advert: bytes) -> None:
            """Anyone's, and each copy of it. The address is 12 hex digits."""

        def matter_pair(self, code: str, record: Plain) -> int:
            """Add a device that is not in the owner's list. Returns the number of a job.

            `record` may give `name`, `roomId` and `roomName`.
            """

        def matter_share(self, device_id: str, seconds: int) -> int: ...

        def matter_remove(self, device_id: str, force: bool) -> int:
            """With `force`, a node that does not answer is forgotten all the same."""

        def matter_job(self, job: int) -> Plain | None:
            """None while it runs. Then, once: `error`, or `code` and `qr`, or `devices`.

            The devices are those that came or went, as `alyt.enumerate` lists them.
            """

        def matter_described(self, node: str, about: Plain, endpoints: list[Plain]) -> None:
            """`about` has Basic Information's `vendor`, `product` and `label`, where given.

            An endpoint has `id`, `parent` (None for the root), `types` (ID and revision each),
            `clients`, `parts`, a bridged device's `label` and `uniqueId` where given, and
            `clusters`. That maps a server's ID to `features`, `revision`, `attributes`, `accepted`,
            `generated` and `events`, each None if the node does not tell.
            """

        def matter_reports(self, node: str, ticket: str, reports: list[MatterReport]) -> None:
            """None at all is a subscription's keep-alive."""

        def matter_lapsed(self, node: str) -> None:
            """The subscription of `follow` is lost. The controller goes on trying to renew it."""

        def matter_may_command(self, node: str, ticket: str) -> bool:
            """Asked just before a write or invocation leaves. If True, it then counts as sent."""

        def matter_finished(self, ticket: str, outcome: str, result: Plain) -> None:
            """ACKNOWLEDGED, or REJECTED, UNPROVEN or DROPPED with an `error` in words."""
