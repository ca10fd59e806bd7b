"""The workloads in PyTorch, with its fused layers and fused Adam.

The mode says how a step that is written in Python runs: as it is, under TorchScript, or compiled.
For attention it may also be `sdpa`, PyTorch's fused kernel, or `compile+sdpa`, which compiles the rest.
`cudnn` is a stock layer that must run in cuDNN, if it is on a GPU.
"""

import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch._inductor.cpu_vec_isa import pick_vec_isa
from torch.nn import functional

import peer
import torch_attention
import torch_cuda
import torch_mixers
from equivalence import Array
from workloads import CLIP, RATE, Attending, Language, Mixing, Regression, Translation, Workload

MODES: dict[str, Callable[[nn.Module], Any]] = {
    "eager": lambda module: module,
    "script": torch.jit.script,
    "compile": torch.compile,
}


class NormedStep(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.sums_norm = nn.LayerNorm(4 * width)
        self.memory_norm = nn.LayerNorm(width)

    def forward(self, sums: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        admit, forget, candidate, output = self.sums_norm(sums).chunk(4, dim=1)
        c = torch.sigmoid(forget) * c + torch.sigmoid(admit) * torch.tanh(candidate)
        return torch.sigmoid(output) * torch.tanh(self.memory_norm(c)), c


class PeepholeStep(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.to_input, self.to_forget, self.to_output = (nn.Parameter(torch.zeros(width)) for _ in range(3))

    def forward(self, sums: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        admit, forget, candidate, output = sums.chunk(4, dim=1)
        kept = torch.sigmoid(forget + self.to_forget * c) * c
        c = kept + torch.sigmoid(admit + self.to_input * c) * torch.tanh(candidate)
        return torch.sigmoid(output + self.to_output * c) * torch.tanh(c), c


class OwnLayer(nn.Module):
    """Runs one of those over time, with the input's products made beforehand."""

    def __init__(self, model: Regression, mode: str) -> None:
        super().__init__()
        self.fresh = nn.Linear(model.inputs, 4 * model.width)
        self.recalled = nn.Parameter(torch.randn(model.width, 4 * model.width) / model.width**0.5)
        step = (NormedStep if model.cell == "normlstm" else PeepholeStep)(model.width)
        # TorchScript takes the whole loop. torch.compile would unroll it, so that gets only the step.
        self.step = torch.compile(step) if mode == "compile" else step

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        h = torch.zeros(x.size(1), self.recalled.size(0), device=x.device)
        c, states = torch.zeros_like(h), []
        for fresh in self.fresh(x).unbind(0):
            h, c = self.step(torch.addmm(fresh, h, self.recalled), c)
            states.append(h)
        return torch.stack(states), c


class Regressor(nn.Module):
    def __init__(self, model: Regression, mode: str) -> None:
        super().__init__()
        if model.cell in ("lstm", "gru"):
            self.rnn = (nn.LSTM if model.cell == "lstm" else nn.GRU)(model.inputs, model.width)
        else:
            self.rnn = torch.jit.script(OwnLayer(model, mode)) if mode == "script" else OwnLayer(model, mode)
        if mode == "cudnn":
            self.rnn = torch_cuda.InCuDNN(self.rnn)
        self.prediction = nn.Linear(model.width, 1)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        states, _ = self.rnn(x)
        return functional.mse_loss(self.prediction(states), y)


class Predictor(nn.Module):
    def __init__(self, model: Language) -> None:
        super().__init__()
        self.table = nn.Embedding(model.vocabulary, model.width)
        self.rnn = nn.LSTM(model.width, model.width, num_layers=2)
        self.logits = nn.Linear(model.width, model.vocabulary)

    def forward(self, previous: Tensor, target: Tensor) -> Tensor:
        states, _ = self.rnn(self.table(previous))
        return functional.cross_entropy(self.logits(states).flatten(0, 1), target.flatten())


class DecoderStep(nn.Module):
    """Additive attention, then a GRU. `memory` and `keys` are [batch, source, features]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width)
        self.score = nn.Linear(width, 1, bias=False)
        self.cell = nn.GRUCell(3 * width, width)

    def forward(self, state: Tensor, embedded: Tensor, memory: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
        scores = self.score(torch.tanh(self.query(state).unsqueeze(1) + keys))
        context = torch.bmm(scores.transpose(1, 2).softmax(dim=2), memory).squeeze(1)
        return self.cell(torch.cat([embedded, context], dim=1), state), context


class Translator(nn.Module):
    def __init__(self, model: Translation, mode: str) -> None:
        super().__init__()
        width = model.width
        self.source_table = nn.Embedding(model.vocabulary, width)
        self.target_table = nn.Embedding(model.vocabulary, width)
        self.encoder = nn.GRU(width, width, bidirectional=True, batch_first=True)
        self.keys = nn.Linear(2 * width, width, bias=False)
        self.start = nn.Linear(2 * width, width)
        self.step = MODES[mode](DecoderStep(width))
        self.readout = nn.Linear(4 * width, width)
        self.logits = nn.Linear(width, model.vocabulary)

    def forward(self, source: Tensor, previous: Tensor, target: Tensor) -> Tensor:
        memory, _ = self.encoder(self.source_table(source))
        keys, embedded = self.keys(memory), self.target_table(previous)
        state, states, contexts = torch.tanh(self.start(memory[:, 0])), [], []
        for position in embedded.unbind(1):
            state, context = self.step(state, position, memory, keys)
            states.append(state)
            contexts.append(context)
        features = torch.cat([torch.stack(states, dim=1), torch.stack(contexts, dim=1), embedded], dim=2)
        logits = self.logits(torch.tanh(self.readout(features)))
        return functional.cross_entropy(logits.flatten(0, 1), target.flatten())


def make_network(workload: Workload, mode: str) -> tuple[nn.Module, list[Tensor]]:
    """With a batch for it."""
    network: nn.Module
    if isinstance(workload.model, Regression):
        network = Regressor(workload.model, mode)
        batch = [torch.randn(workload.length, workload.batch, size) for size in (workload.model.inputs, 1)]
    elif isinstance(workload.model, Mixing):
        network, shape = torch_mixers.MixingRegressor(workload.model, mode), (workload.length, workload.batch)
        shape = shape[::-1] if workload.model.has_heads else shape
        batch = [torch.randn(*shape, size) for size in (workload.model.inputs, 1)]
    elif isinstance(workload.model, Attending):
        network = torch_attention.AttendingRegressor(workload.model, mode)
        batch = [torch.randn(workload.batch, workload.length, size) for size in (workload.model.inputs, 1)]
    elif isinstance(workload.model, Language):
        network = Predictor(workload.model)
        batch = list(torch.randint(workload.model.vocabulary, (2, workload.length, workload.batch)))
    else:
        network = Translator(workload.model, mode)
        batch = [
            torch.randint(workload.model.vocabulary, (workload.batch, workload.length)) for _ in range(3)
        ]
    return network, batch


def make_update(workload: Workload, setup: peer.Setup) -> peer.Update:
    is_on_gpu = setup.device == "cuda"
    if is_on_gpu:
        torch_cuda.choose_products(setup.precision)
    elif setup.mode.startswith("compile") and not pick_vec_isa():
        sys.exit("torch.compile would make no vector code here; see ENVIRONMENTS in training.py")
    torch.manual_seed(1)
    torch.set_flush_denormal(True)
    network, batch = make_network(workload, setup.mode)
    network, batch = network.to(setup.device), [x.to(setup.device) for x in batch]
    parameters = list(network.parameters())
    optimizer = torch.optim.Adam(parameters, lr=RATE, fused=True, capturable=is_on_gpu and setup.in_graph)

    def update() -> None:
        optimizer.zero_grad()
        with torch.autocast(setup.device, torch.bfloat16, enabled=setup.precision == "bf16"):
            loss = network(*batch)
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, CLIP, foreach=True)
        optimizer.step()

    if not is_on_gpu:
        return update
    return torch_cuda.waiting(torch_cuda.Captured(update, parameters) if setup.in_graph else update)


def differentiate(
    model: Mixing | Attending, mode: str, operands: list[Array], upstream: Array
) -> tuple[Array, list[Array]]:
    if isinstance(model, Attending):
        return torch_attention.differentiate(model, mode, operands, upstream)
    return torch_mixers.differentiate(model, mode, operands, upstream)


def modes_of(workload: Workload) -> list[str]:
    return list(dict.fromkeys(workload.torch_modes + workload.torch_modes_for_gpu))


if __name__ == "__main__":
    peer.main(make_update, differentiate, modes_of)
