"""Prints the CPU seconds of a pytest run with no plugins but those on the command line."""

import os
import sys
from contextlib import redirect_stdout
from time import process_time

if __name__ == "__main__":
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    import pytest

    with redirect_stdout(sys.stderr):
        if status := pytest.main(sys.argv[1:]):
            sys.exit(status)
    print(process_time())
