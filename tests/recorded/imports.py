"""PyTorch models for `seqc import`: each one's state_dict, some inputs, and what it gives for them."""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file, save_model
from torch import Tensor, nn
from torch.nn.utils import parametrizations

FOLDER = Path(__file__).parent / "imports"
SOURCE = ["<pad>", "the", "<UNK>", "cat", "sat", "café"]
TAGS = ["NOUN", "DET", "VERB"]
TARGET = ["<pad>", "<sos>", "a", "<eos>", "b", "c"]
SENTENCES = ["the cat sat", "café", "the dog sat the café"]


class Stacks(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(3, 5, num_layers=2, bidirectional=True)
        self.gru = nn.GRU(10, 4, num_layers=3)
        self.rnn = nn.RNN(4, 3, bidirectional=True, bias=False)
        self.relu = nn.RNN(6, 4, nonlinearity="relu")
        self.norm = nn.LayerNorm(4)
        self.head = nn.Sequential(nn.Linear(4, 6, bias=False), nn.Tanh(), nn.Linear(6, 2))

    def forward(self, x: Tensor) -> Tensor:
        for layer in (self.lstm, self.gru, self.rnn, self.relu):
            x, _ = layer(x)
        return self.head(self.norm(x))


class Cells(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.gru, self.rnn = nn.LSTMCell(3, 5), nn.GRUCell(5, 4), nn.RNNCell(4, 3)
        self.pair = nn.GRU(3, 2, num_layers=2)
        self.gain = nn.Parameter(torch.ones(2))

    def forward(self, x: Tensor) -> Tensor:
        first = second = third = None
        states = []
        for row in x:
            first = self.lstm(row, first)
            second = self.gru(first[0], second)
            third = self.rnn(second, third)
            states.append(third)
        return self.gain * self.pair(torch.stack(states))[0]


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(SOURCE), 4)
        self.gru = nn.GRU(4, 3, bidirectional=True)
        self.out = nn.Linear(6, len(TAGS))

    def forward(self, source: Tensor, _target: Tensor) -> Tensor:
        return self.out(self.gru(self.embedding(source))[0])


class Translator(nn.Module):
    """Its target has a start token and no unknown one."""

    def __init__(self) -> None:
        super().__init__()
        self.source, self.target = nn.Embedding(len(SOURCE), 4), nn.Embedding(len(TARGET), 4)
        self.encoder, self.decoder = nn.GRU(4, 5), nn.GRU(4, 5)
        self.out = nn.Linear(5, len(TARGET))

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        previous = torch.cat([torch.tensor([TARGET.index("<sos>")]), target[:-1]])
        return self.out(self.decoder(self.target(previous), self.encoder(self.source(source))[1])[0])


class Tied(nn.Module):
    """Its output layer is its embedding and has no bias, and its norm sees small numbers."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding, self.gru, self.norm = nn.Embedding(len(TARGET), 4), nn.GRU(4, 4), nn.RMSNorm(4)
        self.out = nn.Linear(4, len(TARGET), bias=False)
        self.out.weight = self.embedding.weight

    def forward(self, target: Tensor) -> Tensor:
        previous = torch.cat([torch.tensor([TARGET.index("<eos>")]), target[:-1]])
        return self.out(self.norm(self.gru(self.embedding(previous))[0] / 100))


def causal(convolution: nn.Conv1d) -> nn.Sequential:
    reach = convolution.dilation[0] * (convolution.kernel_size[0] - 1)
    return nn.Sequential(nn.ConstantPad1d((reach, 0), 0), convolution)


class Filters(nn.Module):
    """Convolutions side by side, each of which the program writes in another way."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Linear(3, 4, bias=False), nn.BatchNorm1d(4))
        self.dilated = causal(nn.Conv1d(4, 2, 3, dilation=2, bias=False))
        self.depthwise = causal(nn.Conv1d(4, 4, 3, groups=4))
        self.backward = parametrizations.weight_norm(nn.Conv1d(4, 2, 3, padding=1))
        self.parted = causal(parametrizations.weight_norm(nn.Conv1d(4, 2, 2), dim=2))
        self.blocks = causal(nn.Conv1d(4, 6, 2, groups=2))
        self.norm = nn.BatchNorm1d(16, eps=0.1, affine=False)
        self.framed = nn.Conv1d(16, 2, 3, stride=2, padding=1)
        self.strided = nn.Sequential(
            nn.Conv1d(16, 4, 3, stride=2, dilation=2, padding=2, groups=2), nn.BatchNorm1d(4, eps=0.01)
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x).T[None]
        filters = (self.dilated, self.depthwise, self.backward, self.parted, self.blocks)
        y = self.norm(torch.cat([layer(x) for layer in filters], dim=1)).tanh()
        halved = torch.cat([self.framed(y), self.strided(y)], dim=1)
        return halved[0].T.reshape(-1, 3)[: x.shape[2]]


class Attentions(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(3, 4)
        self.encoded = nn.TransformerEncoderLayer(4, 2, dim_feedforward=6)
        self.causal = nn.MultiheadAttention(4, 2, bias=False)
        self.cross = nn.MultiheadAttention(4, 2, kdim=3, vdim=2)

    def forward(self, x: Tensor) -> Tensor:
        y = self.encoded(self.first(x))
        y = y + self.causal(y, y, y, attn_mask=torch.ones(len(x), len(x)).triu(1).bool())[0]
        return self.cross(y, x, x[:, 1:])[0]


class Gated(nn.Module):
    """Named and shaped as a seqc.torch.Layer is, with a matrix and a number for each of two heads."""

    def __init__(self) -> None:
        super().__init__()
        self.keep = nn.ParameterDict({"W": torch.zeros(2, 2, 2), "b": torch.zeros(2, 2)})
        self.speed = nn.Parameter(torch.zeros(2))
        self.normed = nn.ParameterDict({"gain": torch.zeros(4)})

    def forward(self, x: Tensor) -> Tensor:
        h, states = torch.zeros(2, 2), []
        for row in x.reshape(-1, 2, 2):
            keep = (torch.einsum("hij,hj->hi", self.keep["W"], row) + self.keep["b"]).sigmoid()
            h = keep * h + self.speed[:, None] * row
            states.append(h.flatten())
        return nn.functional.rms_norm(torch.stack(states), (4,), self.normed["gain"], 1e-5)


class Mixed(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding, self.rnn, self.out = nn.Embedding(len(SOURCE), 4), Gated(), nn.Linear(4, len(TAGS))

    def forward(self, source: Tensor, _target: Tensor) -> Tensor:
        return self.out(self.rnn(self.embedding(source)))


def prepared(model: nn.Module, name: str, dtype: torch.dtype) -> nn.Module:
    """Saves random weights in `dtype`, and returns the model with just those numbers in float64."""
    for parameter in model.parameters():
        parameter.uniform_(-0.9, 0.9)
    for norm in model.modules():
        if isinstance(norm, nn.BatchNorm1d):
            norm.get_buffer("running_mean").uniform_(-0.9, 0.9)
            norm.get_buffer("running_var").uniform_(0.05, 2)
    save_file(model.to(dtype).state_dict(), FOLDER / f"{name}.safetensors", {"format": "pt"})
    return model.double().eval()


def write_lines(name: str, lines: list[str]) -> None:
    (FOLDER / name).write_text("".join(f"{line}\n" for line in lines))


def record_series(model: nn.Module, name: str) -> None:
    inputs = [torch.randn(length, 3).mul(8).round().div(8) for length in (1, 7)]
    write_lines(f"{name}.jsonl", [json.dumps({"x": x.tolist()}) for x in inputs])
    write_lines(f"{name}.out", [json.dumps(model(x).tolist()) for x in inputs])


def record_scores(model: nn.Module, name: str, tokens: list[str], targets: list[str], end: str) -> None:
    scores = []
    for sentence, target in zip(SENTENCES, targets, strict=True):
        source = [SOURCE.index(word if word in SOURCE else "<UNK>") for word in sentence.split()]
        wanted = torch.tensor([tokens.index(token) for token in f"{target} {end}".split()])
        logits = model(torch.tensor(source), wanted)
        scores.append(str(-nn.functional.cross_entropy(logits, wanted, reduction="sum").item()))
    write_lines(f"{name}.tsv", [f"{a}\t{b}" for a, b in zip(SENTENCES, targets, strict=True)])
    write_lines(f"{name}.out", scores)


def save_shards(state: dict[str, Tensor], name: str) -> None:
    files = {key: f"{name}-{2 if key.startswith('gru') else 1}-of-2.safetensors" for key in state}
    for file in set(files.values()):
        save_file({key: tensor for key, tensor in state.items() if files[key] == file}, FOLDER / file)
    write_lines(f"{name}.safetensors.index.json", [json.dumps({"metadata": {}, "weight_map": files})])


def record_tied() -> None:
    """In float32, as the norm's default epsilon goes by the type."""
    model = Tied().float()
    state = {name: t.contiguous().clone() for name, t in model.state_dict().items()}
    save_file(state, FOLDER / "tied.safetensors")
    save_model(model, str(FOLDER / "tied_once.safetensors"))
    save_shards(state, "tied")
    targets = ["a b", "c", "c c a b"]
    wanted = [torch.tensor([TARGET.index(token) for token in f"{line} <eos>".split()]) for line in targets]
    losses = [nn.functional.cross_entropy(model(tokens), tokens, reduction="sum") for tokens in wanted]
    write_lines("tied.txt", targets)
    write_lines("tied.out", [str(-loss.item()) for loss in losses])


def save_refused() -> None:
    modules = {
        "extended": nn.MultiheadAttention(4, 2, add_bias_kv=True),
        "spectral": parametrizations.spectral_norm(nn.Linear(3, 4)),
        "untracked": nn.BatchNorm1d(4, track_running_stats=False),
    }
    save_file(nn.ModuleDict(modules).half().state_dict(), FOLDER / "refused.safetensors")


def record_all() -> None:
    torch.manual_seed(0)
    write_lines("source.txt", SOURCE)
    write_lines("tags.json", [json.dumps(TAGS)])
    write_lines("target.json", [json.dumps({token: TARGET.index(token) for token in sorted(TARGET)})])
    tags = ["DET NOUN VERB", "NOUN", "VERB NOUN VERB DET DET"]
    with torch.no_grad():
        record_series(prepared(Stacks(), "stacks", torch.float32), "stacks")
        record_series(prepared(Cells(), "cells", torch.float16), "cells")
        record_scores(prepared(Tagger(), "tagger", torch.bfloat16), "tagger", TAGS, tags, "")
        translator = prepared(Translator(), "translator", torch.float64)
        record_scores(translator, "translator", TARGET, ["a b", "c", "c c a b"], "<eos>")
        record_tied()
        record_series(prepared(Filters(), "filters", torch.float32), "filters")
        record_series(prepared(Attentions(), "attentions", torch.float32), "attentions")
        record_scores(prepared(Mixed(), "mixed", torch.float32), "mixed", TAGS, tags, "")
        save_refused()
