"""Translates with the weights of examples/multi30k in PyTorch, under a batched beam search.

The search is Seq's: a hypothesis that ends keeps its place in the beam, and a sentence leaves the batch once
nothing open could beat its best. It prints a line for each line in, and then the seconds that it took without
starting Python and importing PyTorch.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

END = 1
MOST_TOKENS = 100


class Translator:
    def __init__(self, path: Path) -> None:
        with safe_open(path, "pt") as file:
            self.weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            self.source_numbers = {
                word: i for i, word in enumerate(json.loads(file.metadata()["vocabulary.de"]))
            }
            self.target_words: list[str] = json.loads(file.metadata()["vocabulary.en"])
        self.table = self.weights["writer.y.table"]
        self.width, embedding = self.weights["writer.start.b"].numel(), self.table.size(1)
        self.scale = embedding**0.5
        self.encoder = nn.GRU(embedding, self.width, bidirectional=True, batch_first=True)
        forward, backward = (self.gru(f"memory.both.{way}") for way in ("forward", "backward"))
        self.encoder.load_state_dict(dict(zip(self.encoder.state_dict(), forward + backward, strict=True)))
        self.first_step, self.second_step = self.gru("writer.query"), self.gru("writer.s")
        scorer = self.weights["writer.context.scores.hidden.W"]
        self.to_query, self.to_key = (
            scorer[:, : self.width].contiguous(),
            scorer[:, self.width :].contiguous(),
        )

    def gru(self, path: str) -> list[Tensor]:
        """The four tensors of PyTorch's GRU."""
        names = ("reset", "update", "fresh", "recalled")
        reset, update, fresh, recalled = (self.weights[f"{path}.{name}.W"] for name in names)
        *biases, recalled_bias = (self.weights[f"{path}.{name}.b"] for name in names)
        gates, inputs = torch.cat([reset, update]), fresh.size(1)
        return [
            torch.cat([gates[:, :inputs], fresh]),
            torch.cat([gates[:, inputs:], recalled]),
            torch.cat(biases),
            torch.cat([torch.zeros(2 * self.width), recalled_bias]),
        ]

    def dense(self, path: str, x: Tensor) -> Tensor:
        return functional.linear(x, self.weights[f"{path}.W"], self.weights[f"{path}.b"])

    def encode(self, sentences: list[list[str]]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The memory, its keys, 0 or -inf for each of its positions, and the decoder's first state."""
        numbers = [torch.tensor([self.source_numbers.get(word, 0) for word in words]) for words in sentences]
        embedded = [self.weights["memory.x.table"][row] * self.scale for row in numbers]
        packed, _ = self.encoder(nn.utils.rnn.pack_sequence(embedded))
        memory, lengths = nn.utils.rnn.pad_packed_sequence(packed, batch_first=True)
        keys = functional.linear(memory, self.to_key, self.weights["writer.context.scores.hidden.b"])
        mask = torch.where(torch.arange(memory.size(1)) < lengths[:, None], 0, -torch.inf)
        return memory, keys, mask, self.dense("writer.start", memory.sum(1) / lengths[:, None]).tanh()

    def step(
        self, state: Tensor, tokens: Tensor, memory: Tensor, keys: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The next state and log-probabilities. Like the state and tokens, they go by sentence and beam."""
        y = self.table[tokens.flatten()]
        query = torch.gru_cell(y * self.scale, state.flatten(0, 1), *self.first_step)
        asked = functional.linear(query, self.to_query).unflatten(0, tokens.shape)
        scores = (asked[:, :, None] + keys[:, None]).tanh_() @ self.weights["writer.context.scores.v"]
        context = torch.bmm((scores + mask[:, None]).softmax(2), memory).flatten(0, 1)
        state = torch.gru_cell(context, query, *self.second_step)
        readout = self.dense("writer.readout", torch.cat([state, context, y], 1)).tanh_()
        logits = functional.linear(readout, self.table, self.weights["writer.bias"])
        return state.unflatten(0, tokens.shape), logits.log_softmax(1).unflatten(0, tokens.shape)


def search(model: Translator, sentences: list[list[str]], beam: int, alpha: float) -> list[list[int]]:
    """The sentences are sorted, the longest first."""
    memory, keys, mask, state = model.encode(sentences)
    count, size = len(sentences), len(model.target_words)
    state, history = state[:, None], torch.full((count, 1, 1), END)
    scores, places, owners = torch.zeros(count, 1), torch.full((count,), beam), torch.arange(count)
    best_scores, best = torch.full((count,), -torch.inf), [list[int]() for _ in sentences]
    for position in range(1, MOST_TOKENS + 2):
        state, following = model.step(state, history[:, :, -1], memory, keys, mask)
        if position > MOST_TOKENS:
            following[:, :, torch.arange(size) != END] = -torch.inf
        scores, picks = following.add_(scores[:, :, None]).flatten(1).topk(beam)
        scores[torch.arange(beam) >= places[:, None]] = -torch.inf
        rows, parents, tokens = torch.arange(len(owners))[:, None], picks // size, picks % size
        state, history = state[rows, parents], torch.cat([history[rows, parents], tokens[:, :, None]], 2)

        ended = (tokens == END) & scores.isfinite()
        final, which = torch.where(ended, scores / ((5 + position) / 6) ** alpha, -torch.inf).max(1)
        for row in (final > best_scores).nonzero().flatten().tolist():
            best[owners[row]] = history[row, which[row], 1:-1].tolist()
        best_scores, places = torch.maximum(best_scores, final), places - ended.sum(1)
        scores[ended | (scores / ((6 + MOST_TOKENS) / 6) ** alpha <= best_scores[:, None])] = -torch.inf
        going = scores.isfinite().any(1)
        if not going.any():
            break
        if not going.all():
            memory, keys, mask, state, history = (
                memory[going],
                keys[going],
                mask[going],
                state[going],
                history[going],
            )
            scores, places, owners, best_scores = (
                scores[going],
                places[going],
                owners[going],
                best_scores[going],
            )
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description="Translates lines of German.")
    parser.add_argument("--weights", type=Path, required=True)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--beam", type=int, required=True)
    parser.add_argument("--length-penalty", type=float, required=True)
    parser.add_argument("--batch", type=int, required=True)
    options = parser.parse_args()
    started = time.perf_counter()
    torch.set_grad_enabled(False)
    torch.set_flush_denormal(True)
    model = Translator(options.weights)
    sentences = [line.split() for line in options.data.read_text().splitlines()]
    order, lines = sorted(range(len(sentences)), key=lambda i: -len(sentences[i])), [""] * len(sentences)
    for first in range(0, len(order), options.batch):
        members = order[first : first + options.batch]
        outputs = search(model, [sentences[i] for i in members], options.beam, options.length_penalty)
        for i, tokens in zip(members, outputs, strict=True):
            lines[i] = " ".join(model.target_words[token] for token in tokens)
    sys.stdout.write("".join(f"{line}\n" for line in [*lines, time.perf_counter() - started]))


if __name__ == "__main__":
    main()
