"""Checks a peer's fast form of a mixer against its plain equations."""

import sys
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
# Of the operands. It yields the output, a position at a time.
PlainForm = Callable[..., Iterator[Array]]
# Of the operands and the output's gradient. It returns the output, and the operands' gradients.
FastForm = Callable[[list[Array], Array], tuple[Array, list[Array]]]

TOLERANCE = 1e-4
NUDGE = 1e-6


def require_same(
    equations: PlainForm, fast: FastForm, draw_operands: Callable[[np.random.Generator], list[Array]]
) -> None:
    """Compares the outputs, and each operand's gradient with the slope along itself and at random."""
    random = np.random.default_rng(1)
    operands = draw_operands(random)

    def plain(place: int = 0, change: Array | float = 0) -> Array:
        changed = [x + change if i == place else x for i, x in enumerate(operands)]
        return np.stack(list(equations(*changed)))

    def require(what: str, gap: float) -> None:
        if not gap < TOLERANCE:
            sys.exit(f"{what} is {gap:.2g} away from that of the plain equations")

    expected = plain()
    upstream = random.normal(size=expected.shape)
    output, gradients = fast(operands, upstream)
    require("the output", np.abs(output - expected).max() / np.abs(expected).max())
    for place, gradient in enumerate(gradients):
        size = np.linalg.norm(gradient)
        for direction in [gradient / size, *random.normal(size=(3, *gradient.shape))]:
            change = NUDGE * direction.astype(np.float64)
            slope = np.sum(upstream * (plain(place, change) - plain(place, -change))) / (2 * NUDGE)
            require(f"the gradient of operand {place + 1}", abs(np.sum(gradient * direction) - slope) / size)
