"""Seq from Python. `seqc.torch` has the layer for PyTorch."""

from seqc.errors import Error, ProgramError

__all__ = ["Error", "ProgramError"]
