"""Reads auth.yaml, and finds whose a key is. No message here quotes what could be a key."""

import re
from collections.abc import Mapping
from hashlib import sha256
from hmac import compare_digest
from pathlib import Path

from hubemu.document import Item
from hubemu.errors import HubError

from ..reading import fields_of, is_list, one_or_more, some_entries
from .files import read_document, required, versioned_fields
from .permissions import KEY_TOKENS, RESIDENT, ROLES, TOKENS, Caller

SAFE_KEY_LENGTH = 16

_MOST_ENTRIES = 256
_SHAPE = "api_keys is a list, and each entry has key, name and permissions."

Roles = dict[str, frozenset[str]]


class Keyring:
    def __init__(self, keys: Mapping[str, Caller]) -> None:
        self.callers = list(keys.values())
        self.short_keys = [each.name for key, each in keys.items() if len(key) < SAFE_KEY_LENGTH]
        self._digests = [_digest(key) for key in keys]

    def holder(self, key: str) -> Caller | None:
        """Compares digests, and all of them, so that time tells nothing of a key or its length."""
        given, found = _digest(key), None
        for digest, caller in zip(self._digests, self.callers, strict=True):
            if compare_digest(given, digest):
                found = caller
        return found


def _digest(key: str) -> bytes:
    return sha256(key.encode()).digest()


def read_keyring(path: Path, environment: Mapping[str, str]) -> Keyring:
    if not path.exists():
        raise HubError(f"There is no {path}. `hubctl gateway init` writes a first one.")
    document = read_document(path)
    if not document.is_mapping:
        raise document.error(f"The file needs api_keys. {_SHAPE}")
    fields = versioned_fields(document, "auth", ("api_keys", "roles"))
    roles = _roles(fields.get("roles"))
    entries = required(fields, "api_keys", document)
    if not is_list(entries) or not all(each.is_mapping for each in entries.value):
        raise entries.error(_SHAPE)
    if not 0 < len(entries.value) <= _MOST_ENTRIES:
        raise entries.error(f"api_keys has 1 to {_MOST_ENTRIES} keys. There is no keyless mode.")
    keys: dict[str, Caller] = {}
    for entry in entries.value:
        given = fields_of(entry, "api_keys", ("key", "name", "permissions"))
        key = _key(required(given, "key", entry), environment)
        name = required(given, "name", entry).text("name").strip()
        if not 0 < len(name) <= 64 or any(name == each.name for each in keys.values()):
            raise given["name"].error("Each key needs a name of its own, of up to 64 characters.")
        if key in keys:
            raise given["key"].error(f"{name} has the same key as {keys[key].name}.")
        keys[key] = Caller(name, _tokens(required(given, "permissions", entry), roles))
    return Keyring(keys)


def _key(item: Item, environment: Mapping[str, str]) -> str:
    text = item.value.strip() if isinstance(item.value, str) else ""
    reference = re.fullmatch(r"\$\{([A-Za-z_]\w*)\}", text, re.ASCII)
    if reference is None:
        raise item.error("A key comes from the environment. Write key: ${VARIABLE}.")
    key = environment.get(reference[1], "").strip()
    if not key:
        raise item.error(f"The key's variable {reference[1]} is unset or empty.")
    if not re.fullmatch(r"[ -~]{1,1024}", key):
        raise item.error(f"{reference[1]} does not fit a header. Use up to 1024 ASCII characters.")
    return key


def _roles(item: Item | None) -> Roles:
    """A role of a built-in name adds to it. A role may name those before it."""
    roles = {name: frozenset(tokens) for name, tokens in ROLES.items()}
    entries = some_entries(item, "roles") if item else []
    for key, grants in entries:
        name = key.text("A role's name")
        if name in TOKENS or len(entries) > _MOST_ENTRIES:
            raise key.error(f"There are at most {_MOST_ENTRIES} roles, none named as a token is.")
        roles[name] = roles.get(name, frozenset()) | _tokens(grants, roles)
    return roles


def _tokens(item: Item, roles: Roles) -> frozenset[str]:
    grants = one_or_more(item, "permissions")
    if len(grants) > _MOST_ENTRIES:
        raise item.error(f"There are at most {_MOST_ENTRIES} permissions in a list.")
    tokens: set[str] = set()
    for grant in grants:
        if grant.value == RESIDENT:
            raise grant.error(f"No key can have {RESIDENT}. It is for the voice adapter alone.")
        name = grant.choice("role or token", [*roles, *KEY_TOKENS])
        tokens |= roles.get(name, {name})
    return frozenset(tokens)
