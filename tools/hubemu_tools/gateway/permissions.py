"""Tokens, the built-in roles, and who holds them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hubemu.errors import HubError, ToolError

READ = "mcp.tools:read"
ACT = "devices:act"
MATTER_ACT = "matter:act"
UNLOCK = "locks:unlock"
IMPORT_RULES = "rules:import"
EXECUTE_RULES = "rules:execute"
RESIDENT = "resident_session:act"

KEY_TOKENS = (READ, ACT, MATTER_ACT, UNLOCK, IMPORT_RULES, EXECUTE_RULES)
TOKENS = (*KEY_TOKENS, RESIDENT)
ROLES = {
    "mcp_readonly": (READ,),
    "mcp_operator": (READ, ACT),
    "rules:write_via_mcp": (IMPORT_RULES,),
    "admin": KEY_TOKENS,
}


class Needs(NamedTuple):
    """The tokens that one call takes, why if that is not plain, and what the audit log gets."""

    tokens: frozenset[str]
    reason: str = ""
    details: Mapping[str, Any] = {}

    def unlocking(self, reason: str | None) -> "Needs":
        return Needs(self.tokens | {UNLOCK}, reason, self.details) if reason else self


def needing(*tokens: str, **details: Any) -> Needs:
    return Needs(frozenset(tokens), details=details)


class Denied(HubError):
    """The caller may not make this call, and it has not run."""

    def __init__(self, message: str, missing: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.missing = missing


class Caller(NamedTuple):
    name: str
    tokens: frozenset[str]

    def require(self, needs: Needs) -> None:
        if missing := tuple(sorted(needs.tokens - self.tokens)):
            reason = "Only the voice adapter has it." if RESIDENT in missing else needs.reason
            lack = f"Denied: {self.name} lacks {' and '.join(missing)}."
            raise Denied(f"{lack} {reason}".rstrip(), missing)


def refusal(code: str, message: str) -> ToolError:
    return ToolError({"error": code, "message": message})
