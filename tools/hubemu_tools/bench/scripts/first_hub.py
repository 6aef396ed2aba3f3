"""Prints the seconds that a new process needs to import hubemu and use its first hub."""

import sys
from time import perf_counter

if __name__ == "__main__":
    began = perf_counter()
    from hubemu import Hub

    with Hub() as hub:
        hub.call("alyt.read", deviceId=sys.argv[1])
    print(perf_counter() - began)
