"""The mixers in PyTorch, in the forms that are fastest on a processor. recurrences.py has the plain ones.

With heads, sequences are [batch, head, time, features]. Without, they are [time, batch, features].
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.autograd.function import FunctionCtx
from torch.nn import functional

from equivalence import Array
from workloads import CHANNELS, HEAD_WIDTH, HEADS, RANK, STATE_SIZE, TAPS, WIDTH, Mixer, Mixing

CHUNK = 32  # positions that meet in products


def in_chunks(*sequences: Tensor) -> list[Tensor]:
    return [x.unflatten(2, (-1, CHUNK)) for x in sequences]


def gla(q: Tensor, k: Tensor, v: Tensor, log_decay: Tensor) -> Tensor:
    """Attention within a chunk, and a state between chunks. Strong decays would overflow `k / decayed`."""
    q, k, v, log_decay = in_chunks(q, k, v, log_decay)
    decayed = log_decay.cumsum(3).exp()
    q, k = q * decayed, k / decayed
    starts = [torch.zeros(*k.shape[:2], k.size(-1), v.size(-1), device=k.device)]
    for written, decay in zip((k.mT @ v).unbind(2), decayed[..., -1, :, None].unbind(2), strict=True):
        starts.append(decay * (starts[-1] + written))
    return (q @ torch.stack(starts[:-1], 2) + (q @ k.mT).tril() @ v).flatten(2, 3)


def delta_scan(*parts: Tensor) -> Tensor:
    state = torch.zeros(*parts[0].shape[:2], parts[1].size(-1), parts[0].size(-1), device=parts[0].device)
    outputs = []
    for value, key, query, scores, write, decay in zip(*(x.unbind(2) for x in parts), strict=True):
        corrections = value - key @ state
        outputs.append(query @ state + scores @ corrections)
        state = decay * state + write @ corrections
    return torch.cat(outputs, 2)


def delta(
    scan: Callable[..., Tensor], q: Tensor, k: Tensor, v: Tensor, log_decay: Tensor, rate: Tensor
) -> Tensor:
    """A chunk's corrections depend on each other through a triangular system, which no state enters."""
    q, k, v, log_decay, rate = in_chunks(q, k, v, log_decay, rate)
    elapsed = log_decay.cumsum(3)
    decayed, between = elapsed.exp(), (elapsed - elapsed.mT).tril().exp().tril()
    overlaps = rate * between * (k @ k.mT)
    identity = torch.eye(CHUNK, device=k.device)
    inverse = torch.linalg.solve_triangular(overlaps.float(), identity, upper=False, unitriangular=True)
    mixture = inverse * rate.mT
    values, keys = mixture @ v, (mixture * decayed.mT) @ k
    parts = values, keys, decayed * q, between * (q @ k.mT), between[..., -1:, :] * k.mT, decayed[..., -1:, :]
    return scan(*parts)


def mamba_step(
    state: Tensor, poles: Tensor, fresh: Tensor, step: Tensor, write: Tensor, read: Tensor
) -> tuple[Tensor, Tensor]:
    state = (poles * step[:, None]).exp_().mul_(state).addcmul_(write[..., None], fresh[:, None])
    return state, contract(read[..., None], state, 1)


def mamba_step_back(
    of_state: Tensor, of_poles: Tensor, upstream: Tensor, before: Tensor, after: Tensor, *operands: Tensor
) -> tuple[Tensor, ...]:
    """Updates the first two in place, and returns the gradients of the position's own operands."""
    poles, fresh, step, write, read = operands
    of_state.addcmul_(read[..., None], upstream[:, None])
    of_fresh, of_write = contract(write[..., None], of_state, 1), contract(fresh[:, None], of_state, 2)
    of_exponent = of_state.mul_((poles * step[:, None]).exp_()) * before
    of_poles.addcmul_(of_exponent, step[:, None])
    return of_fresh, of_exponent.mul_(poles).sum(1), of_write, contract(upstream[:, None], after, 2)


