"""The General Commissioning cluster."""

from typing import TYPE_CHECKING

from ..cluster_server import Caller, ClusterServer
from .fail_safe import MAX_TOTAL_SECONDS, USUAL_SECONDS
from .serving import Fields, handle, show
from .settings import INDOOR_AND_OUTDOOR

if TYPE_CHECKING:
    from ..node import Node

_OK = 0
_INVALID_AUTHENTICATION = 2
_NO_FAIL_SAFE = 3
_BUSY_WITH_OTHER_ADMIN = 4


def furnish(node: "Node", server: ClusterServer) -> None:
    show(
        server,
        Breadcrumb=lambda: node.fail_safe.breadcrumb,
        BasicCommissioningInfo={
            "FailSafeExpiryLengthSeconds": USUAL_SECONDS,
            "MaxCumulativeFailsafeSeconds": MAX_TOTAL_SECONDS,
        },
        LocationCapability=INDOOR_AND_OUTDOOR,
        SupportsConcurrentConnection=True,
    )
    server.on_write("Breadcrumb", lambda value, caller: node.fail_safe.leave_breadcrumb(value))
    node.settings.serve(server, "RegulatoryConfig", writable=False)
    handle(
        node,
        server,
        ArmFailSafe=_arm,
        SetRegulatoryConfig=_set_regulatory_config,
        CommissioningComplete=_complete,
    )


def _arm(node: "Node", fields: Fields, caller: Caller) -> Fields:
    fail_safe, seconds = node.fail_safe, fields["ExpiryLengthSeconds"]
    if fail_safe.is_armed and not fail_safe.is_held_by(caller):
        return _answer(_BUSY_WITH_OTHER_ADMIN)
    if not seconds:
        fail_safe.expire()
        return _answer(_OK)
    # An open window keeps the fail-safe free for the commissioner that it invites.
    if not fail_safe.is_armed and node.window.is_open and not caller.session.is_pase:
        return _answer(_BUSY_WITH_OTHER_ADMIN)
    fail_safe.arm(caller.session, seconds)
    fail_safe.leave_breadcrumb(fields["Breadcrumb"])
    return _answer(_OK)


def _set_regulatory_config(node: "Node", fields: Fields, caller: Caller) -> Fields:
    wanted = {"RegulatoryConfig": fields["NewRegulatoryConfig"], "Location": fields["CountryCode"]}
    for name, value in wanted.items():
        if node.fail_safe.is_held_by(caller):
            node.fail_safe.note_setting(name)
        node.settings.set(name, value)
    node.fail_safe.leave_breadcrumb(fields["Breadcrumb"])
    return _answer(_OK)


def _complete(node: "Node", fields: Fields, caller: Caller) -> Fields:
    if not node.fail_safe.is_armed:
        return _answer(_NO_FAIL_SAFE)
    if caller.session.is_pase or not node.fail_safe.is_held_by(caller):
        return _answer(_INVALID_AUTHENTICATION)
    node.fail_safe.commit()
    node.window.close()
    return _answer(_OK)


def _answer(code: int) -> Fields:
    return {"ErrorCode": code, "DebugText": ""}
