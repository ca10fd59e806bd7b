"""Arrays from whatever holds numbers, without importing the library that it comes from."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]


def as_array(value: Any) -> NDArray[Any]:
    """A tensor may need a gradient, lie on a GPU, or hold bfloat16. What is masked becomes missing."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        if value.is_floating_point() and value.element_size() < 4:
            value = value.float()
    if isinstance(value, np.ma.MaskedArray):
        kept = value if value.dtype.kind == "f" else value.astype(object)
        return np.where(np.ma.getmaskarray(value), np.nan, kept.data)
    return np.asarray(value)


def as_floats(value: Any) -> Floats:
    """Raises TypeError or ValueError unless it holds real numbers, or None for a missing one."""
    array = as_array(value)
    if array.dtype == np.float32:
        return np.asarray(array, order="C")
    if array.dtype.kind not in "biufO":
        raise TypeError(f"found {array.dtype}, not real numbers")
    with np.errstate(over="ignore"):  # the runtime says where the infinity is
        return array.astype(np.float32, order="C")
