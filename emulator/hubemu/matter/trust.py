"""Where a world's Matter keys come from, and whose devices its hub accepts."""

from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .attestation import Credentials


class Trust(NamedTuple):
    """Keys that are stored or can reach a real network need a `SystemRandom`."""

    random: Random
    roots: Sequence[bytes] = ()
    credentials: "Credentials | None" = None  # The user's, in place of the factory's own.


class Factory:
    """The maker of the emulated devices. Its root is made on first use, and kept in `memory`."""

    def __init__(self, trust: Trust, memory: dict[str, Any]) -> None:
        self.memory = memory
        self._trust = trust

    def credentials(self) -> "Credentials":
        from .attestation import Credentials, make_credentials

        if self._trust.credentials is not None:
            return self._trust.credentials
        if not self.memory:
            self.memory.update(make_credentials(self._trust.random)._asdict())
        return Credentials(**self.memory)

    def trusted_roots(self) -> list[bytes]:
        return [self.credentials().paa, *self._trust.roots]
