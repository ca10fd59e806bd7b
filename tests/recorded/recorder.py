"""Draws weights and inputs, and writes a loss and its gradients as NAME.json.

A recording holds `vocabulary_sizes` by port, `weights` and `gradients` by path (flat, row-major), the
batch's mean `loss`, and its `examples`. In an example, a series is an array of arrays, and text or a label
is an array of token indices, without the end token. `"training": false` marks one made outside training.

Examples run one at a time, which leaves no mask to get wrong. The test splits a batch between two threads
only if it has eight examples or more.
"""

import json
import math
import random
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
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
        return self.chosen_weight(path, self.numbers(*shape))

    def chosen_weight(self, path: str, values: Tensor) -> Tensor:
        self.weights[path] = values.requires_grad_()
        return self.weights[path]

    def affine(self, path: str, outputs: int, inputs: int) -> tuple[Tensor, Tensor]:
        return self.weight(f"{path}.W", outputs, inputs), self.weight(f"{path}.b", outputs)

    def dense(self, path: str, outputs: int, inputs: int) -> Callable[..., Tensor]:
        matrix, bias = self.affine(path, outputs, inputs)
        return lambda *parts: functional.linear(torch.cat(parts, dim=-1), matrix, bias)

    def save(
        self, name: str, examples: list[Example], losses: Callable[[Example], Tensor], training: bool = True
    ) -> None:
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
        if not training:
            fields["training"] = "false"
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


def row_or_zeros(rows: Tensor, index: int) -> Tensor:
    """Seq's `first` and `last`."""
    return rows[index] if len(rows) else torch.zeros(rows.shape[1])


def squared_errors(prediction: Tensor, target: Tensor) -> Tensor:
    """Seq's default loss at each position of a series."""
    return (prediction - target).square().mean(dim=1)
