"""Puts a node on the hub's fabric, opens it to other controllers, and takes it off again."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from random import Random
from typing import TYPE_CHECKING

from ...clock import SECOND
from .. import root_ids as ids
from ..errors import MatterError
from ..im.client import Client
from ..im.status import StatusError
from ..root_ids import ADMINISTRATOR_COMMISSIONING, GENERAL_COMMISSIONING, OPERATIONAL_CREDENTIALS
from ..security import case, pase, x509
from ..security.handshake import Busy, NoSharedRoot
from ..setup_code import SetupCode, random_code
from ..transport import NoAnswer, Session, Stack
from ..transport.timing import DEFAULT_TIMING, Timing
from .authority import Authority
from .remote_root import Declined, RemoteRoot
from .tickets import ADMITTING, ATTESTING

if TYPE_CHECKING:
    from ..attestation.verification import Chain

PASE = "PASE"
COMPLETE = "CommissioningComplete"

_FAIL_SAFE_SECONDS = 60
_NONCE_SIZE = 32
_FABRIC_LABEL = "hubemu"
_TRIES_WHILE_BUSY = 3
_LONGEST_WAIT = 10 * SECOND
_IN_WORDS = {
    "BusyWithOtherAdmin": "another controller is commissioning it",
    "FabricConflict": "it is on this hub's fabric already",
    "TableFull": "it has no room for another fabric",
}

LookUp = Callable[[], Awaitable[str | None]]


class CommissioningError(MatterError):
    """After the `step` PASE, another device with the same discriminator may be the right one.

    If it is `uncertain`, the node may have joined the fabric all the same.
    """

    def __init__(self, step: str, cause: MatterError, uncertain: bool = False) -> None:
        text = str(cause).rstrip(".")
        if isinstance(cause, Declined) and cause.reason in _IN_WORDS:
            text += f": {_IN_WORDS[cause.reason]}"
        super().__init__(f"Commissioning failed at {step}. {text[:1].upper()}{text[1:]}.")
        self.step = step
        self.cause = cause
        self.uncertain = uncertain


async def commission(
    stack: Stack,
    client: Client,
    authority: Authority,
    address: str,
    passcode: int,
    node_id: int,
    roots: Sequence[bytes],
    look_up: LookUp | None = None,
    before_complete: Callable[[Session], None] | None = None,
    timing: Timing = DEFAULT_TIMING,
    on_stage: Callable[[str], None] = lambda stage: None,
) -> Session:
    """Returns a CASE session. After a failure the node is told to undo everything.

    `look_up` gives the node's operational address, and is asked only if CASE fails at `address`.
    `before_complete` is where to store the node, so that a power cut cannot leave it on a fabric
    that does not know it. It may raise a `MatterError` to call everything off, as may `on_stage`.
    """
    try:
        session = await patiently(stack, lambda: pase.initiate(stack, address, passcode, timing))
    except MatterError as error:
        raise CommissioningError(PASE, error) from None
    steps = _Steps(stack, client, authority, session)
    try:
        await steps.arm(_FAIL_SAFE_SECONDS)
        on_stage(ATTESTING)
        chain = await steps.attest(roots)
        on_stage(ADMITTING)
        await steps.admit(chain, node_id)
        await steps.arm(_FAIL_SAFE_SECONDS)
        return await steps.complete(await steps.connect(node_id, look_up), before_complete)
    except MatterError as error:
        step = steps.current
        is_undone = await steps.disarm()
        uncertain = step == COMPLETE and isinstance(error, NoAnswer) and not is_undone
        raise CommissioningError(step, error, uncertain) from None
    finally:
        for each in steps.temporary:
            stack.close_session(each)


class _Steps:
    """`current` is the step under way, and `temporary` are the sessions to close at the end."""

    def __init__(
        self, stack: Stack, client: Client, authority: Authority, session: Session
    ) -> None:
        self.current = PASE
        self.temporary = [session]
        self._stack = stack
        self._client = client
        self._authority = authority
        self._root = RemoteRoot(client, session)

    async def arm(self, seconds: int) -> None:
        self.current = "ArmFailSafe"
        await self._root.invoke(
            GENERAL_COMMISSIONING, "ArmFailSafe", ExpiryLengthSeconds=seconds, Breadcrumb=0
        )

    async def disarm(self) -> bool:
        """If the node does not hear this, its fail-safe runs out by itself."""
        try:
            await self.arm(0)
        except MatterError:
            return False
        return True

    async def attest(self, roots: Sequence[bytes]) -> "Chain":
        from ..attestation.declaration import Declaration
        from ..attestation.verification import Chain

        self.current = "attestation"
        vendor, product = await self._root.read(ids.BASIC_INFORMATION, "VendorId", "ProductId")
        dac = await self._certificate(ids.DAC_CERTIFICATE)
        chain = Chain(dac, await self._certificate(ids.PAI_CERTIFICATE), roots)
        cms = await self._ask(
            chain, "AttestationRequest", "AttestationNonce", "AttestationElements"
        )
        chain.check_declaration(Declaration(cms), vendor, product)
        return chain

    async def admit(self, chain: "Chain", node_id: int) -> None:
        fabric, invoke = self._authority.fabric, self._root.invoke
        self.current = "CSRRequest"
        key = x509.check_csr(await self._ask(chain, "CsrRequest", "CsrNonce", "NocsrElements"))
        self.current = "AddTrustedRootCertificate"
        await invoke(OPERATIONAL_CREDENTIALS, self.current, RootCaCertificate=fabric.rcac)
        self.current = "AddNOC"
        await invoke(
            OPERATIONAL_CREDENTIALS,
            "AddNoc",
            NocValue=self._authority.issue(key, node_id),
            IpkValue=fabric.epoch_key,
            CaseAdminSubject=fabric.node_id,
            AdminVendorId=ids.TEST_VENDORS[0],
        )

    async def connect(self, node_id: int, look_up: LookUp | None) -> RemoteRoot:
        self.current = "CASE"
        stack, fabric, known = self._stack, self._authority.fabric, self._root.session

        def meet(address: str) -> Awaitable[Session]:
            return patiently(
                stack, lambda: case.initiate(stack, address, fabric, node_id, timing=known.timing)
            )

        try:
            session = await meet(known.address)
        except (NoAnswer, NoSharedRoot):
            if look_up is None or (address := await look_up()) is None:
                raise
            session = await meet(address)
        self.temporary.append(session)
        return RemoteRoot(self._client, session)

    async def complete(self, root: RemoteRoot, store: Callable[[Session], None] | None) -> Session:
        self.current = "UpdateFabricLabel"
        # It is only for other controllers to show, and another hub may have taken it.
        with suppress(Declined, StatusError):
            await root.invoke(OPERATIONAL_CREDENTIALS, self.current, Label=_FABRIC_LABEL)
        self.current = "storing the node"
        if store:
            store(root.session)
        self.current = COMPLETE
        try:
            await root.invoke(GENERAL_COMMISSIONING, COMPLETE)
        except NoAnswer:
            await _complete_again(root)
        self.temporary.remove(root.session)
        return root.session

    async def _certificate(self, sort: int) -> bytes:
        response = await self._root.invoke(
            OPERATIONAL_CREDENTIALS, "CertificateChainRequest", CertificateType=sort
        )
        return bytes(response["Certificate"])

    async def _ask(self, chain: "Chain", command: str, question: str, answer: str) -> bytes:
        """For something that the node signs, together with a nonce."""
        nonce = self._stack.random.randbytes(_NONCE_SIZE)
        response = await self._root.invoke(OPERATIONAL_CREDENTIALS, command, **{question: nonce})
        signature, challenge = response["AttestationSignature"], self._root.session.challenge
        return chain.open(response[answer], signature, challenge, nonce)


async def _complete_again(root: RemoteRoot) -> None:
    """A node that still answers on the fabric, and has no fail-safe, heard the first time."""
    try:
        await root.invoke(GENERAL_COMMISSIONING, COMPLETE)
    except Declined as refusal:
        if refusal.reason != "NoFailSafe":
            raise


async def patiently(
    stack: Stack, handshake: Callable[[], Awaitable[Session]], background: bool = False
) -> Session:
    """Try a handshake again while the node says that it is busy with another."""
    for _ in range(_TRIES_WHILE_BUSY - 1):
        try:
            return await handshake()
        except Busy as busy:
            await stack.tasks.sleep(min(busy.wait, _LONGEST_WAIT), background)
    return await handshake()


async def open_window(client: Client, session: Session, random: Random, seconds: int) -> SetupCode:
    """Let another controller commission the node. A window that the hub opened is replaced."""
    if not ids.MIN_WINDOW_SECONDS <= seconds <= ids.MAX_WINDOW_SECONDS:
        raise MatterError(
            f"A window lasts from {ids.MIN_WINDOW_SECONDS} to {ids.MAX_WINDOW_SECONDS} seconds."
        )
    root = RemoteRoot(client, session)
    code = random_code(random, *await root.read(ids.BASIC_INFORMATION, "VendorId", "ProductId"))
    [opener] = await root.read(ADMINISTRATOR_COMMISSIONING, "AdminFabricIndex")
    if opener is not None and opener == await _own_index(root):
        with suppress(StatusError):
            await root.invoke(ADMINISTRATOR_COMMISSIONING, "RevokeCommissioning")
    salt = random.randbytes(pase.MAX_SALT)
    try:
        await root.invoke(
            ADMINISTRATOR_COMMISSIONING,
            "OpenCommissioningWindow",
            CommissioningTimeout=seconds,
            PakePasscodeVerifier=pase.make_verifier(code.passcode, salt, pase.MIN_ITERATIONS),
            Discriminator=code.discriminator,
            Iterations=pase.MIN_ITERATIONS,
            Salt=salt,
        )
    except StatusError as error:
        if error.cluster_status == ids.WINDOW_BUSY:
            raise MatterError(
                "Another controller has opened the device, or is commissioning it."
            ) from None
        raise
    return code


async def leave(stack: Stack, client: Client, authority: Authority, session: Session) -> None:
    """Remove the hub's fabric from the node. Raises if that may not have happened."""
    root = RemoteRoot(client, session)
    index = await _own_index(root)
    try:
        await root.invoke(OPERATIONAL_CREDENTIALS, "RemoveFabric", FabricIndex=index)
    except NoAnswer:
        if not await _has_left(stack, authority, session):
            raise
    stack.drop(session)


async def _has_left(stack: Stack, authority: Authority, session: Session) -> bool:
    """For a node that ended the session, as it must, before its answer got through."""
    address, fabric, node_id = session.address, authority.fabric, session.peer_node
    try:
        probe = await case.initiate(stack, address, fabric, node_id, timing=session.timing)
    except NoSharedRoot:
        return True
    except NoAnswer:
        # Many restart once they have no fabric left. If it said goodbye first, it had heard us.
        return session.dropped
    stack.close_session(probe)
    return False


async def _own_index(root: RemoteRoot) -> int:
    [index] = await root.read(OPERATIONAL_CREDENTIALS, "CurrentFabricIndex")
    return int(index)
