"""ADF files and recorded runs as NumPy or Arrow columns. The agaflow command does the decoding."""

from ._batch import Batch
from ._program import AgaflowError
from ._read import read

__all__ = ["AgaflowError", "Batch", "read"]
