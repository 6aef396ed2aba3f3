"""Which short address each device has, kept in NVS.

A short address means something only on its own network. So the entries of a real radio's network
carry a mark of it in their names, and lie untouched beside the model's and those of other networks.
"""

from binascii import crc32

from ..esp32.storage import Storage
from .ezsp_startup import Network
from .wire import address_of, eui64

_END_OF_MARK = "."


class Addresses:
    def __init__(self, storage: Storage, mark: str | None) -> None:
        """With no `mark`, the network is not known yet."""
        self.mark = mark
        self._storage = storage
        self.by_node: dict[int, str] = {}
        for name in () if mark is None else storage.names():
            digits = name.removeprefix(mark or "")
            is_ours = name == f"{mark}{digits}" and not digits.strip("0123456789abcdef")
            if is_ours and len(stored := storage.get(name) or b"") == 8:
                self.by_node[int(digits, 16)] = address_of(stored)
        self.nodes = {address: node for node, address in self.by_node.items()}

    def is_stored(self, address: str) -> bool:
        node = self.nodes.get(address)
        return node is not None and self._storage.get(self._name(node)) == eui64(address)

    def elsewhere(self) -> set[str]:
        """The real devices that are only known on other networks."""
        return set(real_addresses(self._storage).values()) - self.nodes.keys()

    def learn(self, address: str, node: int, lasting: bool) -> bool:
        """False if there is no room to store it. Whoever had this short address loses it."""
        # Stored first, or a power cut during a rejoin would lose the device.
        if lasting and not self._storage.put(self._name(node), eui64(address)):
            return False
        if self.nodes.get(address) != node:
            self.nodes.pop(self.by_node.get(node, ""), None)
            self.forget(address)
            self.nodes[address], self.by_node[node] = node, address
        return True

    def forget(self, address: str) -> None:
        node = self.nodes.pop(address, None)
        if node is not None:
            del self.by_node[node]
            self._storage.delete(self._name(node))

    def _name(self, node: int) -> str:
        return f"{self.mark}{node:04x}"


def mark_of(network: Network) -> str:
    """The PAN ID and the channel may change while the network lasts."""
    return f"{crc32(network.extended_pan):08x}{_END_OF_MARK}"


def real_addresses(storage: Storage) -> dict[str, str]:
    """The name of each entry from a real network, and its device."""
    names = (name for name in storage.names() if _END_OF_MARK in name)
    return {name: address_of(storage.get(name) or b"") for name in names}
