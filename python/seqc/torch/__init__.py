"""Any definition of a Seq program as a layer of PyTorch."""

from seqc.torch._layer import Layer

__all__ = ["Layer"]
