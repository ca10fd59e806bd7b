"""The workloads in JAX: the whole update under one `jit`, with `scan` over time.

Sequences are [time, batch, features], and every product that does not read the state is made before the scan.
"""

import itertools
import os
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array
from jax.nn import sigmoid

import peer
from jax_layers import KEYS, Loss, Weights, dense, dense_weights, matrix
from jax_mixers import differentiate, mixing
from workloads import CLIP, GATES, RATE, Cell, Language, Mixing, Regression, Translation, Workload

# On a GPU, JAX's default is TF32, and so is its "bfloat16". Only the named algorithm rounds to bf16.
PRODUCTS = {"f32": "highest", "tf32": "tensorfloat32", "bf16": "BF16_BF16_F32"}
# By default XLA leaves loops out of its CUDA graphs, so the host launches every step.
LOOPS_IN_GRAPHS = [
    "--xla_gpu_enable_command_buffer=+WHILE",
    "--xla_gpu_command_buffer_unroll_loops=true",
    "--xla_gpu_graph_min_graph_size=1",
]


def norm_weights(width: int) -> Weights:
    return {"gain": jnp.ones(width), "shift": jnp.zeros(width)}


def norm(weights: Weights, x: Array) -> Array:
    y: Array = weights["gain"] * jax.nn.standardize(x) + weights["shift"]
    return y


def cell_weights(cell: Cell, inputs: int, width: int) -> Weights:
    outputs = GATES[cell] * width
    recurrent = dense_weights(width, outputs) if cell == "gru" else matrix(width, outputs)
    weights: Weights = {"input": dense_weights(inputs, outputs), "recurrent": recurrent}
    if cell == "normlstm":
        weights |= {"sums_norm": norm_weights(outputs), "memory_norm": norm_weights(width)}
    if cell == "peephole":
        weights["peepholes"] = [jnp.zeros(width) for _ in range(3)]
    return weights


def gru_step(weights: Weights, h: Array, projected: Array) -> tuple[Array, Array]:
    reset, update, fresh = jnp.split(projected, 3, axis=-1)
    reset_h, update_h, recalled = jnp.split(dense(weights["recurrent"], h), 3, axis=-1)
    keep = sigmoid(update + update_h)
    h = (1 - keep) * jnp.tanh(fresh + sigmoid(reset + reset_h) * recalled) + keep * h
    return h, h


def lstm_step(
    weights: Weights, state: tuple[Array, Array], projected: Array
) -> tuple[tuple[Array, Array], Array]:
    """With norms or peepholes, if it has the weights for them."""
    h, c = state
    sums = projected + h @ weights["recurrent"]
    has_norms, peepholes = "sums_norm" in weights, weights.get("peepholes")
    admit, forget, candidate, output = jnp.split(
        norm(weights["sums_norm"], sums) if has_norms else sums, 4, -1
    )
    if peepholes:
        admit, forget = admit + peepholes[0] * c, forget + peepholes[1] * c
    c = sigmoid(forget) * c + sigmoid(admit) * jnp.tanh(candidate)
    if peepholes:
        output += peepholes[2] * c
    h = sigmoid(output) * jnp.tanh(norm(weights["memory_norm"], c) if has_norms else c)
    return (h, c), h


