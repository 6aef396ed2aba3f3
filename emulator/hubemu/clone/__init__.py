"""Real products: `clone:` from Home Assistant's diagnostics, and `model:` from the catalogue.

Either is resolved, when the home is read, into a `Replica`: a description that holds nothing
private and needs neither the file nor the catalogue again. Each protocol has a package here.
"""

from .replica import Found, Outline, Replica
from .sources import MAX_BYTES, read_file, replica_of, replica_of_model, shareable

__all__ = [
    "MAX_BYTES",
    "Found",
    "Outline",
    "Replica",
    "read_file",
    "replica_of",
    "replica_of_model",
    "shareable",
]
