"""CASE: a session between two members of a fabric, from their certificates.

Sessions are never resumed: a request for that gets the full handshake, as the standard allows.
"""

from collections.abc import Callable, Iterable
from hmac import compare_digest
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESCCM

from hubemu_firmware import tlv

from ..errors import MatterError
from ..transport import Exchange, Message, Session, Stack, status_report
from ..transport.message import SECURE_CHANNEL
from ..transport.timing import DEFAULT_TIMING, Timing
from .certificates import CertificateError
from .chain import Member, verify_chain
from .fabric import Fabric
from .fields import Fields, Malformed
from .handshake import RANDOM_SIZE, Handshake
from .keys import PUBLIC_KEY_SIZE, PrivateKey, derive, sha256, verify

SIGMA1, SIGMA2, SIGMA3 = range(0x30, 0x33)

_NOC, _ICAC, _SIGNATURE, _RESUMPTION_ID = range(1, 5)
_RESUMPTION_ID_SIZE = 16


async def initiate(
    stack: Stack,
    address: str,
    fabric: Fabric,
    peer_node: int,
    background: bool = False,
    timing: Timing = DEFAULT_TIMING,
) -> Session:
    with Handshake(stack, stack.open_unsecured(address, background, timing)) as handshake:
        random, key = stack.random.randbytes(RANDOM_SIZE), PrivateKey.generate(stack.random)
        sigma1 = {1: random, 3: fabric.destination_id(random, peer_node), 4: key.public}
        handshake.send_first(SIGMA1, sigma1, session_id_tag=2)
        after_sigma1 = handshake.transcript

        sigma2 = await handshake.expect(SIGMA2)
        handshake.note_peer(sigma2, session_id_tag=2)
        peer_key = sigma2.octets(3, PUBLIC_KEY_SIZE)
        proofs = _Proofs(fabric, key, peer_key)
        salt = sigma2.octets(1, RANDOM_SIZE) + peer_key + sha256(after_sigma1)
        peer = proofs.check(b"Sigma2", salt, sigma2.get(4, bytes))
        if peer.node_id != peer_node:
            raise CertificateError("another node of the fabric answered")

        handshake.send(SIGMA3, {1: proofs.make(b"Sigma3", sha256(handshake.transcript), {})})
        await handshake.expect_success()
        return proofs.establish(handshake, peer)


def serve(stack: Stack, fabrics: Callable[[], Iterable[Fabric]]) -> None:
    async def respond(exchange: Exchange, message: Message) -> None:
        with Handshake(stack, exchange) as handshake:
            sigma1 = handshake.read(message)
            handshake.note_peer(sigma1, session_id_tag=2)
            if (6 in sigma1) != (7 in sigma1):
                raise Malformed("a request to resume a session is incomplete")
            fabric = _addressed(fabrics(), sigma1.octets(1, RANDOM_SIZE), sigma1.get(3, bytes))
            if fabric is None:
                handshake.report(status_report.NO_SHARED_ROOT)
                return

            random, key = stack.random.randbytes(RANDOM_SIZE), PrivateKey.generate(stack.random)
            proofs = _Proofs(fabric, key, sigma1.octets(4, PUBLIC_KEY_SIZE))
            resumption = {_RESUMPTION_ID: stack.random.randbytes(_RESUMPTION_ID_SIZE)}
            salt = random + key.public + sha256(handshake.transcript)
            sigma2 = {1: random, 3: key.public, 4: proofs.make(b"Sigma2", salt, resumption)}
            handshake.send_first(SIGMA2, sigma2, session_id_tag=2)
            salt = sha256(handshake.transcript)

            sigma3 = await handshake.expect(SIGMA3)
            peer = proofs.check(b"Sigma3", salt, sigma3.get(1, bytes))
            # Its index may by now be another fabric's, whose rights the session would get.
            if not any(each.to_plain() == fabric.to_plain() for each in fabrics()):
                raise MatterError("the fabric changed during the handshake")
            proofs.establish(handshake, peer)

    stack.listen(SECURE_CHANNEL, SIGMA1, respond, secured=False)


def _addressed(fabrics: Iterable[Fabric], random: bytes, destination: bytes) -> Fabric | None:
    for fabric in fabrics:
        if compare_digest(fabric.destination_id(random, fabric.node_id), destination):
            return fabric
    return None


class _Proofs:
    """Each side proves who it is by signing both ephemeral keys, and sends that encrypted."""

    def __init__(self, fabric: Fabric, key: PrivateKey, peer_key: bytes) -> None:
        self._fabric = fabric
        self._key = key.public
        self._peer_key = peer_key
        self._secret = key.agree(peer_key)

    def make(self, step: bytes, salt: bytes, more: dict[int, Any]) -> bytes:
        fabric = self._fabric
        chain = _chain(fabric.noc, fabric.icac)
        signature = fabric.key.sign(tlv.encode({**chain, 3: self._key, 4: self._peer_key}))
        proof = tlv.encode({**chain, _SIGNATURE: signature, **more})
        return self._cipher(step, salt).encrypt(_nonce(step), proof, None)

    def check(self, step: bytes, salt: bytes, encrypted: bytes) -> Member:
        try:
            clear = self._cipher(step, salt).decrypt(_nonce(step), encrypted, None)
        except InvalidTag:
            raise Malformed("the peer's proof of identity cannot be decrypted") from None
        proof = Fields.decode(clear, "the peer's proof of identity")
        noc, icac = proof.get(_NOC, bytes), proof.get(_ICAC, bytes) if _ICAC in proof else None
        peer = verify_chain(noc, icac, self._fabric.rcac)
        if peer.fabric_id != self._fabric.fabric_id:
            raise CertificateError("the peer's certificate is for another fabric")
        signed = tlv.encode({**_chain(noc, icac), 3: self._peer_key, 4: self._key})
        if not verify(peer.public_key, proof.get(_SIGNATURE, bytes), signed):
            raise CertificateError("the peer does not hold its certificate's key")
        return peer

    def establish(self, handshake: Handshake, peer: Member) -> Session:
        fabric = self._fabric
        salt = fabric.ipk + sha256(handshake.transcript)
        identities = fabric.index, fabric.node_id, peer.node_id, peer.cats
        return handshake.establish(self._secret, salt, *identities)

    def _cipher(self, step: bytes, salt: bytes) -> AESCCM:
        return AESCCM(derive(self._secret, self._fabric.ipk + salt, step, 16))


def _chain(noc: bytes, icac: bytes | None) -> dict[int, bytes]:
    return {_NOC: noc, _ICAC: icac} if icac else {_NOC: noc}


def _nonce(step: bytes) -> bytes:
    return b"NCASE_" + step + b"N"
