"""The attentions' equations, a query at a time in f64, against which a peer's fast form is checked.

Sequences are [time, batch, head, features], or [time, batch, features] for the additive scorer.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from equivalence import Array, FastForm, require_same
from workloads import CAP, DISTANCES, Attending, Scorer

LENGTH = 320  # several chunks, and more than two windows


def dot(query: Array, keys: Array) -> Array:
    scores: Array = np.vecdot(query, keys) / np.sqrt(query.shape[-1])
    return scores


def capped(query: Array, keys: Array, bias: Array) -> Array:
    distances = np.arange(len(keys))[::-1]
    return CAP * np.tanh(dot(query, keys) / CAP) + bias[np.minimum(distances, DISTANCES - 1), None, None]


def additive(query: Array, keys: Array, readout: Array) -> Array:
    return np.tanh(query + keys) @ readout


def attend(model: Attending, q: Array, k: Array, v: Array, *weights: Array) -> Iterator[Array]:
    for t in range(len(q)):
        seen = slice(max(0, t + 1 - model.window) if model.window else 0, t + 1)
        if model.scorer == "dot":
            scores = dot(q[t], k[seen])
        else:
            scores = (capped if model.scorer == "capped" else additive)(q[t], k[seen], *weights)
        shares = np.exp(scores - scores.max(0))
        yield np.sum((shares / shares.sum(0))[..., None] * v[seen], 0)


def draw_operands(scorer: Scorer, random: np.random.Generator) -> list[Array]:
    """They are large enough for `tanh` to bend."""
    shape = (LENGTH, 2, 16) if scorer == "additive" else (LENGTH, 2, 3, 8)
    weights = {"dot": [], "capped": [(DISTANCES,)], "additive": [shape[-1:]]}[scorer]
    return [random.uniform(-2, 2, size) for size in (shape, shape, shape, *weights)]


def check(model: Attending, fast: FastForm) -> None:
    require_same(partial(attend, model), fast, partial(draw_operands, model.scorer))
