"""Faults that a test can stage. Each layer's module is loaded when one of its faults starts."""

from .fault import Fault, Faults
from .table import FAULTS, Option, Row

__all__ = ["FAULTS", "Fault", "Faults", "Option", "Row"]
