"""The workloads in PyTorch, with its fused layers and fused Adam.

The mode says how a step that is written in Python runs: as it is, under TorchScript, or compiled.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

import peer
from workloads import CLIP, RATE, Regression, Translation, Workload

MODES: dict[str, Callable[[nn.Module], Any]] = {
    "eager": lambda module: module,
    "script": torch.jit.script,
    "compile": torch.compile,
}


class Regressor(nn.Module):
    def __init__(self, model: Regression) -> None:
        super().__init__()
        self.rnn = (nn.LSTM if model.cell == "lstm" else nn.GRU)(model.inputs, model.width)
        self.prediction = nn.Linear(model.width, 1)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        states, _ = self.rnn(x)
        return functional.mse_loss(self.prediction(states), y)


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


def make_update(workload: Workload, mode: str) -> peer.Update:
    torch.manual_seed(1)
    torch.set_flush_denormal(True)
    network: nn.Module
    if isinstance(workload.model, Regression):
        network = Regressor(workload.model)
        batch = [torch.randn(workload.length, workload.batch, size) for size in (workload.model.inputs, 1)]
    else:
        network = Translator(workload.model, mode)
        batch = [
            torch.randint(workload.model.vocabulary, (workload.batch, workload.length)) for _ in range(3)
        ]
    parameters = list(network.parameters())
    optimizer = torch.optim.Adam(parameters, lr=RATE, fused=True)

    def update() -> None:
        optimizer.zero_grad()
        network(*batch).backward()
        nn.utils.clip_grad_norm_(parameters, CLIP, foreach=True)
        optimizer.step()

    return update


if __name__ == "__main__":
    peer.main(make_update, list(MODES))
