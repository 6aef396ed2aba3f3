"""What the control API offers. Routes, the OpenAPI description and the docs follow this table."""

from collections.abc import Mapping
from typing import Any, get_type_hints

import msgspec

from hubemu import HomeError, Hub
from hubemu.spelling import choose

from ..errors import BadRequest, UnknownOperation
from . import ble, changes, clock, cloud, faults, general, matter, snapshots, trace, world, zigbee
from .base import Json, Operation, Result

__all__ = ["OPERATIONS", "Operation", "find", "parse", "perform", "result_of", "summary_of"]

OPERATIONS: dict[str, type[Operation]] = {
    "hub/info": general.HubInfo,
    "hub/call": general.HubCall,
    "hub/new-effect": general.HubNewEffect,
    "hub/exchange": general.HubExchange,
    "hub/reboot": general.HubReboot,
    "hub/save": general.HubSave,
    "hub/tools": general.HubTools,
    "hub/clients": general.HubClients,
    "hub/console": general.HubConsole,
    "hub/changes": changes.HubChanges,
    "world/devices": world.WorldDevices,
    "world/device": world.WorldDevice,
    "world/compare": world.WorldCompare,
    "world/set": world.WorldSet,
    "world/wait": world.WorldWait,
    "world/add": world.WorldAdd,
    "world/move": world.WorldMove,
    "world/remove": world.WorldRemove,
    "world/commands": world.WorldCommands,
    "world/effects": world.WorldEffects,
    "fault/start": faults.FaultStart,
    "fault/list": faults.FaultList,
    "fault/end": faults.FaultEnd,
    "fault/kinds": faults.FaultKinds,
    "clock/now": clock.ClockNow,
    "clock/freeze": clock.ClockFreeze,
    "clock/unfreeze": clock.ClockUnfreeze,
    "clock/advance": clock.ClockAdvance,
    "clock/jump": clock.ClockJump,
    "clock/settle": clock.ClockSettle,
    "snapshot/save": snapshots.SnapshotSave,
    "snapshot/restore": snapshots.SnapshotRestore,
    "trace/entries": trace.TraceEntries,
    "matter/pair": matter.MatterPair,
    "matter/unbox": cloud.MatterUnbox,
    "matter/share": matter.MatterShare,
    "matter/remove": matter.MatterRemove,
    "matter/root": matter.MatterRoot,
    "zigbee/status": zigbee.ZigbeeStatus,
    "zigbee/permit-join": zigbee.ZigbeePermitJoin,
    "zigbee/progress": zigbee.ZigbeeProgress,
    "zigbee/close": zigbee.ZigbeeClose,
    "zigbee/rename": zigbee.ZigbeeRename,
    "zigbee/remove": zigbee.ZigbeeRemove,
    "ble/scan": ble.BleScan,
    "ble/add": ble.BleAdd,
    "ble/remove": ble.BleRemove,
    "node/describe": matter.NodeDescribe,
    "node/get": matter.NodeGet,
    "node/set": matter.NodeSet,
    "node/emit": matter.NodeEmit,
    "node/invocations": matter.NodeInvocations,
    "node/add-endpoint": matter.NodeAddEndpoint,
    "node/remove-endpoint": matter.NodeRemoveEndpoint,
    "thread/state": matter.ThreadState,
    "thread/detach": matter.ThreadDetach,
    "thread/attach": matter.ThreadAttach,
    "cloud/home": cloud.CloudHome,
    "cloud/contract": cloud.CloudContract,
    "cloud/rooms": cloud.CloudRooms,
    "cloud/devices": cloud.CloudDevices,
    "cloud/readings": cloud.CloudReadings,
    "cloud/controller": cloud.CloudController,
    "cloud/profile": cloud.CloudProfile,
    "cloud/jobs": cloud.CloudJobs,
    "cloud/commission": cloud.CloudCommission,
    "cloud/cancel": cloud.CloudCancel,
    "cloud/refresh": cloud.CloudRefresh,
    "cloud/remove": cloud.CloudRemove,
    "cloud/removal": cloud.CloudRemoval,
}


def find(name: str) -> type[Operation]:
    try:
        return OPERATIONS[choose("operation", name, OPERATIONS)]
    except HomeError as error:
        raise UnknownOperation(str(error)) from None


def parse(name: str, request: Mapping[str, Any]) -> Operation:
    """Checks a request's shape, with no hub."""
    try:
        return msgspec.convert(request, find(name))
    except msgspec.ValidationError as error:
        raise BadRequest(f"Bad request: {error}.") from None


def perform(hub: Hub, name: str, request: Mapping[str, Any]) -> Json:
    """An operation without HTTP. It takes and gives the same JSON, and raises `HubError`."""
    result: Json = msgspec.to_builtins(parse(name, request).run(hub))
    return result


def result_of(operation: type[Operation]) -> type[Result]:
    result: type[Result] = get_type_hints(operation.run)["return"]
    return result


def summary_of(operation: type[Operation]) -> str:
    return operation.__doc__ or ""
