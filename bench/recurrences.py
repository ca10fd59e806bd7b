"""The mixers' recurrences, a position at a time in f64, against which a peer's fast form is checked.

Sequences are [time, batch, ...], or [time, batch, head, ...]. Decays come as their logarithms.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from equivalence import Array, FastForm, PlainForm, require_same
from workloads import Mixer

LENGTH = 192  # several chunks of every peer


def gla(q: Array, k: Array, v: Array, log_decay: Array) -> Iterator[Array]:
    state = np.zeros((*k.shape[1:], v.shape[-1]))
    for t in range(len(q)):
        state = np.exp(log_decay[t])[..., None] * state + k[t][..., None] * v[t][..., None, :]
        yield np.vecmat(q[t], state)


def delta(q: Array, k: Array, v: Array, log_decay: Array, rate: Array) -> Iterator[Array]:
    state = np.zeros((*k.shape[1:], v.shape[-1]))
    for t in range(len(q)):
        kept = np.exp(log_decay[t])[..., None] * state
        correction = rate[t] * (v[t] - np.vecmat(k[t], kept))
        state = kept + k[t][..., None] * correction[..., None, :]
        yield np.vecmat(q[t], state)


def mamba(poles: Array, u: Array, step: Array, write: Array, read: Array) -> Iterator[Array]:
    state = np.zeros((u.shape[1], *poles.shape))
    for t in range(len(u)):
        state = np.exp(poles * step[t][:, None]) * state + write[t][..., None] * (step[t] * u[t])[:, None]
        yield np.vecmat(read[t], state)


def mingru(keep: Array, fresh: Array) -> Iterator[Array]:
    state = np.zeros(fresh.shape[1:])
    for t in range(len(fresh)):
        state = keep[t] * state + fresh[t]
        yield state


PLAIN: dict[Mixer, PlainForm] = {
    "gla": gla,
    "delta": delta,
    "mamba": mamba,
    "mingru": mingru,
}


def draw_operands(mixer: Mixer, random: np.random.Generator) -> list[Array]:
    """The decays are slow, so that what one chunk hands to the next matters."""

    def signed(*shape: int) -> Array:
        return random.uniform(-0.5, 0.5, (LENGTH, 2, *shape))

    def fraction(*shape: int) -> Array:
        return signed(*shape) + 0.5

    if mixer == "gla":
        return [signed(3, 8), signed(3, 8), signed(3, 8), -fraction(3, 8) / 16]
    if mixer == "delta":
        return [signed(3, 8), signed(3, 8), signed(3, 8), -fraction(3, 1) / 16, fraction(3, 1)]
    if mixer == "mamba":
        return [-random.uniform(0, 0.5, (4, 8)), signed(8), fraction(8), signed(4), signed(4)]
    return [1 - fraction(8) / 16, signed(8)]


def check(mixer: Mixer, fast: FastForm) -> None:
    require_same(PLAIN[mixer], fast, partial(draw_operands, mixer))
