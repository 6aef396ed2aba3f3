"""The hub's Matter controller: its status, endpoint profiles, commissioning jobs and removals."""

from collections.abc import Iterable
from typing import Literal
from uuid import UUID
from zlib import crc32

import msgspec

from .calls import Call, InHome, Json, OnHub
from .errors import Refusal

_TOLD = ("revision", "features", "attributes", "accepted", "generated", "events")
_MASK_BITS = 64


class Credentials(msgspec.Struct, rename="camel"):
    """Devices are on their network already, so the Wi-Fi's name and password go no further."""

    setup_code: str
    ssid: str = ""
    password: str = ""

    def __repr__(self) -> str:
        return "<Credentials>"


class NewJob(OnHub, kw_only=True):
    job_id: UUID
    network: Literal["thread", "wifi"]
    name: str
    room_id: UUID | None = None
    credentials: Credentials


class OfJob(OnHub, kw_only=True):
    acquisition_job_id: UUID


class NewRemoval(OfJob, kw_only=True):
    job_id: UUID


def hubs(call: Call, asked: InHome) -> Json:
    if call.home["rehomed"]:
        return {"items": []}
    status = _status(call.ask("cloud/controller")["status"])
    return {"items": [{"id": call.home["hubId"], "name": call.home["name"], "status": status}]}


def bootstrap(call: Call, asked: OnHub) -> Json:
    status = call.ask("cloud/controller", bootstrap=True)["status"]
    fabric = {name: status[name] for name in ("fabricId", "controllerNodeId")}
    return fabric | {"status": _status(status), "commandId": None}


def profile(call: Call, asked: InHome, endpoint_id: str) -> Json:
    _require_hub(call)
    found = call.ask("cloud/profile", deviceId=endpoint_id)
    told = found["endpoint"]
    clusters = {int(number): each for number, each in told["clusters"].items()}
    endpoint = {
        "endpoint": told["id"],
        "types": [{"id": number, "revision": revision} for number, revision in told["types"]],
        "servers": list(clusters),
        "clients": told["clients"],
        "parts": told["parts"],
        "clusters": [
            _heading(number, each)
            | {"attributes": _mask(each["attributes"]), "commands": _mask(each["accepted"])}
            for number, each in clusters.items()
        ],
        "genericClusters": [
            _heading(number, each)
            | {
                "attributeIds": each["attributes"] or [],
                "acceptedCommandIds": each["accepted"] or [],
                "generatedCommandIds": each["generated"] or [],
                "eventIds": each["events"] or [],
            }
            for number, each in clusters.items()
        ],
    }
    return found | {"endpoint": endpoint}


def start(call: Call, asked: NewJob) -> Json:
    wishes = {"network": asked.network, "name": asked.name}
    if asked.room_id is not None:
        wishes["roomId"] = str(asked.room_id)
    code = asked.credentials.setup_code
    started = call.ask("cloud/commission", jobId=str(asked.job_id), code=code, **wishes)
    return _job(call, started["job"])


def jobs(call: Call, asked: OnHub) -> Json:
    return {"items": [_job(call, each) for each in call.ask("cloud/jobs")["jobs"]]}


def job(call: Call, asked: OnHub, job_id: str) -> Json:
    return _job(call, call.ask("cloud/jobs", jobId=job_id)["jobs"][0])


def job_of_endpoint(call: Call, asked: InHome, endpoint_id: str) -> Json:
    _require_hub(call)
    return _job(call, call.ask("cloud/jobs", deviceId=endpoint_id)["jobs"][0])


def cancel(call: Call, asked: OnHub, job_id: str) -> Json:
    return _job(call, call.ask("cloud/cancel", jobId=job_id)["job"])


def refresh(call: Call, asked: OnHub, job_id: str) -> Json:
    return _job(call, call.ask("cloud/refresh", jobId=job_id)["job"])


def remove(call: Call, asked: NewRemoval) -> Json:
    ids = {"removalId": str(asked.job_id), "jobId": str(asked.acquisition_job_id)}
    return _removal(call, call.ask("cloud/remove", **ids)["job"])


def removal(call: Call, asked: OnHub, removal_id: str) -> Json:
    return _removal(call, call.ask("cloud/removal", removalId=removal_id)["job"])


def latest_removal(call: Call, asked: OfJob) -> Json:
    found = call.ask("cloud/removal", jobId=str(asked.acquisition_job_id))["job"]
    return {"job": found and _removal(call, found)}


def _require_hub(call: Call) -> None:
    if call.home["rehomed"]:
        raise Refusal("not_found", "This home has no such Matter endpoint.")


def _status(status: Json | None) -> Json | None:
    if status is None:
        return None
    ready = status["fabricId"] is not None
    return status | {"protocol": 1, "ready": ready, "thread": True, "wifi": True}


def _job(call: Call, told: Json) -> Json:
    revision = crc32(" ".join(told["endpointIds"]).encode())
    return _placed(call, told) | {"inventoryRevision": revision}


def _removal(call: Call, told: Json) -> Json:
    return _placed(call, told) | {"storageError": None}


def _placed(call: Call, told: Json) -> Json:
    dates = call.dates(told.pop("created"), told.pop("updated"))
    return told | call.place | dates | {"hubDeviceId": call.home["hubId"], "commandId": None}


def _heading(number: int, cluster: Json) -> Json:
    received = sum(1 << bit for bit, name in enumerate(_TOLD) if cluster[name] is not None)
    numbers = {name: cluster[name] or 0 for name in ("revision", "features")}
    return {"id": number, "received": received} | numbers


def _mask(ids: Iterable[int] | None) -> str:
    return str(sum(1 << each for each in ids or () if each < _MASK_BITS))
