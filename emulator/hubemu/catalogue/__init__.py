"""Real Zigbee and Matter products, by brand and model. It lives on the host, never in a hub.

blind = catalogue().find("IKEA E1757")
plugs = catalogue().search("outdoor plug", capability="energy").models
"""

from .errors import CatalogueError, UnknownModel
from .lookup import Catalogue, Page
from .records import PROTOCOLS, Edition, Identity, Key, Model, Part, ZigbeeFacts
from .store import catalogue

__all__ = [
    "PROTOCOLS",
    "Catalogue",
    "CatalogueError",
    "Edition",
    "Identity",
    "Key",
    "Model",
    "Page",
    "Part",
    "UnknownModel",
    "ZigbeeFacts",
    "catalogue",
]
