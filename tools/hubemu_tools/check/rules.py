"""The table of rules, in the order in which they are tried."""

from collections.abc import Callable
from typing import Any, NamedTuple

from . import effect_rules as effects
from . import envelope_rules as envelopes
from . import protocol_rules as protocol
from . import tool_rules as tools

GUIDE, SDK, MCP, GUESS = "guide", "SDK", "MCP", "guess"


class Rule(NamedTuple):
    """`test` gets a `Survey`, or a `Lamp` if the rule `operates`. It may return a remark."""

    name: str
    source: str
    text: str
    test: Callable[[Any], str | None]
    operates: bool = False


def _effect(name: str, source: str, text: str, test: Callable[[Any], None]) -> Rule:
    return Rule(name, source, text, test, operates=True)


RULES = (
    Rule("service", GUIDE, "The LAN API offers alyt_mcp", protocol.service),
    Rule("revision", GUIDE, "A known MCP revision works", protocol.revision),
    Rule("discovery", GUIDE, "Discovery gives versions, tools and identity", protocol.discovery),
    Rule("stateless", GUIDE, "A call with _meta needs no initialize", protocol.stateless),
    Rule("legacy", GUIDE, "Legacy initialize is available", protocol.legacy),
    Rule(
        "initialize-result", MCP, "It gives capabilities and identity", protocol.initialize_result
    ),
    Rule("notification", SDK, "A notification is answered with JSON", protocol.notification),
    Rule("ping", SDK, "A legacy session answers ping", protocol.ping),
    Rule("modern-results", MCP, "Results have resultType and cache hints", protocol.modern_results),
    Rule("modern-metadata", GUIDE, "_meta needs clientCapabilities", protocol.modern_metadata),
    Rule("unknown-revision", MCP, "An unknown revision gets -32022", protocol.unknown_revision),
    Rule("unknown-method", MCP, "An unknown method gets -32601", protocol.unknown_method),
    Rule("resources", SDK, "Resources can be listed and read", protocol.resources),
    Rule("tool-pages", GUIDE, "Paging gives each tool once, and ends", tools.tool_pages),
    Rule("seven-tools", GUIDE, "The tools are the seven named", tools.seven_tools),
    Rule("input-schemas", MCP, "Each input schema is of an object", tools.input_schemas),
    Rule("argument-names", SDK, "Each argument is among the 23 named", tools.argument_names),
    Rule("all-arguments", GUESS, "Each of the 23 is in some schema", tools.all_arguments),
    Rule("annotations", SDK, "Tools have readOnlyHint, and no open world", tools.annotations),
    Rule("read-only", GUESS, "Just the four that read are read-only", tools.read_only_hints),
    Rule("schemas", GUESS, "The input schemas are ours", tools.schemas),
    Rule("tool-results", MCP, "A tool's result has content", tools.tool_results),
    Rule("hub-facts", SDK, "A result has epoch and nowMonotonicMs", tools.hub_facts),
    Rule("device-pages", GUIDE, "Paging gives each device once", tools.device_pages),
    Rule("freshness", GUIDE, "Freshness is known, stale or unknown", tools.freshness),
    Rule("unknown-device", GUESS, "To read no device gets unknown_device", tools.unknown_device),
    Rule("events-cursor", GUIDE, "Events are those after a rising cursor", tools.events_cursor),
    Rule("events-latest", GUIDE, "Events hold each field once", tools.events_latest),
    Rule("memory", GUIDE, "Internal RAM and PSRAM have sound statistics", tools.memory),
    Rule("monotonic-time", GUIDE, "nowMonotonicMs does not go back", tools.monotonic_time),
    Rule("second-client", GUIDE, "Another client can connect meanwhile", protocol.second_client),
    _effect("admission", GUIDE, "An action with a fresh ID is admitted", effects.admission),
    _effect("not-completion", GUIDE, "Admission claims no completion", effects.not_completion),
    _effect("replay", SDK, "A used ID is refused", effects.replay),
    _effect("effect-life", GUIDE, "An ID 20 s old is admitted", effects.effect_life),
    _effect("expiry", GUIDE, "An ID 31 s old is refused", effects.expiry),
    _effect("future", GUESS, "An ID from the future is refused", effects.future),
    _effect("wrong-epoch", GUIDE, "An ID of another epoch is refused", effects.wrong_epoch),
    _effect("eight-actions", GUIDE, "A call may have eight actions", effects.eight_actions),
    _effect("nine-actions", GUIDE, "It may not have nine", effects.nine_actions),
    _effect("independence", GUIDE, "Each is admitted or refused alone", effects.independence),
    _effect("effect-codes", GUESS, "Refused actions have our codes", effects.effect_codes),
    _effect("arrival", GUESS, "A change shows in a later read", effects.arrival),
    # Bad input comes late, so that a hub that it brings down has told us the rest.
    Rule("request-limit", GUIDE, "A request of 3,072 bytes is served", envelopes.request_limit),
    Rule("uninitialised", GUIDE, "An uninitialised call is refused", envelopes.uninitialised),
    Rule("batch", GUIDE, "A batch is refused", envelopes.batch),
    Rule("oversized", GUIDE, "A longer request is refused", envelopes.oversized),
    Rule("malformed", GUIDE, "A malformed envelope is refused", envelopes.malformed),
    Rule("bad-cursor", GUESS, "A made-up cursor is refused", envelopes.bad_cursor),
    Rule("refusal-codes", GUESS, "Bad input gets our JSON-RPC codes", envelopes.refusal_codes),
    Rule("stays-up", GUIDE, "Bad input does not bring the hub down", envelopes.stays_up),
    # These judge all that came before.
    Rule("shapes", GUESS, "Results have our shapes", tools.shapes),
    Rule("response-bound", GUIDE, "No reply has over 8,192 bytes", protocol.response_bound),
    Rule("replies", SDK, "Each request gets JSON-RPC with its id, in time", protocol.replies),
)
