"""Causal attention in PyTorch, in the forms that are fastest on a processor. pairs.py has the plain ones.

Sequences are [batch, head, time, features], or [batch, time, features] for the additive scorer.
The scorers use tanh(x) = 2 sigmoid(2x) - 1, which is cheaper, and drop the constant, which softmax ignores.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.autograd.function import FunctionCtx
from torch.nn import functional

from equivalence import Array
from torch_mixers import by_head, outside_graph, projections
from workloads import CAP, DISTANCES, HIDDEN, WIDTH, Attending

CHUNK = 128  # queries that meet their past at once
STORED_CHUNK = 16  # the same, where each pair has a vector in memory
BLOCK = 64  # queries that share the keys of their windows


def distances(queries: int, keys: int, device: torch.device) -> Tensor:
    """The last query is at the last key."""
    return torch.arange(keys - queries, keys, device=device)[:, None] - torch.arange(keys, device=device)


def as_scores(visible: Tensor) -> Tensor:
    return torch.where(visible, 0, -torch.inf)


def in_chunks(score: Callable[..., Tensor], q: Tensor, k: Tensor, v: Tensor, chunk: int = CHUNK) -> Tensor:
    """Each chunk of queries meets only the keys up to its end, which saves nearly half of the square."""
    k, v, end, outputs = k.contiguous(), v.contiguous(), 0, []
    for queries in q.split(chunk, -2):
        end += queries.size(-2)
        scores = score(queries, k[..., :end, :], as_scores(distances(queries.size(-2), end, q.device) >= 0))
        outputs.append(scores.softmax(-1) @ v[..., :end, :])
    return torch.cat(outputs, -2)


def dot(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Compiled, `baddbmm` runs about twice as fast as a product and a sum."""

    def score(queries: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
        return torch.baddbmm(mask, queries, keys.mT, alpha=q.size(-1) ** -0.5)

    return in_chunks(score, q.flatten(0, 1), k.flatten(0, 1), v.flatten(0, 1)).view(q.shape)


def spans(x: Tensor, window: int) -> Tensor:
    """For each block, its own positions and a window's worth before them. A window is whole blocks."""
    padded = functional.pad(x, (0, 0, window, 0))
    if not torch.compiler.is_compiling():  # compiled, this gives a wrong gradient in PyTorch 2.10
        return padded.unfold(2, window + BLOCK, BLOCK).mT
    shifted = (padded.narrow(2, start, x.size(2)) for start in range(0, window + 1, BLOCK))
    return torch.cat([part.unflatten(2, (-1, BLOCK)) for part in shifted], 3)


def windowed(window: int, mode: str, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    span, blocks = window + BLOCK, q.unflatten(2, (-1, BLOCK))
    k, v = spans(k, window), spans(v, window)
    apart = distances(BLOCK, span, q.device)
    exists = torch.arange(-window, q.size(2), device=q.device).unfold(0, span, BLOCK)[:, None] >= 0
    mask = as_scores((apart >= 0) & (apart < window) & exists)
    if mode.endswith("sdpa"):  # its fused kernel takes only four axes
        mixed = functional.scaled_dot_product_attention(
            *(x.flatten(0, 1) for x in (blocks, k, v)), mask[None]
        )
    else:
        mixed = ((blocks * q.size(-1) ** -0.5) @ k.mT + mask).softmax(-1) @ v
    return mixed.reshape(q.shape)


def capped(q: Tensor, k: Tensor, v: Tensor, bias: Tensor) -> Tensor:
    def score(queries: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
        apart = distances(queries.size(2), keys.size(2), q.device).clamp(0, DISTANCES - 1)
        return torch.add(bias[apart] + mask, (queries @ keys.mT).sigmoid(), alpha=2 * CAP)

    return in_chunks(score, q * (2 / CAP * q.size(-1) ** -0.5), k, v)


def additive(q: Tensor, k: Tensor, v: Tensor, readout: Tensor) -> Tensor:
    def score(queries: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
        return (queries[:, :, None] + keys[:, None]).sigmoid_() @ (2 * readout) + mask

    return in_chunks(score, 2 * q, 2 * k, v, STORED_CHUNK)


def hidden(rows: Tensor, columns: Tensor) -> Tensor:
    """sigmoid(a + b) for each pair, from exp(-a) and exp(-b). Those would overflow beyond 88."""
    return (1 + rows[:, :, None] * columns[:, None]).reciprocal()


def read_out(queries: Tensor, keys: Tensor, readout: Tensor) -> Tensor:
    return (hidden(queries, keys) * readout).sum(-1)


def moments(rows: Tensor, columns: Tensor, upstream: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's weighted sums of the sigmoid and of its square. Their difference is that of its slope."""
    units = hidden(rows, columns)
    weighted = upstream[..., None] * units
    return weighted.sum(2), (weighted * units).sum(2)


class AdditiveScores(torch.autograd.Function):
    """Each compiled loop makes the hidden layer again. Left to itself, torch.compile would store it."""

    @staticmethod
    def forward(context: FunctionCtx, queries: Tensor, keys: Tensor, readout: Tensor) -> Tensor:
        context.kept = (-queries).exp(), (-keys).exp(), readout.detach()
        return torch.compile(read_out, dynamic=False)(*context.kept)

    @staticmethod
    def backward(context: FunctionCtx, upstream: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        queries, keys, readout = context.kept
        sums = torch.compile(moments, dynamic=False)
        by_query, by_key = sums(queries, keys, upstream), sums(keys, queries, upstream.mT)
        return readout * torch.sub(*by_query), readout * torch.sub(*by_key), by_query[0].sum((0, 1))


def fused_additive(q: Tensor, k: Tensor, v: Tensor, readout: Tensor) -> Tensor:
    def score(queries: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
        return AdditiveScores.apply(queries, keys, 2 * readout) + mask

    return in_chunks(score, 2 * q, 2 * k, v)


def choose_form(model: Attending, mode: str) -> Callable[..., Tensor]:
    """It takes the queries, keys and values, and then the scorer's weights."""
    if model.scorer == "additive":
        return outside_graph(fused_additive, mode) if mode == "compile" else additive
    if model.scorer == "capped":
        return capped
    if model.window:
        return partial(windowed, model.window, mode)
    return partial(functional.scaled_dot_product_attention, is_causal=True) if mode.endswith("sdpa") else dot


class AttendingRegressor(nn.Module):
    def __init__(self, model: Attending, mode: str) -> None:
        super().__init__()
        self.has_heads, self.attend = model.has_heads, choose_form(model, mode)
        self.inputs = projections(WIDTH, WIDTH, WIDTH) if model.has_heads else projections(HIDDEN, HIDDEN)
        self.bias = nn.Parameter(torch.zeros(DISTANCES)) if model.scorer == "capped" else None
        self.readout = nn.Parameter(torch.randn(HIDDEN) / HIDDEN**0.5) if model.scorer == "additive" else None
        self.output = nn.Linear(WIDTH, WIDTH)
        self.prediction = nn.Linear(WIDTH, 1)
        if mode.startswith("compile"):
            self.compile()

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        projected = [layer(x) for layer in self.inputs]
        weights = [weight for weight in (self.bias, self.readout) if weight is not None]
        if self.has_heads:
            mixed = self.attend(*map(by_head, projected), *weights).transpose(1, 2).flatten(2)
        else:
            mixed = self.attend(*projected, x, *weights)
        return functional.mse_loss(self.prediction(torch.tanh(self.output(mixed))), y)


def differentiate(
    model: Attending, mode: str, operands: list[Array], upstream: Array
) -> tuple[Array, list[Array]]:
    """Runs the fast form for pairs.check, whose sequences have time first."""
    leaves = [torch.tensor(x, dtype=torch.float32, requires_grad=True) for x in operands]
    form = choose_form(model, mode)

    def attend(q: Tensor, k: Tensor, v: Tensor, *weights: Tensor) -> Tensor:
        return form(q.movedim(0, -2), k.movedim(0, -2), v.movedim(0, -2), *weights).movedim(-2, 0)

    output = (torch.compile(attend) if mode == "compile" else attend)(*leaves)
    gradients = torch.autograd.grad(output, leaves, torch.tensor(upstream, dtype=torch.float32))
    return output.detach().numpy(), [gradient.numpy() for gradient in gradients]