def contract(vectors: Tensor, matrices: Tensor, axis: int) -> Tensor:
    """A product is faster eagerly, but only a sum fuses with its neighbours."""
    if torch.compiler.is_compiling():
        return (vectors * matrices).sum(axis)
    return (vectors.mT @ matrices if axis == 1 else vectors @ matrices.mT).squeeze(1)


class SelectiveScan(torch.autograd.Function):
    """Every entry has its own decay, so chunks give no products. A step at a time stays in the cache."""

    @staticmethod
    def forward(context: FunctionCtx, mode: str, poles: Tensor, *sequences: Tensor) -> Tensor:
        advance = torch.compile(mamba_step) if mode == "compile" else mamba_step
        poles, context.mode = poles.detach(), mode
        positions = list(zip(*(x.detach().contiguous().unbind(0) for x in sequences), strict=True))
        states, outputs = [torch.zeros(sequences[0].size(1), *poles.shape, device=poles.device)], []
        for position in positions:
            state, output = advance(states[-1], poles, *position)
            states.append(state)
            outputs.append(output)
        context.kept = poles, positions, states
        return torch.stack(outputs)

    @staticmethod
    def backward(context: FunctionCtx, upstream: Tensor) -> tuple[Tensor | None, ...]:
        retreat = torch.compile(mamba_step_back) if context.mode == "compile" else mamba_step_back
        poles, positions, states = context.kept
        of_state, of_poles, gradients = torch.zeros_like(states[0]), torch.zeros_like(states[0]), []
        for row in reversed(upstream.contiguous().unbind(0)):
            after = states.pop()
            gradients.append(retreat(of_state, of_poles, row, states[-1], after, poles, *positions.pop()))
        return None, of_poles.sum(0), *(torch.stack(rows[::-1]) for rows in zip(*gradients, strict=True))


class LinearScan(torch.autograd.Function):
    """One operation in place for each position, and nothing on autograd's tape."""

    @staticmethod
    def forward(context: FunctionCtx, keep: Tensor, fresh: Tensor) -> Tensor:
        states = fresh.clone()
        rows, keeps = states.unbind(0), keep.unbind(0)
        for t in range(1, len(rows)):
            rows[t].addcmul_(keeps[t], rows[t - 1])
        context.save_for_backward(keep, states)
        return states

    @staticmethod
    def backward(context: FunctionCtx, upstream: Tensor) -> tuple[Tensor, Tensor]:
        keep, states = context.saved_tensors
        of_fresh, of_keep = upstream.clone(memory_format=torch.contiguous_format), torch.empty_like(keep)
        rows, keeps = of_fresh.unbind(0), keep.unbind(0)
        for t in range(len(rows) - 1, 0, -1):
            rows[t - 1].addcmul_(keeps[t], rows[t])
        of_keep[0].zero_()
        torch.mul(of_fresh[1:], states[:-1], out=of_keep[1:])
        return of_keep, of_fresh


def outside_graph(scan: Callable[..., Tensor], mode: str) -> Callable[..., Tensor]:
    """torch.compile would unroll the loop, so it gets only what surrounds it."""
    hidden: Callable[..., Tensor] = torch.compiler.disable(scan) if mode == "compile" else scan
    return hidden


def by_head(x: Tensor) -> Tensor:
    return x.unflatten(2, (HEADS, -1)).transpose(1, 2)


def unit(x: Tensor) -> Tensor:
    return x * torch.rsqrt(x.square().sum(-1, keepdim=True) + 1e-6)


def projections(*widths: int) -> nn.ModuleList:
    return nn.ModuleList(nn.Linear(WIDTH, width) for width in widths)


