"""The hub's fabric, and the root key that admits nodes to it."""

from random import Random
from typing import Any

from ..errors import MatterError
from ..security import Fabric
from ..security.certificates import issue_noc, issue_root
from ..security.chain import verify_chain, verify_root
from ..security.fabric import EPOCH_KEY_SIZE
from ..security.keys import PrivateKey

HUB_NODE = 0x0001_0000_0000_0001


class Authority:
    """`fabric` is the hub's own place on it, as the node `HUB_NODE`."""

    def __init__(self, root_key: PrivateKey, fabric: Fabric) -> None:
        self.fabric = fabric
        self._root_key = root_key

    @classmethod
    def create(cls, random: Random) -> "Authority":
        root_key, hub_key = PrivateKey.generate(random), PrivateKey.generate(random)
        root = issue_root(root_key)
        noc = issue_noc(root, root_key, hub_key.public, random.randrange(1, 1 << 32), HUB_NODE)
        return cls(root_key, Fabric(1, root, None, noc, hub_key, random.randbytes(EPOCH_KEY_SIZE)))

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Authority":
        return cls(PrivateKey(plain["root_key"]), Fabric.from_plain(plain["fabric"]))

    def to_plain(self) -> dict[str, Any]:
        return {"root_key": self._root_key.secret, "fabric": self.fabric.to_plain()}

    def is_sound(self) -> bool:
        """Whether its keys and certificates belong together, as those read from flash may not."""
        fabric = self.fabric
        try:
            certified = verify_root(fabric.rcac), verify_chain(fabric.noc, None, fabric.rcac)[0]
            is_ours = certified == (self._root_key.public, fabric.key.public)
        except (MatterError, ValueError):
            return False
        return is_ours and not fabric.icac and len(fabric.epoch_key) == EPOCH_KEY_SIZE

    def issue(self, public_key: bytes, node_id: int) -> bytes:
        """A node's operational certificate."""
        fabric = self.fabric
        return issue_noc(fabric.rcac, self._root_key, public_key, fabric.fabric_id, node_id)
