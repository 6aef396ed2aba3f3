"""What emulated devices show and do over Matter.

A home's entry gives a `Blueprint`. A `Furnishing` puts it on a node, with a `Fitting` for each
endpoint and a `Facet` for each cluster that has a `Behaviour`.
"""

from .behaviours import modelled_commands
from .blueprint import blueprint_of
from .furnishing import Furnishing, furnish

__all__ = ["Furnishing", "blueprint_of", "furnish", "modelled_commands"]
