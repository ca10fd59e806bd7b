"""Seq from Python. `Model` is a whole program, and `seqc.torch` has the layer for PyTorch."""

from seqc.errors import DataError, DataWarning, Error, FileError, ProgramError, RunError
from seqc.model import Model
from seqc.report import Report
from seqc.stream import Stream

__all__ = [
    "DataError",
    "DataWarning",
    "Error",
    "FileError",
    "Model",
    "ProgramError",
    "Report",
    "RunError",
    "Stream",
]
