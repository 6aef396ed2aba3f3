"""One cluster on one endpoint: its values, and the handlers that give it behaviour.

Elements are given by ID or by name, and values are plain. A handler refuses by raising
`StatusError`. One that lets out a `BadValue` has refused with CONSTRAINT_ERROR.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from hubemu_firmware.tlv import decode, encode

from ..errors import MatterError
from ..im.status import FAILURE, INVALID_IN_STATE, StatusError
from ..model import Attribute, ClusterPlan, Context, List
from ..model.containers import FABRIC_INDEX
from .attribute_table import table_of

if TYPE_CHECKING:
    from ..transport import Session
    from .data_model import DataModel

Key = int | str
Reader = Callable[["Caller | None"], Any]
WriteHandler = Callable[[Any, "Caller"], object]
CommandHandler = Callable[[dict[str, Any], "Caller"], dict[str, Any] | None]


class Caller:
    """The peer whose request is being served."""

    __slots__ = ("_later", "session")

    def __init__(self, session: "Session") -> None:
        self.session = session
        self._later: list[Callable[[], object]] = []

    @property
    def fabric_index(self) -> int:
        """0 while it has no fabric."""
        return self.session.fabric_index

    def later(self, action: Callable[[], object]) -> None:
        """Run `action` once the answer to this write or command has been sent."""
        self._later.append(action)

    def answered(self) -> None:
        while self._later:
            self._later.pop(0)()


class ClusterServer:
    __slots__ = (
        "_data",
        "_readers",
        "_setters",
        "_table",
        "_writers",
        "endpoint",
        "handlers",
        "id",
        "plan",
    )

    def __init__(self, data: "DataModel", endpoint: int, plan: ClusterPlan) -> None:
        self.plan = plan
        self.endpoint = endpoint
        self.id = plan.id
        self.handlers: dict[int, CommandHandler] = {}
        self._data = data
        self._table = table_of(plan)
        self._readers: dict[int, Reader] = {}
        self._setters: dict[int, Callable[[Any], None]] = {}
        self._writers: dict[int, WriteHandler] = {}

    def __repr__(self) -> str:
        return f"<{self.plan.name} on endpoint {self.endpoint}>"

    def has(self, attribute: Key) -> bool:
        return self.plan.find_attribute(attribute) is not None

    def get(self, attribute: Key) -> Any:
        found = self.plan.attribute(attribute)
        if found.id in self._readers:
            return self._readers[found.id](None)
        return found.type.from_tlv(decode(self._stored(found.id)))

    def set(self, attribute: Key, value: Any) -> None:
        """Store a value, and report it if it is new.

        Rules that name other attributes are not checked, so that several can be set in any order.
        """
        found = self.plan.attribute(attribute)
        if found.id in self._readers and found.id not in self._setters:
            raise MatterError(f"{self.plan.name}.{found.name} follows from other state.")
        tlv = encode(found.type.to_tlv(value))
        if found.fabric_scoped and isinstance(found.type, List):
            # Its limit on length is for each fabric.
            for entry in value:
                found.type.entry.check(entry)
        else:
            found.type.check(value)
        if found.id in self._setters:
            self._setters[found.id](value)
        else:
            self._store(found, tlv)

    def emit(
        self, event: Key, fields: dict[str, Any] | None = None, fabric_index: int | None = None
    ) -> int:
        """Returns its number. A fabric-sensitive event is shown only to `fabric_index`."""
        found = self.plan.event(event)
        found.type.check(fields or {})
        encodable = found.type.to_tlv(fields or {})
        fabric = None
        if found.fabric_sensitive:
            fabric = encodable.get(FABRIC_INDEX) if fabric_index is None else fabric_index
            if fabric is None:
                raise MatterError(f"{found.name} belongs to one fabric, and needs its FabricIndex.")
            encodable[FABRIC_INDEX] = fabric
        path = (self.endpoint, self.id, found.id)
        return self._data.log_event(path, found.priority, fabric, encode(encodable))

    def provide(self, attribute: Key, reader: Reader) -> None:
        """Have `reader` give the value, and call `changed` when it would give another.

        For a fabric-scoped list it gives every fabric's entries, each with its FabricIndex.
        """
        self._readers[self.plan.attribute(attribute).id] = reader

    def changed(self, attribute: Key) -> None:
        self._announce(self.plan.attribute(attribute))

    def on_set(self, attribute: Key, setter: Callable[[Any], None]) -> None:
        """Lets `set` change a provided attribute. The setter stores and reports the value."""
        self._setters[self.plan.attribute(attribute).id] = setter

    def on_write(self, attribute: Key, handler: WriteHandler) -> None:
        """The handler gets a checked value in place of its being stored.

        A list comes whole, once for each message. If it is fabric-scoped, it holds only the
        caller's fabric's entries, each with its FabricIndex.
        """
        self._writers[self.plan.attribute(attribute).id] = handler

    def on_command(self, command: Key, handler: CommandHandler) -> None:
        """The handler gets checked fields, and returns those of the response or None."""
        self.handlers[self.plan.command(command).id] = handler

    @property
    def context(self) -> Context:
        return self.plan.context(self.get)

    def read(self, attribute: int, caller: Caller) -> bytes:
        """The TLV of any attribute, global ones too, before it is filtered by fabric."""
        reader = self._readers.get(attribute)
        if reader is None:
            return self._stored(attribute)
        return encode(self.plan.attributes[attribute].type.to_tlv(reader(caller)))

    def write(self, attribute: Attribute, value: Any, caller: Caller) -> None:
        """Carry out a peer's write, which has passed every check."""
        if not self._data.obeys(self):
            return
        if attribute.id in self._writers:
            self._writers[attribute.id](value, caller)
        elif attribute.id in self._readers:
            raise StatusError(FAILURE)
        elif attribute.atomic:
            # It takes writes only within an AtomicRequest, which is a handler's business.
            raise StatusError(INVALID_IN_STATE)
        else:
            encodable = attribute.type.to_tlv(value)
            if attribute.fabric_scoped:
                encodable = self._entries_but(attribute, caller.fabric_index) + encodable
            self._store(attribute, encode(encodable))
        self._data.clock.note_act("written", self._data.serial, self.plan.name, attribute.name)

    def remove_fabric(self, fabric_index: int) -> None:
        for attribute in self.plan.attributes.values():
            if attribute.fabric_scoped and attribute.id not in self._readers:
                self._store(attribute, encode(self._entries_but(attribute, fabric_index)))

    def _entries_but(self, attribute: Attribute, fabric_index: int) -> list[Any]:
        entries = decode(self._stored(attribute.id)) or ()
        return [entry for entry in entries if entry.get(FABRIC_INDEX) != fabric_index]

    def _stored(self, attribute: int) -> bytes:
        tlv = self._data.values.get(self.endpoint, self.id, attribute)
        return tlv or self._table.default(self.plan, attribute)

    def _store(self, attribute: Attribute, tlv: bytes) -> None:
        if tlv == self._stored(attribute.id):
            return
        if tlv == self._table.default(self.plan, attribute.id):
            self._data.values.discard(self.endpoint, self.id, attribute.id)
        else:
            self._data.values.put(self.endpoint, self.id, attribute.id, tlv)
        self._announce(attribute)

    def _announce(self, attribute: Attribute) -> None:
        self._data.note_change(self.endpoint, self.id, attribute.id, not attribute.changes_omitted)
