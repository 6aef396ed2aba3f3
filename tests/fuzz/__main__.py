"""Fuzzes each parser in turn. An input that fails is kept in `failed`, where the tests find it."""

import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import suppress
from io import StringIO
from pathlib import Path


def main():
    parser = argparse.ArgumentParser("make fuzz", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, all in table.py")
    parser.add_argument("--seconds", type=float, help="of CPU for each, in place of the table's")
    parser.add_argument("--corpus", type=Path, help="a folder that keeps inputs between runs")
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return print(f"{_coverage(*options.names, options.corpus):.0f}%")
    from .table import FAILED, TARGETS

    FAILED.mkdir(exist_ok=True)
    if unknown := set(options.names) - set(TARGETS):
        parser.error(f"no {', '.join(unknown)}; choose from {', '.join(TARGETS)}")
    with tempfile.TemporaryDirectory() as temporary:
        corpus = options.corpus or Path(temporary)
        passed = [
            _fuzz(name, options.seconds or TARGETS[name].seconds, corpus / name)
            for name in options.names or TARGETS
        ]
    return 0 if all(passed) else 1


def _fuzz(name, seconds, corpus):
    corpus.mkdir(parents=True, exist_ok=True)
    told = _output_of("tests.fuzz.engine", name, seconds, corpus)
    if not told:
        print(f"{name:21} ended early", flush=True)
        return False
    runs, failures = json.loads(told).values()
    lines = _output_of("tests.fuzz", name, "--measure", "--corpus", corpus)
    print(f"{name:21} {seconds:4.0f} s {runs:10,} runs {lines:>4} of lines {failures} failed")
    sys.stdout.flush()
    return not failures


def _output_of(*arguments):
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout.strip()


def _coverage(name, corpus):
    """The share of lines in the target's files that its harness runs, given the corpus."""
    import coverage

    measuring = coverage.Coverage(data_file=None, include="**/hubemu*/**")
    with measuring.collect():
        from .table import TARGETS

        for path in corpus.iterdir():
            with suppress(Exception):
                TARGETS[name].check(path.read_bytes())
    return measuring.report([str(each) for each in TARGETS[name].files()], file=StringIO())


sys.exit(main())
