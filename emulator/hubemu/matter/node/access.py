"""What the Access Control List lets the peer of a session do."""

from typing import TYPE_CHECKING, Any

from ..model import ADMINISTER

if TYPE_CHECKING:
    from ..transport import Session
    from .data_model import DataModel

CASE = 2
CAT_PREFIX = 0xFFFF_FFFD


class Access:
    """It holds the list as it was when it was made, so make one for each request."""

    __slots__ = ("_data", "_everywhere", "_targeted")

    def __init__(self, data: "DataModel", session: "Session") -> None:
        self._data = data
        self._everywhere = ADMINISTER if session.is_pase else 0
        self._targeted: list[tuple[int, dict[str, Any]]] = []
        for entry in () if session.is_pase else data.acl():
            if not _names(entry, session):
                continue
            if entry["Targets"]:
                self._targeted += [(entry["Privilege"], target) for target in entry["Targets"]]
            else:
                self._everywhere = max(self._everywhere, entry["Privilege"])

    def allows(self, privilege: int, endpoint: int, cluster: int) -> bool:
        return self._everywhere >= privilege or any(
            granted >= privilege and self._covers(target, endpoint, cluster)
            for granted, target in self._targeted
        )

    def _covers(self, target: dict[str, Any], number: int, cluster: int) -> bool:
        if target["Cluster"] not in (None, cluster) or target["Endpoint"] not in (None, number):
            return False
        if target["DeviceType"] is None:
            return True
        endpoint = self._data.endpoints.get(number)
        return endpoint is not None and endpoint.is_a(target["DeviceType"])


def _names(entry: dict[str, Any], session: "Session") -> bool:
    if entry["FabricIndex"] != session.fabric_index or entry["AuthMode"] != CASE:
        return False
    subjects = entry["Subjects"]
    return not subjects or any(_is_peer(subject, session) for subject in subjects)


def _is_peer(subject: int, session: "Session") -> bool:
    if subject >> 32 != CAT_PREFIX:
        return subject == session.peer_node
    # A CASE Authenticated Tag is an identifier and a version, and later versions count too.
    identifier, version = divmod(subject & 0xFFFF_FFFF, 0x1_0000)
    return any(cat >> 16 == identifier and cat & 0xFFFF >= version > 0 for cat in session.peer_cats)
