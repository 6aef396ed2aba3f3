import time

from hubemu import HubError


def wait_until(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.005)


def is_up(hub):
    try:
        return bool(hub.new_effect())
    except HubError:
        return False
