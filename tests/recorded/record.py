"""Records PyTorch's loss and gradients, in float64, for the programs in this folder.

usage: python record.py     (needs PyTorch; rewrites NAME.json beside each NAME.seq)

A recording holds `vocabulary_sizes` by port, `weights` and `gradients` by path (flat, row-major), the
batch's mean `loss`, and its `examples`. In an example, a series is an array of arrays, and text or a label
is an array of token indices, without the end token.

The weights are drawn in Seq's layout and rearranged for torch.nn's own cells, so autograd hands the
gradients back in Seq's layout. Examples run one at a time, which leaves no mask to get wrong.
"""

import json
import math
import random
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

END_TOKEN = 1

Example = dict[str, Tensor]


class Recording:
    """Draws weights and inputs, and remembers the weights by path."""

    def __init__(self, seed: int, **vocabulary_sizes: int) -> None:
        self.random = random.Random(seed)
        self.vocabulary_sizes = vocabulary_sizes
        self.weights: dict[str, Tensor] = {}

    def numbers(self, *shape: int) -> Tensor:
        # Multiples of 1/64 are short in decimal and exact in float32.
        values = [self.random.randint(-56, 56) / 64 for _ in range(math.prod(shape))]
        return torch.tensor(values).reshape(shape)

    def tokens(self, port: str, length: int) -> Tensor:
        choices = [token for token in range(self.vocabulary_sizes[port]) if token != END_TOKEN]
        return torch.tensor(self.random.choices(choices, k=length), dtype=torch.long)

    def weight(self, path: str, *shape: int) -> Tensor:
        self.weights[path] = self.numbers(*shape).requires_grad_()
        return self.weights[path]

    def affine(self, path: str, outputs: int, inputs: int) -> tuple[Tensor, Tensor]:
        return self.weight(f"{path}.W", outputs, inputs), self.weight(f"{path}.b", outputs)

    def dense(self, path: str, outputs: int, inputs: int) -> Callable[..., Tensor]:
        matrix, bias = self.affine(path, outputs, inputs)
        return lambda *parts: functional.linear(torch.cat(parts, dim=-1), matrix, bias)

    def lstm_parameters(self, path: str, inputs: int, size: int) -> dict[str, Tensor]:
        torch_order = ("input", "forget", "candidate", "output")
        gates = [self.affine(f"{path}.{gate}", size, inputs + size) for gate in torch_order]
        matrix = torch.cat([matrix for matrix, _ in gates])
        return {
            "weight_ih": matrix[:, :inputs],
            "weight_hh": matrix[:, inputs:],
            "bias_ih": torch.cat([bias for _, bias in gates]),
            "bias_hh": torch.zeros(4 * size),
        }

    def gru_parameters(self, path: str, inputs: int, size: int) -> dict[str, Tensor]:
        reset, reset_bias = self.affine(f"{path}.reset", size, inputs + size)
        update, update_bias = self.affine(f"{path}.update", size, inputs + size)
        fresh, fresh_bias = self.affine(f"{path}.fresh", size, inputs)
        recalled, recalled_bias = self.affine(f"{path}.recalled", size, size)
        return {
            "weight_ih": torch.cat([reset[:, :inputs], update[:, :inputs], fresh]),
            "weight_hh": torch.cat([reset[:, inputs:], update[:, inputs:], recalled]),
            "bias_ih": torch.cat([reset_bias, update_bias, fresh_bias]),
            "bias_hh": torch.cat([torch.zeros(2 * size), recalled_bias]),
        }

    def save(self, name: str, examples: list[Example], losses: Callable[[Example], Tensor]) -> None:
        """`losses` gives an example's terms of the mean: one for each position, or one in all."""
        loss = torch.cat([losses(example) for example in examples]).mean()
        gradients = torch.autograd.grad(loss, list(self.weights.values()))
        fields = {
            "vocabulary_sizes": json.dumps(self.vocabulary_sizes),
            "weights": tensors_as_json(self.weights),
            "examples": as_lines("[]", [example_as_json(example) for example in examples]),
            "loss": json.dumps(loss.item()),
            "gradients": tensors_as_json(dict(zip(self.weights, gradients, strict=True))),
        }
        text = as_lines("{}", [f'"{key}": {value}' for key, value in fields.items()])
        Path(__file__).with_name(f"{name}.json").write_text(text + "\n")


def as_lines(brackets: str, items: list[str]) -> str:
    return brackets[0] + "\n " + ",\n".join(items).replace("\n", "\n ") + "\n" + brackets[1]


def example_as_json(example: Example) -> str:
    return json.dumps({port: value.tolist() for port, value in example.items()}, separators=(",", ":"))