class GLA(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.inputs = projections(WIDTH, WIDTH, WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v, forget = (by_head(layer(x)) for layer in self.inputs)
        return gla(q * HEAD_WIDTH**-0.5, k, v, functional.softplus(forget) / -16).transpose(1, 2).flatten(2)


class Delta(nn.Module):
    def __init__(self, mode: str) -> None:
        super().__init__()
        self.inputs = projections(WIDTH, WIDTH, WIDTH, HEADS, HEADS)
        self.scan = outside_graph(delta_scan, mode)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v, forget, rate = (by_head(layer(x)) for layer in self.inputs)
        mixed = delta(self.scan, unit(q), unit(k), v, functional.softplus(forget) / -16, rate.sigmoid())
        return mixed.transpose(1, 2).flatten(2)


class Mamba(nn.Module):
    def __init__(self, mode: str) -> None:
        super().__init__()
        self.inputs = projections(CHANNELS, CHANNELS)
        self.taps = nn.Parameter(torch.rand(TAPS, CHANNELS) - 0.5)
        self.selection = nn.Linear(CHANNELS, RANK + 2 * STATE_SIZE)
        self.step = nn.Linear(RANK, CHANNELS)
        self.log_poles = nn.Parameter(torch.zeros(STATE_SIZE, CHANNELS))
        self.mode, self.scan = mode, outside_graph(SelectiveScan.apply, mode)

    def forward(self, x: Tensor) -> Tensor:
        signal, gate = (layer(x) for layer in self.inputs)
        padded = functional.pad(signal, (0, 0, 0, 0, TAPS - 1, 0))
        u = functional.silu(sum(tap * padded[k : k + len(x)] for k, tap in enumerate(self.taps.unbind(0))))
        low, write, read = self.selection(u).split([RANK, STATE_SIZE, STATE_SIZE], -1)
        step = functional.softplus(self.step(low))
        # The scan stays in f32, since autocast would reach its forward pass and not its backward one.
        with torch.autocast(x.device.type, enabled=False):
            sequences = [sequence.float() for sequence in (step * u, step, write, read)]
            recalled = self.scan(self.mode, -self.log_poles.exp(), *sequences)
        return (recalled + u) * functional.silu(gate)


class MinGRU(nn.Module):
    def __init__(self, mode: str) -> None:
        super().__init__()
        self.inputs = projections(CHANNELS, CHANNELS)
        self.scan = outside_graph(LinearScan.apply, mode)

    def forward(self, x: Tensor) -> Tensor:
        update, candidate = (layer(x) for layer in self.inputs)
        update = update.sigmoid()
        return self.scan(1 - update, update * candidate)


class MixingRegressor(nn.Module):
    def __init__(self, model: Mixing, mode: str) -> None:
        super().__init__()
        if model.has_heads:
            self.mixer = GLA() if model.mixer == "gla" else Delta(mode)
        else:
            self.mixer = Mamba(mode) if model.mixer == "mamba" else MinGRU(mode)
        self.output = nn.Linear(WIDTH if model.has_heads else CHANNELS, WIDTH)
        self.prediction = nn.Linear(WIDTH, 1)
        if mode == "compile":
            self.compile()

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return functional.mse_loss(self.prediction(torch.tanh(self.output(self.mixer(x)))), y)


def differentiate(
    model: Mixing, mode: str, operands: list[Array], upstream: Array
) -> tuple[Array, list[Array]]:
    """Runs the fast form for recurrences.check, whose sequences have time first."""
    leaves = [torch.tensor(x, dtype=torch.float32, requires_grad=True) for x in operands]
    forms: dict[Mixer, Callable[..., Tensor]] = {
        "gla": gla,
        "delta": partial(delta, delta_scan),
        "mamba": lambda poles, u, step, *rest: SelectiveScan.apply(mode, poles, step * u, step, *rest),
        "mingru": LinearScan.apply,
    }
    time = 2 if model.has_heads else 0
    output = forms[model.mixer](*(x.movedim(0, time) for x in leaves)).movedim(time, 0)
    gradients = torch.autograd.grad(output, leaves, torch.tensor(upstream, dtype=torch.float32))
    return output.detach().numpy(), [gradient.numpy() for gradient in gradients]
