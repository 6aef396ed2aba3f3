"""The Operational Credentials cluster: attestation, and joining and leaving fabrics.

The fail-safe's context holds what a commissioner has begun: a `root` certificate, the `key` that
it asked a signing request for, and whether that was `for_update`.
"""

from struct import pack
from typing import TYPE_CHECKING, Any

from hubemu_firmware import tlv

from ...errors import MatterError
from ...im.status import CONSTRAINT_ERROR, INVALID_COMMAND, StatusError
from ...network.port import UDP
from ...root_ids import DAC_CERTIFICATE, OPERATIONAL_CREDENTIALS, TEST_VENDORS
from ...security import Fabric, chain, x509
from ...security.keys import PrivateKey
from ..cluster_server import Caller, ClusterServer
from .access_control import admit_administrator, is_case_subject
from .fabrics import MAX_FABRICS
from .serving import Fields, handle, show

if TYPE_CHECKING:
    from ..node import Node

_OK = 0
_INVALID_PUBLIC_KEY = 1
_INVALID_NODE_ID = 2
_INVALID_NOC = 3
_MISSING_CSR = 4
_TABLE_FULL = 5
_INVALID_ADMIN_SUBJECT = 6
_FABRIC_CONFLICT = 9
_LABEL_CONFLICT = 10
_INVALID_FABRIC_INDEX = 11

_BINDING_VERSION = 1
_STATEMENT_SIZE = 85


def furnish(node: "Node", server: ClusterServer) -> None:
    show(
        server,
        Nocs=lambda: [_certificates(node, fabric) for fabric in node.fabrics],
        Fabrics=lambda: [_description(node, fabric) for fabric in node.fabrics],
        SupportedFabrics=MAX_FABRICS,
        CommissionedFabrics=lambda: len(node.fabrics),
        TrustedRootCertificates=lambda: _roots(node),
    )
    server.provide("CurrentFabricIndex", lambda caller: caller.fabric_index if caller else 0)
    handle(
        node,
        server,
        AttestationRequest=_attest,
        CertificateChainRequest=_show_certificate,
        CsrRequest=_request_signing,
        AddTrustedRootCertificate=_add_root,
        AddNoc=_add,
        UpdateNoc=_update,
        UpdateFabricLabel=_label,
        RemoveFabric=_remove,
        SetVidVerificationStatement=_state_vendor,
        SignVidVerificationRequest=_prove_vendor,
    )


def _certificates(node: "Node", fabric: Fabric) -> Fields:
    entry = {"Noc": fabric.noc, "Icac": fabric.icac, "FabricIndex": fabric.index}
    vvsc = node.fabrics.record(fabric.index)["vvsc"]
    return entry | {"Vvsc": vvsc} if vvsc else entry


def _description(node: "Node", fabric: Fabric) -> Fields:
    record = node.fabrics.record(fabric.index)
    entry = {
        "RootPublicKey": fabric.root_key,
        "VendorId": record["vendor"],
        "FabricId": fabric.fabric_id,
        "NodeId": fabric.node_id,
        "Label": record["label"],
        "FabricIndex": fabric.index,
    }
    return (
        entry | {"VidVerificationStatement": record["statement"]} if record["statement"] else entry
    )


def _roots(node: "Node") -> list[bytes]:
    roots = [fabric.rcac for fabric in node.fabrics]
    if "root" in node.fail_safe.context and not node.fail_safe.has_new_fabric:
        roots.append(node.fail_safe.context["root"])
    return roots


def _attest(node: "Node", fields: Fields, caller: Caller) -> Fields:
    elements = {1: node.declaration(), 2: fields["AttestationNonce"], 3: 0}
    return _signed(node, "AttestationElements", tlv.encode(elements), caller)


def _show_certificate(node: "Node", fields: Fields, caller: Caller) -> Fields:
    is_dac = fields["CertificateType"] == DAC_CERTIFICATE
    return {"Certificate": node.credentials.dac if is_dac else node.credentials.pai}


def _request_signing(node: "Node", fields: Fields, caller: Caller) -> Fields:
    context, for_update = _before_new_certificate(node, caller), fields.get("IsForUpdateNoc", False)
    if for_update and caller.session.is_pase:
        raise StatusError(INVALID_COMMAND)
    key = PrivateKey.generate(node.stack.random)
    context.update(key=key.secret, for_update=for_update)
    elements = {1: x509.make_csr(key), 2: fields["CsrNonce"]}
    return _signed(node, "NocsrElements", tlv.encode(elements), caller)


def _signed(node: "Node", name: str, elements: bytes, caller: Caller) -> Fields:
    signature = PrivateKey(node.credentials.key).sign(elements + caller.session.challenge)
    return {name: elements, "AttestationSignature": signature}


def _add_root(node: "Node", fields: Fields, caller: Caller) -> None:
    context, root = _before_new_certificate(node, caller), fields["RootCaCertificate"]
    if context.get("root", root) != root:
        raise StatusError(CONSTRAINT_ERROR)
    try:
        chain.verify_root(root)
    except MatterError:
        raise StatusError(INVALID_COMMAND) from None
    context["root"] = root
    node.changed(OPERATIONAL_CREDENTIALS, "TrustedRootCertificates")


