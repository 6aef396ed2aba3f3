"""What a dump says of each endpoint and cluster, as plans."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from ...errors import HomeError
from ...matter import model
from ...matter.controller.description import parents_of
from ...matter.devices.initial_values import initial_values
from ...matter.devices.layout import ROOT, Layout
from ...matter.model.observed import Observation, any_cluster, observed_plan, observed_type
from ...matter.node import attribute_table as globals_
from ..numbers import as_number
from .layouts import Dump, Values
from .values import guessed_type, typed

MAX_NESTING = 16

DESCRIPTOR = 0x1D
DEVICE_TYPES, SERVERS, CLIENTS, PARTS = range(4)
BASIC_INFORMATION, BRIDGED_INFORMATION = 0x28, 0x39
GLOBAL_ATTRIBUTES = range(0xFFF8, 0xFFFF)

_REACHABLE = 0x11
_MOST_LISTED = 1024
# The root's own, and those whose clusters are not cloned.
_NOT_BESIDE_ROOT = (0x12, 0x14, 0x16, 0x19)


def layout_of(dump: Dump) -> Layout:
    """The root's plan has only what goes beside the clusters that every emulated root has."""
    dump = {ROOT: {}} | dump
    parts = {n: numbers(each.get(DESCRIPTOR, {}).get(PARTS)) or [] for n, each in dump.items()}
    parents = parents_of(parts)
    plans, values = {}, {}
    for number in sorted(dump, key=lambda each: (_depth(each, parents), each)):
        clusters = dump[number] if number == ROOT else {DESCRIPTOR: {}} | dump[number]
        descriptor = clusters.get(DESCRIPTOR, {})
        types = device_types(descriptor)
        if number == ROOT:
            types = [each for each in types if each.id not in _NOT_BESIDE_ROOT]
            clusters = {
                k: v for k, v in clusters.items() if k not in (DESCRIPTOR, BASIC_INFORMATION)
            }
        found = {cluster: server_of(cluster, clusters[cluster]) for cluster in sorted(clusters)}
        servers = {cluster: plan for cluster, (plan, _) in found.items()}
        clients = tuple(numbers(descriptor.get(CLIENTS)) or ())
        plans[number] = model.EndpointPlan(tuple(types), servers, clients, ())
        values[number] = {cluster: observed for cluster, (_, observed) in found.items()}
    return Layout(plans, parents, values)


def server_of(number: int, given: Values) -> tuple[model.ClusterPlan, Values]:
    """Its plan, whose defaults are the observed values, and those values alone."""
    plan = _bare_plan(number, *_shape_of(number, given))
    observed = {}
    for attribute in plan.attributes.keys() & given.keys():
        with suppress(model.BadValue):
            observed[attribute] = typed(plan.attributes[attribute].type, given[attribute])
    return plan.starting_with(observed), observed


def device_types(descriptor: Values) -> list[model.DeviceType]:
    try:
        listed = typed(model.cluster(DESCRIPTOR).attribute(DEVICE_TYPES).type, descriptor[0])
    except (KeyError, model.BadValue):
        return []
    return [observed_type(each["DeviceType"], each["Revision"]) for each in listed]


def numbers(given: Any) -> list[int] | None:
    if not isinstance(given, list):
        return None
    if len(given) > _MOST_LISTED:
        raise HomeError(f"A list of IDs in a clone has at most {_MOST_LISTED}, not {len(given)}.")
    return list(dict.fromkeys(each for each in map(number_in, given) if each is not None))


def number_in(given: Any, bits: int = 32) -> int | None:
    given = as_number(given)
    return given if type(given) is int and 0 <= given < 2**bits else None


def _shape_of(number: int, given: Values) -> tuple[Observation, tuple[tuple[int, str], ...]]:
    """An attribute is there if it is listed or has a value."""
    listed = numbers(given.get(globals_.ATTRIBUTE_LIST))
    valued = sorted(each for each in given if each not in GLOBAL_ATTRIBUTES)
    attributes = frozenset(each for each in listed or () if each not in GLOBAL_ATTRIBUTES)
    accepted = numbers(given.get(globals_.ACCEPTED_COMMAND_LIST))
    generated = numbers(given.get(globals_.GENERATED_COMMAND_LIST))
    seen = Observation(
        attributes.union(valued) if listed or valued else None,
        None if accepted is None else frozenset(accepted),
        None if generated is None else frozenset(generated),
        number_in(given.get(globals_.FEATURE_MAP)),
        number_in(given.get(globals_.CLUSTER_REVISION), 16),
    )
    known = any_cluster(number).attributes
    untyped = (each for each in valued if each not in known or known[each].type.kind == "any")
    return seen, tuple((each, guessed_type(given[each])) for each in untyped)


@lru_cache(maxsize=4096)
def _bare_plan(
    number: int, seen: Observation, guessed: tuple[tuple[int, str], ...]
) -> model.ClusterPlan:
    """The endpoints of a bridge are much alike, and working out defaults takes time."""
    plan = observed_plan(any_cluster(number), seen, dict(guessed))
    usual = {_REACHABLE: True} if number == BRIDGED_INFORMATION else initial_values(plan)
    return plan.starting_with(usual)


def _depth(number: int, parents: dict[int, int]) -> int:
    for depth in range(MAX_NESTING + 1):
        if number == ROOT:
            return depth
        number = parents[number]
    raise HomeError(f"A clone's endpoints are nested at most {MAX_NESTING} deep.")
