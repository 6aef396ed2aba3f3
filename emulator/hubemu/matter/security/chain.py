"""Whether operational certificates can be trusted. Dates are not checked: there is no calendar."""

from typing import NamedTuple

from ..transport.session_table import MAX_OPERATIONAL_NODE
from . import x509
from .certificates import (
    CAT,
    FABRIC_ID,
    ICAC_ID,
    NODE_ID,
    RCAC_ID,
    Certificate,
    CertificateError,
)
from .keys import verify

MAX_CATS = 3


class BadNodeId(CertificateError):
    pass


class Member(NamedTuple):
    """Whom a node's certificate vouches for."""

    public_key: bytes
    fabric_id: int
    node_id: int
    cats: tuple[int, ...]


def verify_root(rcac: bytes) -> bytes:
    """Check a root before it is trusted, and return its public key."""
    root = Certificate(rcac)
    _check_authority(root, RCAC_ID, "root")
    _check_issued(root, root, "root")
    return root.public_key


def verify_chain(noc: bytes, icac: bytes | None, rcac: bytes) -> Member:
    """Check a node's certificate up to a root that is already trusted."""
    authorities = [Certificate(rcac)]
    if icac:
        intermediate = Certificate(icac)
        _check_authority(intermediate, ICAC_ID, "intermediate")
        _check_issued(intermediate, authorities[0], "intermediate")
        if authorities[0].path_length == 0:
            raise CertificateError("the root certificate allows no intermediate")
        authorities.append(intermediate)
    node = Certificate(noc)
    _check_issued(node, authorities[-1], "node")
    member = _check_node(node)
    if any(each.values(FABRIC_ID) not in ([], [member.fabric_id]) for each in authorities):
        raise CertificateError("the certificates name different fabrics")
    return member


def _check_issued(certificate: Certificate, issuer: Certificate, role: str) -> None:
    if certificate.issuer != issuer.subject or certificate.issuer_key_id != issuer.key_id:
        raise CertificateError(f"the {role} certificate names another issuer")
    if not verify(issuer.public_key, certificate.signature, certificate.signed_part()):
        raise CertificateError(f"the {role} certificate has a wrong signature")


def _check_authority(certificate: Certificate, id_attribute: int, role: str) -> None:
    if _identities(certificate) != [id_attribute] or certificate.values(CAT):
        raise CertificateError(f"the {role} certificate has the wrong sort of subject")
    fabric_ids = certificate.values(FABRIC_ID)
    if len(fabric_ids) > 1 or 0 in fabric_ids:
        raise CertificateError(f"the {role} certificate has an invalid fabric ID")
    usages = certificate.usages & ~x509.DIGITAL_SIGNATURE
    signs = usages == x509.SIGNS_CERTIFICATES | x509.SIGNS_REVOCATIONS
    if not certificate.is_ca or not signs or certificate.purposes:
        raise CertificateError(f"the {role} certificate has the wrong key usage")


def _check_node(node: Certificate) -> Member:
    if _identities(node) != [NODE_ID]:
        raise CertificateError("the node certificate has the wrong sort of subject")
    [node_id], fabric_ids, cats = node.values(NODE_ID), node.values(FABRIC_ID), node.values(CAT)
    if not 1 <= node_id <= MAX_OPERATIONAL_NODE:
        raise BadNodeId("the node certificate has no operational node ID")
    if len(fabric_ids) != 1 or 0 in fabric_ids:
        raise CertificateError("the node certificate has an invalid fabric ID")
    # A tag is an identifier, which may not repeat, and a version from 1.
    identifiers = {cat >> 16 for cat in cats if cat & 0xFFFF}
    if not len(identifiers) == len(cats) <= MAX_CATS:
        raise CertificateError("the node certificate has invalid authenticated tags")
    # Like other stacks, we tolerate usages and purposes beyond those that the standard names.
    if (
        node.is_ca
        or node.path_length is not None
        or node.usages & (x509.DIGITAL_SIGNATURE | x509.SIGNS_CERTIFICATES)
        != x509.DIGITAL_SIGNATURE
        or not {x509.SERVER_AUTH, x509.CLIENT_AUTH} <= set(node.purposes)
    ):
        raise CertificateError("the node certificate has the wrong key usage")
    return Member(node.public_key, fabric_ids[0], node_id, tuple(cats))


def _identities(certificate: Certificate) -> list[int]:
    """The attributes that say what sort of certificate it is."""
    return [
        tag
        for tag, value in certificate.subject
        if isinstance(value, int) and tag not in (FABRIC_ID, CAT)
    ]