def _add(node: "Node", fields: Fields, caller: Caller) -> Fields:
    context = _before_new_certificate(node, caller)
    if context.get("for_update"):
        raise StatusError(CONSTRAINT_ERROR)
    if not _is_vendor(fields["AdminVendorId"]):
        raise StatusError(INVALID_COMMAND)
    if len(node.fabrics) >= MAX_FABRICS:
        return _answer(_TABLE_FULL)
    if "key" not in context:
        return _answer(_MISSING_CSR)
    if "root" not in context:
        return _answer(_INVALID_NOC)
    index = node.fabrics.next_index()
    fabric = _offered(fields, index, context["root"], context["key"], fields["IpkValue"])
    if fault := _fault(fabric):
        return _answer(fault)
    if any(each.compressed_id == fabric.compressed_id for each in node.fabrics):
        return _answer(_FABRIC_CONFLICT)
    if not is_case_subject(fields["CaseAdminSubject"]):
        return _answer(_INVALID_ADMIN_SUBJECT)
    node.fail_safe.note_added(index)
    node.fabrics.add(fabric, fields["AdminVendorId"], caller.session.address.startswith(UDP))
    if caller.session.is_pase:
        caller.session.fabric_index = index
    admit_administrator(node, index, fields["CaseAdminSubject"], caller)
    return _answer(_OK, index)


def _update(node: "Node", fields: Fields, caller: Caller) -> Fields:
    context = _before_new_certificate(node, caller)
    if "key" not in context:
        return _answer(_MISSING_CSR)
    if "root" in context or not context["for_update"]:
        raise StatusError(CONSTRAINT_ERROR)
    record = node.fabrics.record(caller.fabric_index)
    old = Fabric.from_plain(record["fabric"])
    fabric = _offered(fields, old.index, old.rcac, context["key"], old.epoch_key)
    if fault := _fault(fabric):
        return _answer(fault)
    if fabric.fabric_id != old.fabric_id or (fabric.icac and record["vvsc"]):
        return _answer(_INVALID_NOC)
    node.fail_safe.note_replaced(old.index)
    node.fabrics.replace({"fabric": fabric.to_plain()})
    return _answer(_OK, old.index)


def _before_new_certificate(node: "Node", caller: Caller) -> Fields:
    """One fail-safe covers one AddNOC or UpdateNOC."""
    context = node.fail_safe.require(caller)
    if node.fail_safe.has_new_certificate:
        raise StatusError(CONSTRAINT_ERROR)
    return context


def _offered(fields: Fields, index: int, root: bytes, key: bytes, epoch_key: bytes) -> Fabric:
    icac, noc = fields.get("IcacValue"), fields["NocValue"]
    return Fabric(index, root, icac, noc, PrivateKey(key), epoch_key)


def _fault(fabric: Fabric) -> int:
    try:
        member = chain.verify_chain(fabric.noc, fabric.icac, fabric.rcac)
    except chain.BadNodeId:
        return _INVALID_NODE_ID
    except MatterError:
        return _INVALID_NOC
    return _OK if member.public_key == fabric.key.public else _INVALID_PUBLIC_KEY


def _label(node: "Node", fields: Fields, caller: Caller) -> Fields:
    index, label = caller.fabric_index, fields["Label"]
    others = (node.fabrics.record(each.index) for each in node.fabrics if each.index != index)
    if label and any(record["label"] == label for record in others):
        return _answer(_LABEL_CONFLICT)
    node.fabrics.record(index)["label"] = label
    node.changed(OPERATIONAL_CREDENTIALS, "Fabrics")
    return _answer(_OK, index)


def _remove(node: "Node", fields: Fields, caller: Caller) -> Fields:
    index = fields["FabricIndex"]
    if node.fabrics.get(index) is None:
        return _answer(_INVALID_FABRIC_INDEX)
    node.fabrics.remove(index)
    return _answer(_OK, index)


def _state_vendor(node: "Node", fields: Fields, caller: Caller) -> None:
    record = node.fabrics.record(caller.fabric_index)
    vendor: Any = fields.get("VendorId", record["vendor"])
    statement: Any = fields.get("VidVerificationStatement", record["statement"])
    vvsc = fields.get("Vvsc", record["vvsc"])
    if not _is_vendor(vendor) or len(statement) not in (0, _STATEMENT_SIZE):
        raise StatusError(CONSTRAINT_ERROR)
    if vvsc and record["fabric"]["icac"]:
        raise StatusError(INVALID_COMMAND)
    record.update(vendor=vendor, statement=statement, vvsc=vvsc)
    node.changed(OPERATIONAL_CREDENTIALS, "Fabrics", "Nocs")


def _prove_vendor(node: "Node", fields: Fields, caller: Caller) -> Fields:
    if (fabric := node.fabrics.get(fields["FabricIndex"])) is None:
        raise StatusError(CONSTRAINT_ERROR)
    record = node.fabrics.record(fabric.index)
    challenges = fields["ClientChallenge"], caller.session.challenge
    question = pack(">B32s16sB", _BINDING_VERSION, *challenges, fabric.index)
    binding = pack(">B65sQH", _BINDING_VERSION, fabric.root_key, fabric.fabric_id, record["vendor"])
    return {
        "FabricIndex": fabric.index,
        "FabricBindingVersion": _BINDING_VERSION,
        "Signature": fabric.key.sign(question + binding + record["statement"]),
    }


def _is_vendor(vendor: int) -> bool:
    return 0 < vendor <= TEST_VENDORS[-1]


def _answer(status: int, index: int | None = None) -> Fields:
    return {"StatusCode": status, "FabricIndex": index} if index else {"StatusCode": status}
