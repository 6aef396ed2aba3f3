"""Tokens, each of which holds its membership, signed with one run's secret."""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable, Mapping
from typing import Any
from uuid import UUID

import msgspec

from hubemu.errors import HubError
from hubemu.spelling import choose, shown
from hubemu.state_folder import CloudAccess

from .errors import Refusal

SCOPES = ("integrations:read", "integrations:write", "devices:read", "things:read")


class Membership(msgspec.Struct, frozen=True, omit_defaults=True):
    """A `tenant` or `property` of None is the hub's own."""

    tenant: UUID | None = None
    property: UUID | None = None
    narrowed: bool = False
    scopes: tuple[str, ...] = SCOPES

    def check(self, scope: str, tenant: UUID, property_id: UUID) -> None:
        """For a request to this home."""
        if self.tenant not in (None, tenant) or self.property not in (None, property_id):
            raise not_a_member()
        if self.narrowed:
            raise Refusal("forbidden", "This membership is narrowed to a part of the home.")
        if scope not in self.scopes:
            raise Refusal("forbidden", f"This token lacks the scope {scope}.")


def not_a_member() -> Refusal:
    return Refusal("forbidden", "This token has no membership of that tenant and property.")


def mint(
    secret: bytes,
    tenant: UUID | str | None = None,
    property: UUID | str | None = None,
    narrowed: bool = False,
    scopes: Iterable[str] | None = None,
) -> str:
    names = [scopes] if isinstance(scopes, str) else SCOPES if scopes is None else scopes
    granted = tuple(dict.fromkeys(choose("scope", name, SCOPES) for name in names))
    membership = Membership(_uuid(tenant), _uuid(property), bool(narrowed), granted)
    claims = urlsafe_b64encode(msgspec.json.encode(membership)).rstrip(b"=")
    return (claims + b"." + _signature(secret, claims)).decode()


def membership_of(secret: bytes, authorization: str) -> Membership:
    scheme, _, token = authorization.partition(" ")
    claims, _, signature = token.encode().partition(b".")
    if scheme.lower() != "bearer" or not hmac.compare_digest(signature, _signature(secret, claims)):
        raise Refusal("unauthorized", "This needs a bearer token from this run of the stand-in.")
    return msgspec.json.decode(urlsafe_b64decode(claims + b"=="), type=Membership)


def url_of(port: int) -> str:
    return f"http://127.0.0.1:{port}"


def variables_of(access: CloudAccess, home: Mapping[str, Any]) -> dict[str, str]:
    """All that a client needs. `home` is the result of `cloud/home`."""
    return {
        "HUBEMU_CLOUD_URL": url_of(access.port),
        "HUBEMU_CLOUD_TOKEN": mint(access.secret),
        "HUBEMU_TENANT_ID": home["tenantId"],
        "HUBEMU_PROPERTY_ID": home["propertyId"],
        "HUBEMU_HUB_ID": home["hubId"],
    }


def _signature(secret: bytes, claims: bytes) -> bytes:
    return hmac.digest(secret, claims, "sha256").hex().encode()


def _uuid(given: UUID | str | None) -> UUID | None:
    try:
        return None if given is None else UUID(str(given))
    except ValueError:
        raise HubError(f"A tenant or a property is a UUID, not {shown(given)}.") from None
