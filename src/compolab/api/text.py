"""The options for reading and splitting files."""

from compolab.data.options import ReadOptions, Unit
from compolab.data.splits.request import SplitSettings

__all__ = ["ReadOptions", "SplitSettings", "Unit"]
