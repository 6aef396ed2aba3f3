"""PASE: a session from a passcode, for commissioning."""

from collections.abc import Callable
from hmac import compare_digest
from typing import Any, Protocol

from ..errors import MatterError
from ..transport import Exchange, Message, Session, Stack, status_report
from ..transport.message import SECURE_CHANNEL
from ..transport.timing import DEFAULT_TIMING, Timing
from .fields import Fields, Malformed
from .handshake import RANDOM_SIZE, Handshake, Refused
from .keys import PUBLIC_KEY_SIZE, sha256
from .spake2p import Prover, Verifier, make_verifier

__all__ = ["Window", "WrongPasscode", "initiate", "make_verifier", "serve"]

MIN_ITERATIONS, MAX_ITERATIONS = 1_000, 100_000
MIN_SALT, MAX_SALT = 16, 32

PARAMETERS_REQUEST, PARAMETERS_RESPONSE, PAKE1, PAKE2, PAKE3 = range(0x20, 0x25)

_CONTEXT = b"CHIP PAKE V1 Commissioning"
_ONLY_PASSCODE_ID = 0


class WrongPasscode(MatterError):
    pass


class Window(Protocol):
    """A device's readiness to be commissioned."""

    @property
    def verifier(self) -> bytes: ...
    @property
    def salt(self) -> bytes: ...
    @property
    def iterations(self) -> int: ...

    def succeeded(self, session: Session) -> None: ...

    def failed(self) -> None:
        """An attempt had a wrong passcode, was malformed or was abandoned."""


async def initiate(
    stack: Stack, address: str, passcode: int, timing: Timing = DEFAULT_TIMING
) -> Session:
    with Handshake(stack, stack.open_unsecured(address, timing=timing)) as handshake:
        random = stack.random.randbytes(RANDOM_SIZE)
        request = {1: random, 3: _ONLY_PASSCODE_ID, 4: False}
        handshake.send_first(PARAMETERS_REQUEST, request, session_id_tag=2)
        try:
            response = await handshake.expect(PARAMETERS_RESPONSE)
        except Refused as refusal:
            if type(refusal) is Refused:
                raise Refused("the device is not open for commissioning") from None
            raise
        if response.get(1, bytes) != random:
            raise Malformed("the device answered another request")
        response.octets(2, RANDOM_SIZE)
        handshake.note_peer(response, session_id_tag=3)
        context = sha256(_CONTEXT + handshake.transcript)

        stretching = response.inner(4)
        iterations = stretching.number(1, MIN_ITERATIONS, MAX_ITERATIONS)
        prover = Prover(
            passcode, stretching.octets(2, MIN_SALT, MAX_SALT), iterations, stack.random
        )
        handshake.send(PAKE1, {1: prover.share})
        pake2 = await handshake.expect(PAKE2)
        agreement = prover.agree(context, pake2.octets(1, PUBLIC_KEY_SIZE))
        if not compare_digest(pake2.get(2, bytes), agreement.verifier_confirmation):
            raise WrongPasscode("the passcode is wrong")
        handshake.send(PAKE3, {1: agreement.prover_confirmation})
        await handshake.expect_success()
        return handshake.establish(agreement.secret)


def serve(stack: Stack, window: Callable[[str], Window | None]) -> None:
    """Answer one handshake at a time. `window` gives what is open to a peer's address, if any."""
    busy = False

    async def respond(exchange: Exchange, message: Message) -> None:
        nonlocal busy
        address = exchange.session.address
        with Handshake(stack, exchange) as handshake:
            opened = window(address)
            if opened is None or busy:
                handshake.report(status_report.BUSY if busy else status_report.INVALID_PARAMETER)
                return
            busy = True
            try:
                verifier = opened.verifier
                secret = await _check_passcode(stack, handshake, handshake.read(message), opened)
            except MatterError:
                opened.failed()
                raise
            finally:
                busy = False
            still_open = window(address)
            if still_open is None or still_open.verifier != verifier:
                raise MatterError("the window closed during the handshake")
            still_open.succeeded(handshake.establish(secret))

    stack.listen(SECURE_CHANNEL, PARAMETERS_REQUEST, respond, secured=False)


async def _check_passcode(
    stack: Stack, handshake: Handshake, request: Fields, window: Window
) -> bytes:
    """The responder's steps. Returns the shared secret."""
    request.number(3, _ONLY_PASSCODE_ID, _ONLY_PASSCODE_ID)
    handshake.note_peer(request, session_id_tag=2)
    response: dict[int, Any] = {
        1: request.octets(1, RANDOM_SIZE),
        2: stack.random.randbytes(RANDOM_SIZE),
    }
    if not request.get(4, bool):
        response[4] = {1: window.iterations, 2: window.salt}
    verifier = Verifier(window.verifier, stack.random)
    handshake.send_first(PARAMETERS_RESPONSE, response, session_id_tag=3)
    context = sha256(_CONTEXT + handshake.transcript)

    pake1 = await handshake.expect(PAKE1)
    agreement = verifier.agree(context, pake1.octets(1, PUBLIC_KEY_SIZE))
    handshake.send(PAKE2, {1: verifier.share, 2: agreement.verifier_confirmation})
    pake3 = await handshake.expect(PAKE3)
    if not compare_digest(pake3.get(1, bytes), agreement.prover_confirmation):
        raise WrongPasscode("the passcode is wrong")
    return agreement.secret
