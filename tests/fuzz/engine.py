"""One harness under atheris, in a process of its own: `NAME SECONDS CORPUS`.

It goes on after a failure, and keeps one input for each place that raised.
"""

import gc
import hashlib
import json
import os
import sys
import time
import traceback
from pathlib import Path
from types import FunctionType

import atheris

from .table import FAILED, TARGETS, failed_inputs

# A hang, or memory past the limit, ends the process, and libFuzzer keeps that input itself.
_LIMITS = [
    "-max_len=2048",
    "-timeout=60",
    "-rss_limit_mb=1024",
    "-report_slow_units=60",
    "-verbosity=0",
]


def main(name, seconds, corpus):
    target, runs, places = TARGETS[name], 0, set()

    def run(data):
        try:
            target.check(data)
        except Exception as error:
            place = type(error), *traceback.extract_tb(error.__traceback__)[-1][:2]
            if place not in places:
                places.add(place)
                path = FAILED / f"{name}.{_name_of(data)}"
                path.write_bytes(data)
                print(f"{path}:", *traceback.format_exception(error, limit=-4), file=sys.stderr)

    def run_until_time_is_up(data):
        nonlocal runs
        run(data)
        runs += 1
        if time.process_time() > end:
            print(json.dumps({"runs": runs, "failures": len(places)}), flush=True)
            os._exit(0)  # libFuzzer has no limit of CPU time, and never returns.

    for seed in (*target.seeds(), *failed_inputs(name)):
        Path(corpus, _name_of(seed)).write_bytes(seed)
        run(seed)
    _instrument({str(each) for each in target.files()})
    end = time.process_time() + float(seconds)
    options = [*_LIMITS, f"-artifact_prefix={FAILED / name}."]
    atheris.Setup([sys.argv[0], corpus, *options], run_until_time_is_up)
    atheris.Fuzz()


def _instrument(files):
    """Not by an import hook, which the firmware's private modules would pass by."""
    for each in gc.get_objects():
        if type(each) is FunctionType and each.__code__.co_filename in files:
            atheris.instrument_func(each)


def _name_of(data):
    return hashlib.sha1(data).hexdigest()[:8]


if __name__ == "__main__":
    main(*sys.argv[1:])
