"""Whether a device is what it claims to be, and comes from a maker whom the hub trusts.

No list of revoked certificates is consulted. The declaration's signature is checked if its signer
is among the trusted certificates: the hub ships none, and real signers are not PAAs.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..security.fields import Fields, Malformed
from ..security.keys import verify, verify_der
from .declaration import Declaration
from .errors import AttestationError
from .own_certificates import OwnCertificate, verify_own

if TYPE_CHECKING:
    from .certificates import Certificate

_PAYLOAD, _NONCE = 1, 2


class Chain:
    """A DAC and PAI that lead to one of `roots`."""

    def __init__(self, dac: bytes, pai: bytes, roots: Sequence[bytes]) -> None:
        self._roots = roots
        self.dac, self.paa = verify_own(dac, pai, roots) or _verify_any(dac, pai, roots)

    def open(self, elements: bytes, signature: bytes, challenge: bytes, nonce: bytes) -> bytes:
        """The declaration or signing request in an answer that the DAC's key made just now."""
        if not verify(self.dac.public_key, signature, elements + challenge):
            raise AttestationError("The answer is not signed with the DAC's key for this session.")
        try:
            fields = Fields.decode(elements, "the answer")
            payload, echoed = fields.get(_PAYLOAD, bytes), fields.get(_NONCE, bytes)
        except Malformed as error:
            raise AttestationError(f"What the device signed cannot be read: {error}.") from None
        if echoed != nonce:
            raise AttestationError("The answer has another nonce than the question.")
        return payload

    def check_declaration(self, declaration: Declaration, vendor: int, product: int) -> None:
        """`vendor` and `product` are what the device says in Basic Information."""
        for key in self._keys_of(declaration.signer_key_id):
            if not verify_der(key, declaration.signature, declaration.content):
                raise AttestationError("The declaration's signature is wrong.")
        if vendor != declaration.vendor or product not in declaration.products:
            raise AttestationError(
                f"The device says it is {_named(vendor, product)}, "
                "which its declaration does not cover."
            )
        certified = self.dac.vendor, self.dac.product
        own = [(declaration.vendor, each) for each in declaration.products]
        if certified not in ([declaration.origin] if declaration.origin else own):
            raise AttestationError(
                f"The DAC is for {_named(*certified)}, which the declaration does not cover."
            )
        if declaration.roots is not None and self.paa.key_id not in declaration.roots:
            raise AttestationError(f"The declaration does not allow the root {self.paa.subject}.")

    def _keys_of(self, signer: bytes) -> list[bytes]:
        if signer == self.paa.key_id:
            return [self.paa.public_key]
        from .certificates import with_key_id

        return [
            each.public_key for each in with_key_id(signer, self._roots, "declaration's signer")
        ]


def _verify_any(
    dac: bytes, pai: bytes, roots: Sequence[bytes]
) -> tuple["Certificate | OwnCertificate", "Certificate | OwnCertificate"]:
    from .certificates import verify_any

    return verify_any(dac, pai, roots)


def _named(vendor: int | None, product: int | None) -> str:
    return f"vendor {vendor:#06x}, product {product:#06x}"
