"""The Matter paths that `alyt.matter` refuses, by numeric ID and on every endpoint."""

from .board import ATTRIBUTE
from .errors import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .board import Matter

_FABRIC_MANAGEMENT = (
    0x001F,  # Access Control
    0x0030,  # General Commissioning
    0x0031,  # Network Commissioning
    0x003C,  # Administrator Commissioning
    0x003E,  # Operational Credentials
    0x003F,  # Group Key Management
    0x0065,  # Groupcast
    0x0751,  # Commissioner Control
    0x0752,  # Joint Fabric Datastore
    0x0753,  # Joint Fabric Administrator
)
_HOLDERS_OF_SECRETS = (
    0x0451,  # Wi-Fi Network Management
    0x0452,  # Thread Border Router Management
    0x0453,  # Thread Network Directory
    0x050E,  # Account Login
    0x0801,  # TLS Certificate Management
    0x0802,  # TLS Client Management
)
_READ_ONLY = (
    0x0004,  # Groups
    0x001E,  # Binding
    0x0029,  # OTA Software Update Provider
    0x002A,  # OTA Software Update Requestor
    0x0032,  # Diagnostic Logs
    0x0033,  # General Diagnostics
    0x0038,  # Time Synchronization
    0x0046,  # ICD Management
)
HIDDEN_CLUSTERS = frozenset(_FABRIC_MANAGEMENT + _HOLDERS_OF_SECRETS)


def check_reading(cluster: "int | None") -> None:
    """What a wildcard brings must still be filtered by `HIDDEN_CLUSTERS`."""
    if cluster in HIDDEN_CLUSTERS:
        raise _forbidden("This cluster manages the fabric or holds secrets")


def check_effect(matter: "Matter", cluster: int, sort: str, element: int) -> None:
    check_reading(cluster)
    if cluster in _READ_ONLY:
        raise _forbidden("This cluster sets the node up, and may only be read")
    if cluster >> 16 or element >> 16:
        raise _forbidden("A vendor's own clusters and elements may only be read")
    access = matter.access(cluster, sort, element)
    if access is None:
        what = "attribute" if sort == ATTRIBUTE else "command"
        raise _forbidden(f"The standard has no such {what}, so its effect is unknown")
    if access["administer"]:
        raise _forbidden("This needs the Administer privilege")


def _forbidden(reason: str) -> Refusal:
    return Refusal("forbidden_path", reason + ". Nothing was sent, and trying again will not help.")