def run_cell(cell: Cell, weights: Weights, x: Array, reverse: bool = False) -> Array:
    projected = dense(weights["input"], x)
    zeros = jnp.zeros((x.shape[1], projected.shape[2] // GATES[cell]))
    if cell == "gru":
        return jax.lax.scan(partial(gru_step, weights), zeros, projected, reverse=reverse)[1]
    return jax.lax.scan(partial(lstm_step, weights), (zeros, zeros), projected, reverse=reverse)[1]


def cross_entropy(logits: Array, target: Array) -> Array:
    chosen = jnp.take_along_axis(logits, target[..., None], axis=-1)
    return jnp.mean(jax.nn.logsumexp(logits, axis=-1, keepdims=True) - chosen)


def regression(model: Regression, shape: tuple[int, int]) -> tuple[Weights, Loss, list[Array]]:
    def loss(weights: Weights, x: Array, y: Array) -> Array:
        prediction = dense(weights["prediction"], run_cell(model.cell, weights["rnn"], x))
        return jnp.mean(jnp.square(prediction - y))

    weights = {
        "rnn": cell_weights(model.cell, model.inputs, model.width),
        "prediction": dense_weights(model.width, 1),
    }
    return weights, loss, [jax.random.normal(next(KEYS), (*shape, size)) for size in (model.inputs, 1)]


def language(model: Language, shape: tuple[int, int]) -> tuple[Weights, Loss, list[Array]]:
    def loss(weights: Weights, previous: Array, target: Array) -> Array:
        states = weights["table"][previous]
        for layer in weights["layers"]:
            states = run_cell("lstm", layer, states)
        return cross_entropy(dense(weights["logits"], states), target)

    weights = {
        "table": matrix(model.vocabulary, model.width),
        "layers": [cell_weights("lstm", model.width, model.width) for _ in range(2)],
        "logits": dense_weights(model.width, model.vocabulary),
    }
    return weights, loss, [jax.random.randint(next(KEYS), shape, 0, model.vocabulary) for _ in range(2)]


def translation(model: Translation, shape: tuple[int, int]) -> tuple[Weights, Loss, list[Array]]:
    def loss(weights: Weights, source: Array, previous: Array, target: Array) -> Array:
        x, embedded = weights["source_table"][source], weights["target_table"][previous]
        directions = [run_cell("gru", weights["forward"], x), run_cell("gru", weights["backward"], x, True)]
        memory = jnp.concatenate(directions, axis=-1)
        keys = dense(weights["keys"], memory)

        def step(h: Array, projected: Array) -> tuple[Array, tuple[Array, Array]]:
            scores = jnp.tanh(keys + h @ weights["query"]) @ weights["score"]
            context = jnp.sum(jax.nn.softmax(scores, axis=0)[..., None] * memory, axis=0)
            h, _ = gru_step(weights["decoder"], h, projected + context @ weights["context"])
            return h, (h, context)

        start = jnp.tanh(dense(weights["start"], memory[0]))
        _, (states, contexts) = jax.lax.scan(step, start, dense(weights["decoder"]["input"], embedded))
        readout = jnp.tanh(dense(weights["readout"], jnp.concatenate([states, contexts, embedded], axis=-1)))
        return cross_entropy(dense(weights["logits"], readout), target)

    width = model.width
    weights = {
        "source_table": matrix(model.vocabulary, width),
        "target_table": matrix(model.vocabulary, width),
        "forward": cell_weights("gru", width, width),
        "backward": cell_weights("gru", width, width),
        "start": dense_weights(2 * width, width),
        "keys": dense_weights(2 * width, width),
        "query": matrix(width, width),
        "score": matrix(width, 1)[:, 0],
        "decoder": cell_weights("gru", width, width),
        "context": matrix(2 * width, 3 * width),
        "readout": dense_weights(4 * width, width),
        "logits": dense_weights(width, model.vocabulary),
    }
    return weights, loss, [jax.random.randint(next(KEYS), shape, 0, model.vocabulary) for _ in range(3)]


def configure(setup: peer.Setup) -> None:
    """Must come before the first array, which starts XLA."""
    jax.config.update("jax_platforms", setup.device)  # or else it would fall back on the processor
    if setup.device == "cuda" or setup.precision != "f32":
        jax.config.update("jax_default_matmul_precision", PRODUCTS[setup.precision])
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # it would take three quarters of the GPU's memory
    if setup.in_graph:
        os.environ["XLA_FLAGS"] = " ".join([*os.environ.get("XLA_FLAGS", "").split(), *LOOPS_IN_GRAPHS])


def make_update(workload: Workload, setup: peer.Setup) -> peer.Update:
    configure(setup)
    model, shape = workload.model, (workload.length, workload.batch)
    if isinstance(model, Regression):
        weights, loss, batch = regression(model, shape)
    elif isinstance(model, Mixing):
        weights, loss, batch = mixing(model, shape)
    elif isinstance(model, Language):
        weights, loss, batch = language(model, shape)
    else:
        assert isinstance(model, Translation)
        weights, loss, batch = translation(model, shape)

    def adam(state: tuple[Weights, Weights, Weights], count: int, batch: list[Array]) -> tuple[Weights, ...]:
        weights, mean, square = state
        gradients = jax.grad(loss)(weights, *batch)
        norm = jnp.sqrt(sum(jnp.sum(g * g) for g in jax.tree.leaves(gradients)))
        scale = jnp.minimum(1, CLIP / norm)
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * scale * g, mean, gradients)
        square = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * jnp.square(scale * g), square, gradients)
        step = RATE * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        weights = jax.tree.map(lambda w, m, s: w - step * m / (jnp.sqrt(s) + 1e-8), weights, mean, square)
        return weights, mean, square

    compiled, counts = jax.jit(adam, donate_argnums=0), itertools.count(1)
    state = (weights, jax.tree.map(jnp.zeros_like, weights), jax.tree.map(jnp.zeros_like, weights))

    def update() -> None:
        nonlocal state
        state = jax.block_until_ready(compiled(state, next(counts), batch))

    return update


if __name__ == "__main__":
    peer.main(make_update, differentiate, lambda workload: workload.jax_modes)
