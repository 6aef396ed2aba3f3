"""The official SDK's controller. `Controller` in nodes.py is the other end.

Its arguments are a file to store in and a folder of trusted roots.
"""

import asyncio
import dataclasses

from chip.clusters import ClusterObjects
from chip.clusters.Attribute import AttributePath, ValueDecodeFailure
from chip.clusters.Types import Nullable, NullValue
from chip.discovery import FilterType
from chip.interaction_model import InteractionModelError

from hubemu_tools.bench.scripts.chip_sdk import commission_by_code, loop, run, sole_controller
from hubemu_tools.bench.scripts.serve import serve

FILTERS = {
    "longDiscriminator": FilterType.LONG_DISCRIMINATOR,
    "shortDiscriminator": FilterType.SHORT_DISCRIMINATOR,
    "vendorId": FilterType.VENDOR_ID,
}

subscriptions = []


def find(elements, key):
    """In a table of classes by ID, by ID or by name."""
    if isinstance(key, int):
        return elements[key]
    return {each.__name__.lower(): each for each in elements.values()}[key.lower()]


def element_in(table, cluster, key):
    return find(table[find(ClusterObjects.ALL_CLUSTERS, cluster).id], key)


def attribute_path(endpoint, cluster, attribute):
    if isinstance(attribute, str):
        attribute = element_in(ClusterObjects.ALL_ATTRIBUTES, cluster, attribute).attribute_id
    if isinstance(cluster, str):
        cluster = find(ClusterObjects.ALL_CLUSTERS, cluster).id
    return AttributePath(endpoint, cluster, attribute)


def event_path(endpoint, cluster, event):
    if cluster is None:
        return ("*", True) if endpoint is None else endpoint
    if event is None:
        return endpoint, find(ClusterObjects.ALL_CLUSTERS, cluster), True
    return endpoint, element_in(ClusterObjects.ALL_EVENTS, cluster, event), True


def from_json(value):
    if isinstance(value, dict):
        if "hex" in value:
            return bytes.fromhex(value["hex"])
        return {name: from_json(each) for name, each in value.items()}
    if isinstance(value, list):
        return [from_json(each) for each in value]
    return NullValue if value is None else value


def to_json(value):
    if isinstance(value, Nullable):
        return None
    if dataclasses.is_dataclass(value):
        return {name: to_json(each) for name, each in vars(value).items() if each is not None}
    if isinstance(value, list):
        return [to_json(each) for each in value]
    return {"hex": value.hex()} if isinstance(value, bytes) else value


def report_on(table, endpoint, cluster, element, value):
    owner, model = ClusterObjects.ALL_CLUSTERS.get(cluster), table.get(cluster, {}).get(element)
    name = f"{getattr(owner, '__name__', cluster)}.{getattr(model, '__name__', element)}"
    report = {"endpoint": endpoint, "cluster": cluster, "element": element, "name": name}
    if not isinstance(value, ValueDecodeFailure):
        return report | {"value": to_json(value)}
    if isinstance(value.Reason, InteractionModelError):
        return report | {"status": value.Reason.status}
    return report | {"problem": repr(value.Reason)}


def attribute_report(endpoint, cluster, attribute, value):
    if not isinstance(value, ValueDecodeFailure):
        try:
            value = ClusterObjects.ALL_ATTRIBUTES[cluster][attribute].FromTagDictOrRawValue(value)
        except Exception as error:
            known = attribute in ClusterObjects.ALL_ATTRIBUTES.get(cluster, ())
            value = ValueDecodeFailure(value, error if known else LookupError("not in the model"))
    return report_on(ClusterObjects.ALL_ATTRIBUTES, endpoint, cluster, attribute, value)


def event_report(event):
    header, value = event.Header, event.Data
    if event.Status:
        value = ValueDecodeFailure(None, InteractionModelError(event.Status))
    path = header.EndpointId, header.ClusterId, header.EventId
    return report_on(ClusterObjects.ALL_EVENTS, *path, value) | {"number": header.EventNumber}


def all_reports(attributes, events):
    return [event_report(event) for event in events] + [
        attribute_report(endpoint, cluster, attribute, value)
        for endpoint, clusters in attributes.items()
        for cluster, values in clusters.items()
        for attribute, value in values.items()
    ]


def request(node, attributes, events, **options):
    paths = [attribute_path(*path) for path in attributes]
    return run(controller.Read(node, paths, events=[event_path(*p) for p in events], **options))


def discover(wanted, seconds):
    ((name, value),) = wanted.items()
    found = run(controller.DiscoverCommissionableNodes(FILTERS[name], value, False, seconds))
    return [
        {
            "instance": each.instanceName,
            "discriminator": each.longDiscriminator,
            "addresses": each.addresses,
            "port": each.port,
        }
        for each in found
    ]


def commission(code):
    return commission_by_code(controller, code)


def instance(node_id):
    return f"{controller.GetCompressedFabricId():016X}-{node_id:016X}"


def seek(node_id):
    asyncio.run_coroutine_threadsafe(controller.GetConnectedDevice(node_id), loop)


def read(node, attributes, events):
    response = request(node, attributes, events)
    return all_reports(response.tlvAttributes, response.events)


def write(node, path, value, timed_ms):
    attribute = element_in(ClusterObjects.ALL_ATTRIBUTES, *path[1:])(from_json(value))
    try:
        results = run(controller.WriteAttribute(node, [(path[0], attribute)], timed_ms or None))
    except InteractionModelError as error:
        return {"status": error.status}
    return {"status": max(each.Status for each in results)}


def invoke(node, path, fields, timed_ms):
    command = element_in(ClusterObjects.ALL_ACCEPTED_COMMANDS, *path[1:])
    # Left to itself, the SDK would refuse to send what a test wants the device to refuse.
    command.must_use_timed_invoke = False
    payload = command(**from_json(fields or {}))
    try:
        response = run(controller.SendCommand(node, path[0], payload, None, timed_ms or None))
    except InteractionModelError as error:
        return {"status": error.status}
    return {"status": 0} if response is None else {"status": 0, "fields": to_json(response)}


def subscribe(node, attributes, events, max_seconds):
    options = {"keepSubscriptions": True, "autoResubscribe": False}
    held = request(node, attributes, events, reportInterval=(0, max_seconds), **options)
    heard = []

    def on_attribute(path, _):
        ids = path.EndpointId, path.ClusterId, path.AttributeId
        heard.append(attribute_report(*ids, held.GetTLVAttribute(path)))

    held.SetAttributeUpdateCallback(lambda *_: None)
    held.SetRawAttributeUpdateCallback(on_attribute)
    held.SetEventUpdateCallback(lambda event, _: heard.append(event_report(event)))
    held.SetErrorCallback(lambda *_: heard.append({"name": "lapsed"}))
    heard[:0] = all_reports(held.GetTLVAttributes(), held.GetEvents())
    subscriptions.append(heard)
    return len(subscriptions) - 1


def reports(subscription):
    heard = subscriptions[subscription]
    return [heard.pop(0) for _ in range(len(heard))]


def remove(node):
    run(controller.UnpairDevice(node))


def forget(node):
    controller.ExpireSessions(node)


if __name__ == "__main__":
    with sole_controller() as controller:
        nodes = discover, commission, instance, seek, remove, forget
        serve(*nodes, read, write, invoke, subscribe, reports)
