"""What the vendor's cloud knows of the hub and has it do, for `hubctl cloud` to serve."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal
from uuid import UUID

import msgspec

from hubemu import Hub
from hubemu.spelling import folded

from ..errors import BadRequest, Refused
from .base import Json, Operation, Result, Time, as_keywords, shaped
from .world import WorldAdd


class Binding(Result):
    tenant_id: str
    property_id: str
    hub_id: str
    name: str
    mac: str
    firmware: Annotated[str | None, msgspec.Meta(description="Null while none runs.")]
    rehomed: bool
    now: Time
    began: Annotated[float, msgspec.Meta(description="The Unix time at which `now` was 0.")]
    offline: Annotated[bool, msgspec.Meta(description="Whether `cloud-offline` hit this request.")]


class Contract(Result):
    contract: Json


class Rooms(Result):
    rooms: list[Json]


class Records(Result):
    devices: list[Json]


class Readings(Result):
    devices: Annotated[list[Json], msgspec.Meta(description="As the hub stores them.")]
    fields: Annotated[dict[str, list[Json]], msgspec.Meta(description="By device, as `alyt.read`.")]
    capabilities: Annotated[list[Json], msgspec.Meta(description="As `hubctl paths` gives them.")]


class Controller(Result):
    status: Json | None


class Profile(Result):
    fabric_id: str
    node_id: str
    endpoint: Json


class Jobs(Result):
    jobs: list[Json]


class OneJob(Result):
    job: Json | None


class Unboxed(Result):
    id: str
    name: str
    setup_code: str


class CloudHome(Operation):
    """Tell which home the hub is in. With `request`, `cloud-offline` may strike."""

    request: bool = False

    def run(self, hub: Hub) -> Binding:
        offline = self.request and hub.uplink.is_cut_off()
        return msgspec.convert(hub.uplink.about() | {"offline": offline}, Binding)


class CloudContract(Operation):
    """Get the tool contract of the firmware that is running."""

    legacy: bool = False

    def run(self, hub: Hub) -> Contract:
        return Contract(hub.uplink.contract(self.legacy))


class CloudRooms(Operation):
    """List the home's rooms."""

    def run(self, hub: Hub) -> Rooms:
        return Rooms(hub.uplink.rooms())


class CloudDevices(Operation):
    """List the hub's stored devices, also while it is off."""

    def run(self, hub: Hub) -> Records:
        return Records(hub.uplink.devices())


class CloudReadings(Operation):
    """Get what the hub believes of these devices, if it can tell."""

    device_ids: list[str]

    def run(self, hub: Hub) -> Readings:
        records = hub.uplink.records(self.device_ids)
        fields = hub.uplink.readings([each["deviceId"] for each in records])
        return Readings(records, fields, hub.uplink.capabilities())


class CloudController(Operation):
    """Get the Matter controller's status. `bootstrap` makes its fabric, if it has none."""

    bootstrap: bool = False

    def run(self, hub: Hub) -> Controller:
        return Controller(hub.uplink.matter_status(self.bootstrap))


class CloudProfile(Operation):
    """Get a Matter endpoint as the hub's interview found it."""

    device_id: UUID

    def run(self, hub: Hub) -> Profile:
        with _refusals():
            return msgspec.convert(hub.uplink.profile(str(self.device_id)), Profile)


class CloudJobs(Operation):
    """List the commissioning jobs, newest first, or find one."""

    job_id: UUID | None = None
    device_id: UUID | None = None

    def run(self, hub: Hub) -> Jobs:
        with _refusals():
            return Jobs(hub.uplink.jobs(_text(self.job_id), _text(self.device_id)))


class CloudCommission(Operation):
    """Start a commissioning job, unless it exists, and return at once."""

    job_id: UUID
    code: str
    network: Literal["thread", "wifi"]
    name: str
    room_id: UUID | None = None

    def run(self, hub: Hub) -> OneJob:
        from hubemu.matter.setup_code import BadSetupCode

        wishes = (self.network, self.name, _text(self.room_id))
        try:
            with _refusals():
                return OneJob(hub.uplink.start_job(str(self.job_id), self.code, *wishes))
        except BadSetupCode as error:
            raise BadRequest(str(error)) from None


class CloudCancel(Operation):
    """Call a commissioning job off, and undo what it has done."""

    job_id: UUID

    def run(self, hub: Hub) -> OneJob:
        with _refusals():
            return OneJob(hub.uplink.cancel_job(str(self.job_id)))


class CloudRefresh(Operation):
    """Settle a job's outcome, and interview its node again."""

    job_id: UUID

    def run(self, hub: Hub) -> OneJob:
        with _refusals():
            return OneJob(hub.uplink.refresh_job(str(self.job_id)))


class CloudRemove(Operation):
    """Start to remove the node of a job, unless this removal exists, and return at once."""

    removal_id: UUID
    job_id: UUID

    def run(self, hub: Hub) -> OneJob:
        with _refusals():
            return OneJob(hub.uplink.start_removal(str(self.removal_id), str(self.job_id)))


class CloudRemoval(Operation):
    """Get a removal, or the latest of a job's node."""

    removal_id: UUID | None = None
    job_id: UUID | None = None

    def run(self, hub: Hub) -> OneJob:
        with _refusals():
            if self.removal_id is not None:
                return OneJob(hub.uplink.removal(str(self.removal_id)))
            return OneJob(hub.uplink.latest_removal(str(self.job_id)))


class MatterUnbox(Operation):
    """Bring a Matter device into the house unpaired, and give its setup code."""

    max_bytes = WorldAdd.max_bytes
    entry: Annotated[Json, msgspec.Meta(description="As for `world/add`.")]

    def run(self, hub: Hub) -> Unboxed:
        if "clone" in map(folded, self.entry):
            raise BadRequest("The server opens no file. Send a `replica`.")
        return shaped(Unboxed, hub.unbox_device(**as_keywords("entry", self.entry)))


@contextmanager
def _refusals() -> Iterator[None]:
    from hubemu.uplink import Conflict, NotFound

    try:
        yield
    except NotFound as error:
        raise Refused("not_found", str(error)) from None
    except Conflict as error:
        raise Refused("conflict", str(error)) from None


def _text(identifier: UUID | None) -> str | None:
    return None if identifier is None else str(identifier)
