"""The long mode: `make soak ARGS="--steps 1000000"`. It stops at the first failure."""

import os
import sys
import time
import traceback
from collections import Counter

import click

from .chance import run_history


@click.command()
@click.option("--steps", default=1_000_000, help="Run whole histories until this many are done.")
@click.option("--seed", type=int, help="Of the first history. Each next one adds 1.")
@click.option("--trace", default=40, help="How many entries of the trace a failure shows.")
def soak(steps, seed, trace):
    first = seed = int.from_bytes(os.urandom(4)) if seed is None else seed
    print(f"Starting from seed {first}", flush=True)
    done, tally = 0, Counter()
    while done < steps:
        try:
            length, happened = run_history(seed, trace)
        except Exception:
            traceback.print_exc()
            sys.exit(f'Failed after {done:,} steps. Repeat it: ARGS="--seed {seed} --steps 1"')
        done, seed = done + length, seed + 1
        tally.update(happened)
    for name, count in sorted(tally.items()):
        print(f"{count:>10,} {name}")
    print(
        f"{done:,} steps clean, in {seed - first:,} histories from seed {first},"
        f" in {time.process_time():.0f} s of CPU"
    )


soak()
