"""The rules of the connection, the revisions and JSON-RPC."""

from hubemu.errors import HubError
from hubemu.mcp_client import MODERN_META, VERSION_KEY

from ..lan_client import NoFreeSlot
from .session import at, listed
from .survey import Greeting, Survey
from .vendor import LEGACY, MAX_RESPONSE_BYTES, MODERN
from .verdicts import Broken, Skipped, require

SERVER_INFO = "io.modelcontextprotocol/serverInfo"
_OLDER = f"an older hub, without {MODERN}"


def service(hub: Survey) -> None:
    require(hub.session.has_service, "it is not among the services")


def revision(hub: Survey) -> str:
    require(hub.revisions, "neither a stateless call nor initialize works")
    return ", ".join(hub.revisions)


def discovery(hub: Survey) -> None:
    found = hub.discovery.result
    if found is None:
        is_modern = at(hub.stateless_listing.result, "resultType")
        require(not is_modern, f"it serves {MODERN}, but server/discover got {hub.discovery}")
        raise Skipped(_OLDER)
    require(MODERN in listed(found, "supportedVersions"), f"supportedVersions lacks {MODERN}")
    require(isinstance(at(found, "capabilities", "tools"), dict), "capabilities lacks tools")
    require(at(found, "_meta", SERVER_INFO, "name"), "_meta does not name the server")


def stateless(hub: Survey) -> None:
    if not hub.discovery.served:
        raise Skipped(_OLDER)
    require(hub.stateless_listing.served, f"tools/list got {hub.stateless_listing}")


def modern_results(hub: Survey) -> None:
    _require_modern(hub)
    for method, answer in ("server/discover", hub.discovery), ("tools/list", hub.stateless_listing):
        result = answer.result or {}
        require(result.get("resultType") == "complete", f"{method} lacks resultType")
        require(type(result.get("ttlMs")) is int, f"{method} lacks ttlMs")
        require(result.get("cacheScope") in ("public", "private"), f"{method} lacks cacheScope")


def modern_metadata(hub: Survey) -> None:
    _require_modern(hub)
    answer = hub.ready().ask("tools/list", {"_meta": {VERSION_KEY: MODERN}})
    require(not answer.served, "it served a request without clientCapabilities")


def unknown_revision(hub: Survey) -> None:
    _require_modern(hub)
    answer = hub.ready().ask("tools/list", {"_meta": MODERN_META | {VERSION_KEY: "2099-01-01"}})
    require(answer.code == -32022, f"it got {answer}")
    require(listed(answer.reply, "error", "data", "supported"), "the error lists no revisions")


def legacy(hub: Survey) -> None:
    """An older hub has only to keep to what it advertises."""
    missing = [each for each in LEGACY if each not in hub.greetings]
    if hub.discovery.served:
        require(not missing, f"initialize does not agree to {' or '.join(missing)}")
    elif not hub.greetings:
        raise Broken("initialize agrees to neither")


def initialize_result(hub: Survey) -> None:
    for result, _, _ in _greetings(hub):
        require(isinstance(at(result, "capabilities", "tools"), dict), "capabilities lacks tools")
        require(at(result, "serverInfo", "name"), "serverInfo lacks a name")


def notification(hub: Survey) -> None:
    for _, notified, _ in _greetings(hub):
        require(notified.arrived, "notifications/initialized got no answer")
        require(notified.is_json, "the answer is not JSON")


def ping(hub: Survey) -> None:
    for _, _, answer in _greetings(hub):
        require(answer.served, f"it got {answer}")


def unknown_method(hub: Survey) -> None:
    answer = hub.ready().ask("hubemu/no-such-method", id="text")
    require(answer.code == -32601, f"it got {answer}")


def resources(hub: Survey) -> str | None:
    answer = hub.ready().ask("resources/list")
    require(isinstance(at(answer.result, "resources"), list), f"resources/list got {answer}")
    for resource in listed(answer.result, "resources")[:1]:
        require(isinstance(at(resource, "uri"), str), "a resource has no uri")
        answer = hub.ready().ask("resources/read", {"uri": resource["uri"]})
        require(listed(answer.result, "contents"), f"resources/read got {answer}, with no contents")
        return None
    return "it lists none"


def second_client(hub: Survey) -> None:
    session = hub.ready()
    if not session.ask("tools/list").served:
        raise Skipped("the hub does not list its tools")
    connections = session.connections
    try:
        # Connecting is what any client does: it logs in, and has the entities listed.
        with session.connect():
            answer = session.ask("tools/list")
    except NoFreeSlot:
        raise Skipped("the hub has no free connection slot; other clients may hold them") from None
    except HubError:
        raise Broken("a second client could not log in and list the entities") from None
    require(session.connections == connections + 1, "the first client was disconnected")
    require(answer.served, f"the first client then got {answer}")


def response_bound(hub: Survey) -> str:
    size = hub.session.largest_reply
    if not size:
        raise Skipped("the hub gave no reply")
    require(size <= MAX_RESPONSE_BYTES, f"a reply had {size} bytes")
    return f"the largest had {size}"


def replies(hub: Survey) -> None:
    flaws = list(dict.fromkeys(hub.session.bad_replies))
    require(not flaws, "; ".join(flaws))


def _require_modern(hub: Survey) -> None:
    if MODERN not in hub.revisions:
        raise Skipped(_OLDER)


def _greetings(hub: Survey) -> list[Greeting]:
    if not hub.greetings:
        raise Skipped("no legacy session could be opened")
    return list(hub.greetings.values())
