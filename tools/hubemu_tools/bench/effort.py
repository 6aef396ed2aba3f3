"""How long a run measures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    warm_up_calls: int
    warm_up_commissionings: int
    rounds: int
    round_seconds: float
    hubs: int = 1000


FULL = Effort(warm_up_calls=5000, warm_up_commissionings=20, rounds=15, round_seconds=0.4)
QUICK = Effort(warm_up_calls=20, warm_up_commissionings=0, rounds=1, round_seconds=0.1, hubs=50)
