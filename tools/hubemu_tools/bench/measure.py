"""Measures the sides of a row in alternating rounds, and compares their medians."""

from dataclasses import dataclass
from statistics import median
from typing import Literal

from .errors import MissingPeer
from .rig import Rig
from .rows import Peer, Row, Side, Unit

Verdict = Literal["met", "missed", "no target", "not measured"]


@dataclass
class Figure:
    median: float
    samples: list[float]


@dataclass
class Comparison:
    peer: str
    target: float | None
    verdict: Verdict
    theirs: Figure | None = None
    ratio: float | None = None
    round_ratios: list[float] | None = None
    missing: str | None = None


@dataclass
class Measured:
    name: str
    work: str
    unit: str
    ours: Figure
    comparisons: list[Comparison]
    limit: float | None
    verdict: Verdict  # By the limit.


def measure(row: Row, rig: Rig) -> Measured:
    samplers = {row.ours: row.ours(rig)}
    missing: dict[Side, str] = {}
    for peer in row.peers:
        try:
            samplers[peer.side] = peer.side(rig)
        except MissingPeer as error:
            missing[peer.side] = str(error)

    samples: dict[Side, list[float]] = {side: [] for side in samplers}
    order = list(samplers)
    for _ in range(rig.effort.rounds):
        for side in order:
            samples[side].append(samplers[side]() * row.unit.scale)
        order.reverse()  # So that drift in the machine's speed favours nobody.

    figures = {side: Figure(median(taken), taken) for side, taken in samples.items()}
    comparisons = [
        Comparison(peer.name, peer.target, "not measured", missing=missing[peer.side])
        if peer.side in missing
        else _compare(peer, figures[row.ours], figures[peer.side], row.unit)
        for peer in row.peers
    ]
    ours = figures[row.ours]
    verdict: Verdict = "no target"
    if row.limit is not None:
        verdict = "met" if ours.median <= row.limit else "missed"
    return Measured(row.name, row.work, row.unit.label, ours, comparisons, row.limit, verdict)


def _compare(peer: Peer, ours: Figure, theirs: Figure, unit: Unit) -> Comparison:
    def advantage(our_value: float, their_value: float) -> float:
        return our_value / their_value if unit.more_is_better else their_value / our_value

    ratio = advantage(ours.median, theirs.median)
    round_ratios = list(map(advantage, ours.samples, theirs.samples))
    verdict: Verdict = "no target"
    if peer.target is not None:
        verdict = "met" if ratio >= peer.target else "missed"
    return Comparison(peer.name, peer.target, verdict, theirs, ratio, round_ratios)
