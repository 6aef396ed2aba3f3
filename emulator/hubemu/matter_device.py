"""A test's handle on the Matter side of a device: any attribute, event or command."""

from collections.abc import Callable, Coroutine, Generator
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

from hubemu_firmware.tlv import decode

from .document import from_python
from .errors import HomeError, HubError
from .gate import Gate
from .home.matter_keys import as_key, read_matter_keys
from .matter import model
from .matter.devices import Furnishing
from .matter.devices.blueprint import BRIDGED_NODE, ROOT_NODE
from .matter.im import status as statuses
from .matter.model.names import Directory, Key
from .matter.node.attribute_table import table_of
from .matter.node.cluster_server import Caller, ClusterServer
from .matter.node.data_model import DataModel
from .spelling import shown

Fields = dict[str, Any]
Handler = Callable[[Fields], Fields | None]

_STATUSES = {name: code for name, code in vars(statuses).items() if name.isupper()}
_BRIDGED_INFORMATION = "BridgedDeviceBasicInformation"


class MatterStatus(statuses.StatusError):
    """A handler raises this to refuse its command: `MatterStatus("busy")`, or with a number."""

    def __init__(self, status: Key = "failure", cluster_status: int | None = None) -> None:
        if isinstance(status, str):
            status = Directory("status", {}, _STATUSES.items()).choose(status)
        if type(status) is not int or not 0 < status <= 0xFF:
            raise HubError(f"A refusal's status is from 1 to 255, not {shown(status)}.")
        if cluster_status is not None and cluster_status not in range(0x100):
            raise HubError(f"A cluster's status is from 0 to 255, not {shown(cluster_status)}.")
        super().__init__(status, cluster_status)


class Invocation(NamedTuple):
    """A valid command that a device was sent, and the name of the status that it answered."""

    cluster: str
    command: str
    fields: Fields
    status: str
    time: float  # As `Hub.now`.
    endpoint: int

    def __repr__(self) -> str:
        """Without the fields, which may hold a PIN."""
        where = f"{self.cluster}.{self.command} on endpoint {self.endpoint}"
        return f"<Invocation {where}: {self.status} at {self.time}>"


class Endpoint(NamedTuple):
    device_types: list[str]
    clusters: list[str]
    parent: int | None


class _Fields(dict[str, Any]):
    def __repr__(self) -> str:
        """pytest prints the arguments of a handler that fails, and a field may be a PIN."""
        hidden = {
            key: ... if isinstance(each, bytes | str | list | dict) else each
            for key, each in self.items()
        }
        return repr(hidden).replace("Ellipsis", "...")