def tensors_as_json(tensors: dict[str, Tensor]) -> str:
    def flat(tensor: Tensor) -> str:
        return ",".join(f"{value:.12g}" for value in tensor.flatten().tolist())

    return as_lines("{}", [f'"{path}": [{flat(tensor)}]' for path, tensor in tensors.items()])


def run_layer(layer: nn.RNNBase, directions: list[dict[str, Tensor]], x: Tensor) -> Tensor:
    """A one-layer nn.LSTM or nn.GRU on one sequence, which torch.nn would refuse if it were empty."""
    if len(x) == 0:
        return torch.zeros(0, len(directions) * layer.hidden_size)
    parameters = {
        name + suffix: tensor
        for suffix, direction in zip(("_l0", "_l0_reverse"), directions, strict=False)
        for name, tensor in direction.items()
    }
    states: Tensor = torch.func.functional_call(layer, parameters, (x,), strict=True)[0]
    return states


def row_or_zeros(rows: Tensor, index: int) -> Tensor:
    """Seq's `first` and `last`."""
    return rows[index] if len(rows) else torch.zeros(rows.shape[1])


def record_lstm() -> None:
    inputs, size, outputs = 3, 7, 2
    recording = Recording(seed=1)
    parameters = recording.lstm_parameters("rnn", inputs, size)
    prediction = recording.dense("prediction", outputs, size)

    def losses(example: Example) -> Tensor:
        states = run_layer(nn.LSTM(inputs, size), [parameters], example["signal"])
        return (prediction(states) - example["filtered"]).square().mean(dim=1)

    examples = [
        {"signal": recording.numbers(length, inputs), "filtered": recording.numbers(length, outputs)}
        for length in (4, 1, 9, 0, 4, 6)
    ]
    recording.save("lstm", examples, losses)


def record_gru() -> None:
    words, classes, width, size = 11, 3, 5, 7
    recording = Recording(seed=2, **{"text": words, "class": classes})
    table = recording.weight("x.table", words, width)
    parameters = recording.gru_parameters("rnn", width, size)
    logits = recording.dense("logits", classes, size)

    def losses(example: Example) -> Tensor:
        states = run_layer(nn.GRU(width, size), [parameters], table[example["text"]])
        return functional.cross_entropy(logits(row_or_zeros(states, -1))[None], example["class"])[None]

    examples = [
        {"text": recording.tokens("text", length), "class": torch.tensor([label])}
        for length, label in ((3, 0), (8, 2), (0, 1), (1, 2), (5, 1), (8, 0))
    ]
    recording.save("gru", examples, losses)


def record_pronounce() -> None:
    letters, phones, width, size = 9, 7, 3, 5
    recording = Recording(seed=3, word=letters, phones=phones)
    letter_table = recording.weight("memory.x.table", letters, width)
    encoder = [recording.gru_parameters(f"memory.both.{way}", width, size) for way in ("forward", "backward")]
    phone_table = recording.weight("writer.y.table", phones, width)
    start = recording.dense("writer.start", size, 2 * size)
    v = recording.weight("writer.context.scores.v", size)
    hidden = recording.dense("writer.context.scores.hidden", size, size + 2 * size)
    decoder = recording.gru_parameters("writer.rnn", width + 2 * size, size)
    readout = recording.dense("writer.readout", size, size + 2 * size + width)
    logits = recording.dense("writer.logits", phones, size)
    cell, end = nn.GRUCell(width + 2 * size, size), torch.tensor([END_TOKEN])

    def losses(example: Example) -> Tensor:
        memory = run_layer(nn.GRU(width, size, bidirectional=True), encoder, letter_table[example["word"]])
        state, rows = start(row_or_zeros(memory, 0)).tanh(), []
        for y in phone_table[torch.cat([end, example["phones"]])]:
            scores = hidden(state.expand(len(memory), size), memory).tanh() @ v
            context = scores.softmax(dim=0) @ memory
            state = torch.func.functional_call(cell, decoder, (torch.cat([y, context]), state), strict=True)
            rows.append(logits(readout(state, context, y).tanh()))
        targets = torch.cat([example["phones"], end])
        return functional.cross_entropy(torch.stack(rows), targets, reduction="none")

    examples = [
        {"word": recording.tokens("word", read), "phones": recording.tokens("phones", written)}
        for read, written in ((4, 3), (1, 5), (7, 1), (0, 2), (3, 0), (6, 6))
    ]
    recording.save("pronounce", examples, losses)


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    record_lstm()
    record_gru()
    record_pronounce()
