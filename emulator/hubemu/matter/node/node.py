"""A Matter device: the stack, a data model, and the root endpoint that lets it be commissioned."""

from collections.abc import Callable, Mapping
from functools import partial
from random import Random
from typing import Any, NamedTuple

from ...clock import Clock
from .. import setup_code
from ..attestation import Credentials
from ..im.server import Server
from ..model import EndpointPlan
from ..network.port import Port
from ..root_ids import BASIC_INFORMATION, GENERAL_DIAGNOSTICS
from ..security import case, pase
from ..transport import Session, Stack
from . import root
from .cluster_server import ClusterServer
from .data_model import DataModel, Furnisher
from .root import fail_safe, records, window
from .root.basic_information import SOFTWARE_VERSION
from .root.fabrics import Fabrics
from .root.general_diagnostics import POWER_ON
from .root.settings import Settings


class Identity(NamedTuple):
    serial: str  # The EUI-64, in 16 hex digits.
    name: str
    product: str
    via: str  # "wifi" or "thread"


class Node:
    """Add the application's endpoints to `data`, then call `boot` or `restore`, once.

    A power cycle is `close`, then a new node on the same `memory`, which is empty at first.
    """

    def __init__(
        self,
        clock: Clock,
        port: Port,
        memory: dict[str, Any],
        random: Random,
        credentials: Credentials,
        identity: Identity,
    ) -> None:
        if "factory" not in memory:
            memory.update(factory=window.factory_secrets(random), boots=0, resets=0)
        self.clock = clock
        self.memory = memory
        self.credentials = credentials
        self.identity = identity
        self.about: dict[str, Any] = {}  # What Basic Information says in place of the usual.
        self._beside_root: EndpointPlan | None = None
        self._port = port
        self._booted_at = clock.now

        owner = f"matter/{identity.serial}"
        self.timers = clock.timers(owner, self._on_timer, identity.name)
        self.stack = Stack(clock, owner, identity.name, random, port.send)
        self.fabrics = Fabrics(self)
        self.fail_safe = fail_safe.FailSafe(self)
        self.window = window.Window(self)
        self.settings = Settings(self)
        self.data = DataModel(clock, memory.setdefault("data", {}), random, identity.serial)
        self.data.acl = partial(self.fabrics.entries, "acl")
        self.data.add_endpoint(0, root.plan(identity.via), furnish=partial(root.furnish, self))
        self._server = Server(self.stack, self.data)
        pase.serve(self.stack, self.window.open_to)
        case.serve(self.stack, self.fabrics.under_each_ipk)
        self.stack.on_dropped.append(self.fail_safe.session_ended)

    @property
    def setup_code(self) -> str:
        """The one on its label. It works only inside the process, and only with no fabric."""
        factory = self.memory["factory"]
        code = setup_code.SetupCode(factory["passcode"], factory["discriminator"])
        return setup_code.manual(code)

    @property
    def vendor(self) -> int:
        return int(self.about.get("VendorId", self.credentials.vendor))

    @property
    def product(self) -> int:
        return int(self.about.get("ProductId", self.credentials.product))

    @property
    def uptime(self) -> int:
        return self.clock.now - self._booted_at

    def declaration(self) -> bytes:
        return self.credentials.declaration_for(self.vendor, self.product)

    def pose_as(self, about: Mapping[str, Any]) -> None:
        """Say this in Basic Information. The IDs that a user's credentials certify stay."""
        self.about = dict(about)
        if not self.credentials.are_emulators:
            self.about.update(VendorId=self.credentials.vendor, ProductId=self.credentials.product)

    def extend_root(self, plan: EndpointPlan, furnish: Furnisher) -> None:
        """Put further device types and clusters on the root endpoint."""

        def furnish_either(server: ClusterServer) -> None:
            root.furnish(self, server)
            furnish(server)

        self._beside_root = plan
        self.data.endpoints[0].furnish = furnish_either
        self._fit_root()

    def boot(self) -> None:
        self._fit_root()
        self.memory["boots"] += 1
        cluster, version = self.data.cluster, self.about.get("SoftwareVersion", SOFTWARE_VERSION)
        cluster(0, BASIC_INFORMATION).emit("StartUp", {"SoftwareVersion": version})
        cluster(0, GENERAL_DIAGNOSTICS).emit("BootReason", {"BootReason": POWER_ON})
        self.fail_safe.expire()
        self._port.on_datagram = self.stack.receive
        self.advertise()

    def restart(self) -> None:
        """A power cycle that keeps these objects, and so whatever has been hooked to them."""
        self.stack.drop_all()
        self.window.close()
        self.data.lose_ram()
        self._port.advertise((), outside=False)
        self._booted_at = self.clock.now
        self.boot()

    def save(self) -> dict[str, Any]:
        parts = {name: part.save() for name, part in self._parts().items()}
        return {"booted_at": self._booted_at, **parts}

    def restore(self, saved: dict[str, Any]) -> None:
        self._fit_root()
        self._booted_at = saved["booted_at"]
        for name, part in self._parts().items():
            part.restore(saved[name])
        self._port.on_datagram = self.stack.receive
        self.advertise(announce=False)

    def close(self) -> None:
        self._port.on_datagram = lambda address, datagram: None
        self._server.close()
        self.stack.close()
        self.timers.clear()
        self._port.advertise((), outside=False)

    def advertise(self, announce: bool = True) -> None:
        outside = self.window.is_open or self.fabrics.has_outsider()
        self._port.advertise(records.of(self), outside, announce)

    def changed(self, cluster: int, *attributes: str) -> None:
        """Report attributes of the root endpoint."""
        for attribute in attributes:
            self.data.cluster(0, cluster).changed(attribute)

    def end_sessions(self, is_over: Callable[[Session], bool]) -> None:
        """A request that is being served still gets its answer."""
        for session in filter(is_over, self.stack.sessions):
            self.stack.retire(session)

    def factory_reset(self) -> None:
        self.memory["resets"] += 1
        self.changed(BASIC_INFORMATION, "UniqueId")
        self.settings.reset()
        self.window.close()

    def _fit_root(self) -> None:
        """To its children only: what a bridge gains later cannot change the root's features."""
        endpoint = self.data.endpoints[0]
        asked = (child.plan.root_conditions for child in endpoint.children.values())
        conditions = root.SERVED_CONDITIONS & set().union(*asked)
        if conditions or self.about or self._beside_root:
            plan = root.plan(self.identity.via, conditions, tuple(self.about))
            endpoint.plan = plan.joined(self._beside_root) if self._beside_root else plan
            endpoint.servers.clear()

    def _parts(self) -> dict[str, Any]:
        """In the order in which they are restored."""
        return {
            "stack": self.stack,
            "data": self.data,
            "server": self._server,
            "fail_safe": self.fail_safe,
            "window": self.window,
        }

    def _on_timer(self, name: str, payload: None) -> None:
        if name == fail_safe.TIMER:
            self.fail_safe.expire()
        elif name == window.TIMER:
            self.window.close()
