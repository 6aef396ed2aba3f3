import subprocess
import sys

# In a process of its own, since freezing is for the whole interpreter.
SCRIPT = """
import gc, sys, weakref
from hubemu_tools.collector import short_collections

class World:
    def __init__(self):
        self.itself = self

with short_collections():
    world = World()
    is_alive = weakref.ref(world)
    gc.collect()
    del world
    gc.collect()
    print(is_alive() is not None, len(gc.get_objects()) < 100)
    ballast = [str(number) for number in range(2 * sys.getallocatedblocks())]
    gc.collect()
    print(is_alive() is None, len(gc.get_objects()) < 100)
print(gc.callbacks == [])
"""


def test_survivors_are_passed_over_until_the_process_has_doubled():
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True)
    assert printed.split() == ["True"] * 5
