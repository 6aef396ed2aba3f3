"""A node's place on one fabric."""

from functools import cached_property, lru_cache
from typing import Any

from .certificates import FABRIC_ID, NODE_ID, Certificate
from .keys import PrivateKey, derive, mac

EPOCH_KEY_SIZE = 16


class Fabric:
    """Made from certificates that were verified, and never changed. The rest follows when asked."""

    def __init__(
        self,
        index: int,
        rcac: bytes,
        icac: bytes | None,
        noc: bytes,
        key: PrivateKey,
        epoch_key: bytes,
    ) -> None:
        """`epoch_key` is what AddNOC calls the IPK value."""
        self.index = index
        self.rcac = rcac
        self.icac = icac or None
        self.noc = noc
        self.key = key
        self.epoch_key = epoch_key

    @staticmethod
    def from_plain(plain: dict[str, Any]) -> "Fabric":
        certificates = plain["rcac"], plain["icac"], plain["noc"]
        return Fabric(plain["index"], *certificates, PrivateKey(plain["key"]), plain["epoch_key"])

    def to_plain(self) -> dict[str, Any]:
        return {
            "index": self.index,
            "rcac": self.rcac,
            "icac": self.icac,
            "noc": self.noc,
            "key": self.key.secret,
            "epoch_key": self.epoch_key,
        }

    @cached_property
    def root_key(self) -> bytes:
        return _public_key_in(self.rcac)

    @property
    def fabric_id(self) -> int:
        return self._ids[0]

    @property
    def node_id(self) -> int:
        return self._ids[1]

    @cached_property
    def compressed_id(self) -> bytes:
        return derive(self.root_key[1:], self.fabric_id.to_bytes(8), b"CompressedFabric", 8)

    @cached_property
    def ipk(self) -> bytes:
        """The identity protection key that CASE uses."""
        return derive(self.epoch_key, self.compressed_id, b"GroupKey v1.0", EPOCH_KEY_SIZE)

    def instance_name(self, node_id: int) -> str:
        """What a node of this fabric is advertised as."""
        return f"{self.compressed_id.hex().upper()}-{node_id:016X}"

    def destination_id(self, initiator_random: bytes, node_id: int) -> bytes:
        """Names a node in a way that only this fabric's members recognise."""
        ids = self.fabric_id.to_bytes(8, "little") + node_id.to_bytes(8, "little")
        return mac(self.ipk, initiator_random + self.root_key + ids)

    @cached_property
    def _ids(self) -> tuple[int, int]:
        return _ids_in(self.noc)


# Each fresh hub of a home has the same certificates, and each of its nodes the same root.
@lru_cache(maxsize=16)
def _public_key_in(certificate: bytes) -> bytes:
    return Certificate(certificate).public_key


@lru_cache(maxsize=2048)
def _ids_in(noc: bytes) -> tuple[int, int]:
    certificate = Certificate(noc)
    return certificate.values(FABRIC_ID)[0], certificate.values(NODE_ID)[0]
