"""Whether a device is what it claims to be, and comes from a maker whom the hub trusts.

No list of revoked certificates is consulted. The declaration's signature is checked if its signer
is among the trusted certificates: the hub ships none, and real signers are not PAAs.
"""

from collections.abc import Iterator, Sequence

from ..security.fields import Fields, Malformed
from ..security.keys import verify, verify_der
from .certificates import DAC, PAA, PAI, Certificate
from .declaration import Declaration
from .errors import AttestationError

_PAYLOAD, _NONCE = 1, 2


class Chain:
    """A DAC and PAI that lead to one of `roots`."""

    def __init__(self, dac: bytes, pai: bytes, roots: Sequence[bytes]) -> None:
        self.pai, self.dac = Certificate(pai, PAI), Certificate(dac, DAC)
        self.pai.check_profile()
        self.dac.check_profile()
        self.dac.check_issued_by(self.pai)
        self.pai.check_valid_when_issuing(self.dac)
        self._roots = roots
        self.paa = self._find_root()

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
        for signer in self._trusted(declaration.signer_key_id, "declaration's signer"):
            if not verify_der(signer.public_key, declaration.signature, declaration.content):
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

    def _find_root(self) -> Certificate:
        """A root that was issued again has the same key ID, so any of several may fit."""
        refusal = AttestationError(
            f"The device's root is not trusted: {self.pai.issuer}, "
            f"key ID {self.pai.issuer_key_id.hex().upper()}."
        )
        for paa in self._trusted(self.pai.issuer_key_id, PAA):
            try:
                paa.check_profile()
                self.pai.check_issued_by(paa)
                paa.check_valid_when_issuing(self.dac)
            except AttestationError as error:
                refusal = error
            else:
                return paa
        raise refusal

    def _trusted(self, key_id: bytes, role: str) -> Iterator[Certificate]:
        # Searching the bytes first spares parsing the hundreds of roots that real makers have.
        candidates = (Certificate(root, role) for root in self._roots if key_id in root)
        return (each for each in candidates if each.key_id == key_id)


def _named(vendor: int | None, product: int | None) -> str:
    return f"vendor {vendor:#06x}, product {product:#06x}"