class MatterDevice:
    """Clusters and their elements go by name or ID. Without an `endpoint`, the first application
    endpoint that has the cluster is meant, or else the root.
    """

    def __init__(
        self, name: str, find: Callable[[], Furnishing], gate: Gate, seconds: Callable[[int], float]
    ) -> None:
        self._name = name
        self._find = find
        self._gate = gate
        self._seconds = seconds
        with gate:
            self._attach(find())

    def __repr__(self) -> str:
        return f"<MatterDevice {self._name!r}>"

    @property
    def endpoints(self) -> dict[int, Endpoint]:
        with self._gate:
            return {
                number: Endpoint(
                    [each.name for each in endpoint.plan.types],
                    [each.name for each in endpoint.plan.servers.values()],
                    endpoint.parent,
                )
                for number, endpoint in sorted(self._data.endpoints.items())
            }

    @property
    def invocations(self) -> list[Invocation]:
        """Oldest first, and at most the last 10,000."""
        with self._gate:
            return [
                Invocation(
                    cluster,
                    command,
                    _Fields(deepcopy(fields)),
                    statuses.name_of(status),
                    self._seconds(time),
                    endpoint,
                )
                for time, endpoint, cluster, command, fields, status in self._furnishing.invocations
            ]

    def get(self, cluster: Key, attribute: Key, *, endpoint: int | None = None) -> Any:
        """What a controller would read now."""
        with self._gate:
            server = self._server(cluster, endpoint)
            table = table_of(server.plan)
            named = ((each.name, each) for each in table.attributes.values())
            directory = Directory(f"{server.plan.name} attribute", table.attributes, named)
            number = directory.choose(as_key(attribute)).id
            if number in server.plan.attributes:
                return deepcopy(server.get(number))
            return decode(table.default(server.plan, number))

    def set(
        self,
        cluster: Key,
        attribute: Key,
        value: Any,
        *,
        endpoint: int | None = None,
        misreport: bool = False,
    ) -> None:
        """Change an attribute from within, as the device's own firmware would.

        One that shows something physical changes that too. With `misreport` it does not, and the
        attribute says otherwise until it is set again or what it shows has changed.
        """
        with self._gate:
            server = self._server(cluster, endpoint)
            found = server.plan.attribute(as_key(attribute))
            value = _checked(server, found, value)
            fitting = self._furnishing.fittings.get(server.endpoint)
            if fitting is None:
                server.set(found.id, value)
                return
            try:
                fitting.set(server.plan.name, found.name, value, misreport)
            except HomeError as error:
                raise HomeError(f"{error} To have it say so anyway, pass misreport=True.") from None

    def emit(
        self, cluster: Key, event: Key, /, *, endpoint: int | None = None, **fields: Any
    ) -> None:
        with self._gate:
            server = self._server(cluster, endpoint)
            found = server.plan.event(as_key(event))
            server.emit(found.id, _checked(server, found, fields))

    def handle(
        self, cluster: Key, command: Key, handler: Handler | None, *, endpoint: int | None = None
    ) -> None:
        """Have `handler` carry a command out, in place of what is modelled. None puts that back.

        It gets the fields, and returns those of the response if the command has one.
        """
        if handler is not None and not callable(handler):
            raise HubError(f"A handler is a function of the command's fields, not {shown(handler)}")
        with self._gate:
            server = self._server(cluster, endpoint)
            found = server.plan.command(as_key(command))
            modelled = self._modelled.setdefault((server, found.id), server.handlers.get(found.id))
            if handler is not None:
                server.on_command(found.id, partial(self._run, server, found, handler))
            elif modelled is not None:
                server.on_command(found.id, modelled)
            else:
                server.handlers.pop(found.id, None)

    def add_endpoint(
        self,
        matter_type: Key,
        name: str | None = None,
        *,
        features: Any = None,
        clusters: Any = None,
        elements: Any = None,
        attributes: Any = None,
    ) -> int:
        """Put a device behind this Aggregator, and give its endpoint. Keys are as in a home."""
        given = {
            "features": features,
            "clusters": clusters,
            "elements": elements,
            "attributes": attributes,
        }
        fields = {key: from_python(each, key) for key, each in given.items() if each is not None}
        fields["matter_type"] = from_python(matter_type, "matter_type")
        kind, keys = read_matter_keys(fields, [BRIDGED_NODE])
        if keys["matter_type"] == ROOT_NODE:
            raise HomeError("A Root Node cannot be bridged.")
        information = keys["attributes"].setdefault(_BRIDGED_INFORMATION, {})
        label = model.cluster(_BRIDGED_INFORMATION).attribute("NodeLabel").type
        try:
            label.check("" if name is None else name)
        except model.BadValue:
            raise HomeError("A bridged device's name is text of at most 32 bytes.") from None
        information["NodeLabel"] = name or information.get("NodeLabel", kind[:32])
        with self._gate:
            return self._furnishing.add_bridged(keys)

    def remove_endpoint(self, number: int) -> None:
        with self._gate:
            self._furnishing.remove_bridged(_endpoint_number(number))

    @property
    def _furnishing(self) -> Furnishing:
        """A restore makes another."""
        if (furnishing := self._find()) is not self._attached:
            self._attach(furnishing)
        return furnishing

    @property
    def _data(self) -> DataModel:
        return self._furnishing.data

    def _attach(self, furnishing: Furnishing) -> None:
        self._attached = furnishing
        self._modelled: dict[tuple[ClusterServer, int], Any] = {}
        owner = f"handlers {furnishing.address}"
        self._failures = furnishing.clock.timers(owner, _raise, self._name)

    def _server(self, cluster: Key, endpoint: int | None) -> ClusterServer:
        if endpoint is None:
            key = as_key(cluster)
            wanted = key if type(key) is int else model.cluster(key).id  # It may be a vendor's.
            endpoints = self._data.endpoints
            having = [n for n, each in endpoints.items() if wanted in each.plan.servers]
            if not having:
                raise HomeError(f"{self._name!r} has no {model.cluster(key).name} cluster.")
            endpoint = min(having, key=lambda number: (number == 0, number))
        return self._data.cluster(_endpoint_number(endpoint), as_key(cluster))

    def _run(
        self,
        server: ClusterServer,
        command: model.Command,
        handler: Handler,
        fields: Fields,
        caller: Caller,
    ) -> Fields | None:
        try:
            response: Any = handler(_Fields(deepcopy(fields)))
            if isinstance(response, Coroutine | Generator):
                response.close()
                raise HubError("A handler is a plain function, with no `async` and no `yield`.")
            if command.response is not None:
                checked: Fields = _checked(server, command.response, response or {})
                return checked
            if isinstance(response, dict):
                raise HubError(f"{command.name} has no response, so its handler returns None.")
            return None
        except statuses.StatusError:
            raise
        except BaseException as error:
            # Raised once the command has been answered, so that no exchange is left half done.
            self._failures.post("handler", 0, error)
            raise statuses.StatusError(statuses.FAILURE) from None


def _endpoint_number(given: object) -> int:
    if type(given) is not int:
        raise HomeError(f"An endpoint is a whole number, not {shown(given)}.")
    return given


def _checked(
    server: ClusterServer, element: model.Attribute | model.Command | model.Event, value: Any
) -> Any:
    try:
        plain = element.type.from_user(value)
        element.type.check(plain, server.context)
    except model.BadValue as error:
        raise error.under(element.name) from None
    return plain


def _raise(name: str, error: BaseException) -> None:
    raise error
