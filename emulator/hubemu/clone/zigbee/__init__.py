"""Zigbee products. A download and a catalogue model both become a `Product`, which is stored."""

from typing import TYPE_CHECKING, Any

from ...errors import HomeError
from ..replica import Document, Found, Replica

if TYPE_CHECKING:
    from ...catalogue import Model


def find(data: Any) -> list[Found] | None:
    if not isinstance(data, dict):
        return None
    if "application_state" in data:
        raise HomeError(
            "This is the download of the whole ZHA integration, which names devices but does not"
            " describe them. In Home Assistant, open a device and choose Download diagnostics."
        )
    if not data.keys() & {"signature", "node_descriptor", "cluster_details"}:
        return None
    from .layouts import read_download
    from .scrubbing import scrubbed

    return [scrubbed(read_download(data))]


def describe_model(model: "Model") -> Document:
    from .models import product_of

    return product_of(model).as_document()


def build(document: Document, text: str) -> Replica:
    from .replicas import ZigbeeReplica

    return ZigbeeReplica(document, text)
