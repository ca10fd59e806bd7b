"""The mixers in JAX, in the forms that are fastest on a processor. recurrences.py has the plain ones.

Sequences are [time, batch, ...], or [time, batch, head, ...].
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import sigmoid, silu, softplus

import equivalence
from jax_layers import KEYS, Loss, Weights, dense, dense_weights, matrix
from workloads import CHANNELS, HEAD_WIDTH, HEADS, RANK, STATE_SIZE, TAPS, WIDTH, Mixer, Mixing

CHUNK = 32  # positions that meet in products; a power of two
SPAN = 16  # steps of Mamba from one kept state to the next


def in_chunks(*sequences: Array) -> tuple[Array, ...]:
    """As [chunk, batch, head, time, features]."""
    return tuple(jnp.moveaxis(x.reshape(-1, CHUNK, *x.shape[1:]), 1, 3) for x in sequences)


def scan_chunks(advance: Callable[..., tuple[Array, Array]], q: Array, *others: Array) -> Array:
    state = jnp.zeros((*q.shape[1:], q.shape[-1]))
    outputs = jax.lax.scan(lambda state, chunk: advance(state, *chunk), state, in_chunks(q, *others))[1]
    return jnp.moveaxis(outputs, 3, 1).reshape(q.shape)


def cumsum(x: Array) -> Array:
    """As a product, which is faster than `jnp.cumsum`."""
    return jnp.tri(CHUNK) @ x


def gla_chunk(state: Array, q: Array, k: Array, v: Array, log_decay: Array) -> tuple[Array, Array]:
    """Attention within the chunk. Strong decays would overflow `k / decayed`."""
    decayed = jnp.exp(cumsum(log_decay))
    q, k = q * decayed, k / decayed
    return decayed[..., -1, :, None] * (state + k.mT @ v), q @ state + jnp.tril(q @ k.mT) @ v


def invert_by_blocks(lower: Array) -> Array:
    """The inverse of the identity plus what lies below the diagonal, by blocks that double in size.

    With `solve_triangular` in its place, JAX 0.10.2 hung on two cores.
    """
    rows, columns = np.indices((CHUNK, CHUNK))

    def joining(size: int) -> Array:
        return jnp.where((rows > columns) & ((rows ^ columns) // size == 1), lower, 0)

    inverse = jnp.eye(CHUNK) - joining(1)
    for level in range(1, CHUNK.bit_length() - 1):
        inverse -= inverse @ joining(2**level) @ inverse
    return inverse


def invert_with_tangent(operands: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    inverse = invert(*operands)
    return inverse, -inverse @ jnp.tril(tangents[0], -1) @ inverse


invert = jax.custom_jvp(invert_by_blocks)
invert.defjvp(invert_with_tangent)


def delta_chunk(
    state: Array, q: Array, k: Array, v: Array, log_decay: Array, rate: Array
) -> tuple[Array, Array]:
    elapsed = cumsum(log_decay)
    decayed, between = jnp.exp(elapsed), jnp.tril(jnp.exp(jnp.tril(elapsed - elapsed.mT)))
    errors = rate * (v - decayed * (k @ state))
    corrections = invert(rate * between * (k @ k.mT)) @ errors
    output = decayed * (q @ state) + (between * (q @ k.mT)) @ corrections
    return decayed[..., -1:, :] * state + (between[..., -1:, :] * k.mT) @ corrections, output


gla, delta = partial(scan_chunks, gla_chunk), partial(scan_chunks, delta_chunk)


def mamba(poles: Array, u: Array, step: Array, write: Array, read: Array) -> Array:
    def advance(state: Array, position: tuple[Array, ...]) -> tuple[Array, Array]:
        fresh, step, write, read = position
        state = jnp.exp(poles * step[:, None]) * state + write[..., None] * fresh[:, None]
        return state, jnp.sum(read[..., None] * state, 1)

    span = partial(jax.lax.scan, jax.checkpoint(advance, prevent_cse=False))
    spans = tuple(x.reshape(-1, SPAN, *x.shape[1:]) for x in (step * u, step, write, read))
    start = jnp.zeros((u.shape[1], *poles.shape))
    return jax.lax.scan(jax.checkpoint(span, prevent_cse=False), start, spans)[1].reshape(u.shape)


def mingru(keep: Array, fresh: Array) -> Array:
    def advance(state: Array, position: tuple[Array, Array]) -> tuple[Array, Array]:
        state = position[0] * state + position[1]
        return state, state

    return jax.lax.scan(advance, jnp.zeros_like(fresh[0]), (keep, fresh))[1]


def project(weights: Weights, x: Array) -> Array:
    """With time and batch as one axis, which makes an update faster."""
    return dense(weights, jax.lax.collapse(x, 0, 2)).reshape(*x.shape[:2], -1)


def by_head(x: Array) -> Array:
    return x.reshape(*x.shape[:2], HEADS, -1)


def unit(x: Array) -> Array:
    return x * jax.lax.rsqrt(jnp.sum(x * x, -1, keepdims=True) + 1e-6)


def gla_layer(_weights: Weights, *projected: Array) -> Array:
    q, k, v, forget = map(by_head, projected)
    return jax.lax.collapse(gla(q * HEAD_WIDTH**-0.5, k, v, softplus(forget) / -16), 2)


def delta_layer(_weights: Weights, *projected: Array) -> Array:
    q, k, v, forget, rate = map(by_head, projected)
    return jax.lax.collapse(delta(unit(q), unit(k), v, softplus(forget) / -16, sigmoid(rate)), 2)


def mamba_layer(weights: Weights, signal: Array, gate: Array) -> Array:
    padded = jnp.pad(signal, ((TAPS - 1, 0), (0, 0), (0, 0)))
    u = silu(sum(tap * padded[k : k + len(signal)] for k, tap in enumerate(weights["taps"])))
    low, write, read = jnp.split(project(weights["selection"], u), [RANK, RANK + STATE_SIZE], -1)
    step = softplus(project(weights["step"], low))
    return (mamba(-jnp.exp(weights["log_poles"]), u, step, write, read) + u) * silu(gate)


def mingru_layer(_weights: Weights, update: Array, candidate: Array) -> Array:
    return mingru(1 - sigmoid(update), sigmoid(update) * candidate)


# With the widths of the input's projections.
LAYERS: dict[Mixer, tuple[Callable[..., Array], list[int]]] = {
    "gla": (gla_layer, [WIDTH, WIDTH, WIDTH, WIDTH]),
    "delta": (delta_layer, [WIDTH, WIDTH, WIDTH, HEADS, HEADS]),
    "mamba": (mamba_layer, [CHANNELS, CHANNELS]),
    "mingru": (mingru_layer, [CHANNELS, CHANNELS]),
}


def mixing(model: Mixing, shape: tuple[int, int]) -> tuple[Weights, Loss, list[Array]]:
    layer, widths = LAYERS[model.mixer]

    def loss(weights: Weights, x: Array, y: Array) -> Array:
        mixed = layer(weights, *(project(projection, x) for projection in weights["inputs"]))
        prediction = project(weights["prediction"], jnp.tanh(project(weights["output"], mixed)))
        return jnp.mean(jnp.square(prediction - y))

    weights: Weights = {
        "inputs": [dense_weights(WIDTH, width) for width in widths],
        "output": dense_weights(widths[0], WIDTH),
        "prediction": dense_weights(WIDTH, 1),
    }
    if model.mixer == "mamba":
        weights |= {
            "taps": matrix(TAPS, CHANNELS),
            "selection": dense_weights(CHANNELS, RANK + 2 * STATE_SIZE),
            "step": dense_weights(RANK, CHANNELS),
            "log_poles": jnp.zeros((STATE_SIZE, CHANNELS)),
        }
    return weights, loss, [jax.random.normal(next(KEYS), (*shape, size)) for size in (WIDTH, 1)]


FAST: dict[Mixer, Callable[..., Array]] = {"gla": gla, "delta": delta, "mamba": mamba, "mingru": mingru}


def differentiate(
    model: Mixing, _mode: str, operands: list[equivalence.Array], upstream: equivalence.Array
) -> tuple[equivalence.Array, list[equivalence.Array]]:
    """Runs the fast form for recurrences.check."""
    output, backward = jax.vjp(FAST[model.mixer], *map(jnp.asarray, operands))
    return np.asarray(output), [np.asarray(gradient) for gradient in backward(jnp.asarray(upstream))]
