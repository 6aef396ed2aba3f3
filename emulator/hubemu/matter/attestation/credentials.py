"""What a maker puts into its devices, and the emulator's own set."""

from random import Random
from typing import NamedTuple

from ..security.keys import PrivateKey
from . import declaration
from .own_certificates import DAC, PAA, PAI, PRODUCT, VENDOR, is_own_dac, issue


class Credentials(NamedTuple):
    """The certificates and the declaration are DER, and `key` is the DAC's 32 secret bytes."""

    paa: bytes
    pai: bytes
    dac: bytes
    key: bytes
    declaration: bytes
    vendor: int
    product: int

    def __repr__(self) -> str:
        return f"<Credentials of vendor {self.vendor:#06x}, product {self.product:#06x}>"

    @property
    def are_emulators(self) -> bool:
        return is_own_dac(self.dac)

    def declaration_for(self, vendor: int, product: int) -> bytes:
        """For another product, a test declaration that names these credentials as its origin.

        The root's key is gone, so the DAC's signs it.
        """
        origin = self.vendor, self.product
        if (vendor, product) == origin:
            return self.declaration
        fields = declaration.for_testing(vendor, product, origin)
        return declaration.sign(fields, PrivateKey(self.key))


def make_credentials(random: Random) -> Credentials:
    """The root signs the declaration too. Its key, and the PAI's, are then thrown away."""
    paa_key, pai_key, dac_key = (PrivateKey.generate(random) for _ in range(3))
    return Credentials(
        issue(PAA, paa_key, paa_key),
        issue(PAI, pai_key, paa_key),
        issue(DAC, dac_key, pai_key),
        dac_key.secret,
        declaration.sign(declaration.for_testing(VENDOR, PRODUCT), paa_key),
        VENDOR,
        PRODUCT,
    )
