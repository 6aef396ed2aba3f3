"""The sides of the Matter and TLV rows, in the manner of samplers.py."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from time import process_time

from hubemu import Hub
from hubemu_firmware.tlv import decode, encode

from . import matter_peers
from .errors import BenchFailed
from .matter_ends import Ends, chip_ends, matter_js_ends, our_ends
from .plug import Plug, kilobyte_report
from .rig import Rig
from .samplers import Sampler, cost_in_batches, cost_of
from .scripts.decoding import time_decoding

# A peer repeats the work itself, so that it pays little for talking to us.
_BATCH = 50


def our_read(rig: Rig) -> Sampler:
    return _read_cpu(Plug(rig.enter_context(Hub())), process_time, rig)


def our_udp_read(rig: Rig) -> Sampler:
    ends = our_ends(rig)
    return _read_cpu(ends, ends.cpu_seconds, rig)


def matter_js_read(rig: Rig) -> Sampler:
    ends = matter_js_ends(rig)
    return _read_cpu(ends, ends.cpu_seconds, rig)


def chip_read(rig: Rig) -> Sampler:
    ends = chip_ends(rig)
    return _read_cpu(ends, ends.cpu_seconds, rig)


def our_commissioning(rig: Rig) -> Sampler:
    plug = Plug(rig.enter_context(Hub()))
    commission = _commissioning_cpu(plug, process_time, rig)

    def sample() -> float:
        spent = commission()
        plug.check_subscription()
        return spent

    return sample


def matter_js_commissioning(rig: Rig) -> Sampler:
    ends = matter_js_ends(rig)
    return _commissioning_cpu(ends, ends.cpu_seconds, rig)


def chip_commissioning(rig: Rig) -> Sampler:
    ends = chip_ends(rig)
    return _commissioning_cpu(ends, ends.cpu_seconds, rig)


def our_decoding(rig: Rig) -> Sampler:
    batch = partial(time_decoding, decode, encode, kilobyte_report(), _BATCH)
    return _decoding_cpu("Our decoder", batch, rig)


def chip_decoding(rig: Rig) -> Sampler:
    peer = rig.keep(matter_peers.chip_tlv(rig))
    return _decoding_cpu(peer.name, partial(peer.ask, "time", kilobyte_report().hex(), _BATCH), rig)


def check_reads(ends: Ends | Plug, power: bool, count: int) -> None:
    values = ends.read(count)
    if len(values) != count or any(value is not power for value in values):
        raise BenchFailed(f"{ends.name} gave a wrong reading of the plug.")


def _read_cpu(ends: Ends | Plug, meter: Callable[[], float], rig: Rig) -> Sampler:
    # The plug changes between rounds, so a remembered answer would be wrong.
    powers = cycle((True, False))

    def sample() -> float:
        power = next(powers)
        ends.switch(power)
        return cost_of(lambda: check_reads(ends, power, _BATCH), meter, rig) / _BATCH

    ends.switch(False)
    for _ in range(0, rig.effort.warm_up_calls, _BATCH):
        check_reads(ends, False, _BATCH)
    return sample


def _commissioning_cpu(ends: Ends | Plug, meter: Callable[[], float], rig: Rig) -> Sampler:
    def sample() -> float:
        ends.remove()
        began = meter()
        ends.commission()
        spent = meter() - began
        ends.switch(True)
        check_reads(ends, True, 1)
        return spent

    for _ in range(rig.effort.warm_up_commissionings):
        sample()
    return sample


def _decoding_cpu(name: str, timed: Callable[[], float | None], rig: Rig) -> Sampler:
    def batch() -> float:
        spent = timed()
        if spent is None:
            raise BenchFailed(f"{name} read the report wrongly.")
        return spent

    return cost_in_batches(batch, _BATCH, rig)
