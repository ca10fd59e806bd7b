"""The twin of examples/wnut17. It prints its seconds and test F1 for bench/wnut17, in whose folder it runs.

usage: torch_wnut17.py WEIGHTS LOSS SEED

It starts from Seq's untrained WEIGHTS, and fails unless its validation loss with them is LOSS. The time
covers the updates and the validations. Seq's also covers starting, reading and saving.
"""

import json
import math
import sys
import time
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

DROP, RATE, BATCH, EPOCHS, CLIP = 0.5, 0.004, 16, 15, 5
# oneDNN's LSTM takes no packed sequences, and is much the faster. These groups keep its padding small.
LONGEST_WORDS = (4, 8, 16, 1 << 30)


class Sentence(NamedTuple):
    words: Tensor
    spellings: list[Tensor]
    tags: Tensor


def read(path: str, words: dict[str, int], letters: dict[str, int], tags: dict[str, int]) -> list[Sentence]:
    blocks: list[list[list[str]]] = [[]]
    for line in Path(path).read_text().split("\n"):
        if line.strip():
            blocks[-1].append(line.split("\t"))
        else:
            blocks.append([])
    return [
        Sentence(
            torch.tensor([words.get(word.lower(), 0) for word, _ in block]),
            [torch.tensor([letters.get(letter, 0) for letter in word]) for word, _ in block],
            torch.tensor([tags[tag] for _, tag in block]),
        )
        for block in blocks
        if block
    ]


def lstm_from(weights: dict[str, Tensor], path: str) -> nn.LSTM:
    gates = ("input", "forget", "candidate", "output")
    matrix, bias = (torch.cat([weights[f"{path}.{gate}.{name}"] for gate in gates]) for name in "Wb")
    hidden = len(bias) // 4
    lstm = nn.LSTM(matrix.shape[1] - hidden, hidden)
    lstm.load_state_dict(
        {
            "weight_ih_l0": matrix[:, :-hidden],
            "weight_hh_l0": matrix[:, -hidden:],
            "bias_ih_l0": bias,
            "bias_hh_l0": 0 * bias,
        }
    )
    lstm.bias_hh_l0.requires_grad = False
    return lstm


def reverse(padded: Tensor, lengths: Tensor) -> Tensor:
    return padded[(lengths - 1 - torch.arange(len(padded))[:, None]).clamp(min=0), torch.arange(len(lengths))]


class Model(nn.Module):
    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.letters, self.words, self.matrix, self.bias, self.moves = (
            nn.Parameter(weights[path])
            for path in ("letters.table", "x.table", "result.W", "result.b", "moves")
        )
        self.spell, self.spell_back, self.read, self.read_back = (
            lstm_from(weights, path) for path in ("spelt.1", "spelt.2", "both.forward", "both.backward")
        )

    def spelt(self, spellings: list[Tensor]) -> Tensor:
        lengths, order = torch.tensor([len(word) for word in spellings]).sort()
        ends = torch.searchsorted(lengths, torch.tensor(LONGEST_WORDS[:-1]), right=True)
        groups = []
        for own, members in zip(lengths.tensor_split(ends), order.tensor_split(ends), strict=True):
            if len(own):
                letters = pad_sequence([spellings[member] for member in members.tolist()])
                pairs = (self.spell, letters), (self.spell_back, reverse(letters, own))
                states = (lstm(functional.embedding(x, self.letters))[0] for lstm, x in pairs)
                groups.append(torch.cat([each[own - 1, torch.arange(len(own))] for each in states], 1))
        return torch.cat(groups)[order.argsort()]

    def forward(self, batch: list[Sentence]) -> tuple[Tensor, Tensor]:
        """The scores, by position and sentence, and which of those exist."""
        lengths = torch.tensor([len(sentence.words) for sentence in batch])
        exists = torch.arange(int(lengths.max()))[:, None] < lengths
        words = functional.embedding(torch.cat([sentence.words for sentence in batch]), self.words)
        x = torch.cat([words, self.spelt([word for sentence in batch for word in sentence.spellings])], 1)
        x = functional.dropout(x, DROP, self.training)
        padded = x.new_zeros(len(batch), len(exists), x.shape[1]).index_put((exists.T,), x).transpose(0, 1)
        both = torch.cat(
            [self.read(padded)[0], reverse(self.read_back(reverse(padded, lengths))[0], lengths)], 2
        )
        return functional.linear(
            functional.dropout(both, DROP, self.training), self.matrix, self.bias
        ), exists


def crf_loss(scores: Tensor, exists: Tensor, moves: Tensor, batch: list[Sentence]) -> Tensor:
    tags = pad_sequence([sentence.tags for sentence in batch])
    right = (scores.gather(2, tags[..., None])[..., 0] * exists).sum() + (
        moves[tags[:-1], tags[1:]] * exists[1:]
    ).sum()
    steps = scores.unbind()
    paths = [steps[0]]
    for step in steps[1:]:
        paths.append((paths[-1][..., None] + moves).logsumexp(1) + step)
    ends = torch.stack(paths)[exists.sum(0) - 1, torch.arange(len(batch))]
    return (ends.logsumexp(1).sum() - right) / exists.sum()


def viterbi(scores: Tensor, exists: Tensor, moves: Tensor) -> list[list[int]]:
    best, links = scores[0], []
    for step, goes_on in zip(scores[1:], exists[1:, :, None], strict=True):
        reached, link = (best[..., None] + moves).max(1)
        best = torch.where(goes_on, reached + step, best)
        links.append(torch.where(goes_on, link, torch.arange(len(moves))))
    path = [best.argmax(1, keepdim=True)]
    for link in reversed(links):
        path.append(link.gather(1, path[-1]))
    return [
        row[:length] for row, length in zip(torch.cat(path[::-1], 1).tolist(), exists.sum(0), strict=True)
    ]


def spans(tags: list[str]) -> set[tuple[int, int, str]]:
    found, start = set(), 0
    for end, (tag, following) in enumerate(zip(tags, [*tags[1:], "O"], strict=True), 1):
        if tag == "O" or following != f"I-{tag[2:]}":
            if tag != "O":
                found.add((start, end, tag[2:]))
            start = end
    return found


def evaluate(model: Model, data: list[Sentence], names: list[str]) -> tuple[float, float]:
    """The loss and the span F1."""
    model.eval()
    torch.set_grad_enabled(False)
    loss, right, total = 0.0, 0, 0
    for first in range(0, len(data), 128):
        batch = data[first : first + 128]
        scores, exists = model(batch)
        loss += float(crf_loss(scores, exists, model.moves, batch) * exists.sum())
        for sentence, path in zip(batch, viterbi(scores, exists, model.moves), strict=True):
            wanted, found = (spans([names[tag] for tag in tags]) for tags in (sentence.tags.tolist(), path))
            right += len(wanted & found)
            total += len(wanted) + len(found)
    return loss / sum(len(sentence.words) for sentence in data), 2 * right / total


def fit(model: Model, train: list[Sentence], valid: list[Sentence], names: list[str]) -> Model:
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.Adam(weights, RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS * math.ceil(len(train) / BATCH))
    best, kept = -1.0, model
    for _ in range(EPOCHS):
        model.train()
        torch.set_grad_enabled(True)
        for members in torch.randperm(len(train)).split(BATCH):
            batch = [train[member] for member in members.tolist()]
            optimizer.zero_grad()
            scores, exists = model(batch)
            crf_loss(scores, exists, model.moves, batch).backward()
            nn.utils.clip_grad_norm_(weights, CLIP, foreach=True)
            optimizer.step()
            schedule.step()
        if (f1 := evaluate(model, valid, names)[1]) > best:
            best, kept = f1, deepcopy(model)
    return kept


def main(path: str, expected_loss: float, seed: int) -> None:
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    with safe_open(path, "pt") as file:
        paths = file.keys()
        model = Model({name: file.get_tensor(name) for name in paths})
        tokens = [json.loads(file.metadata()[f"vocabulary.{port}"]) for port in ("text", "spelling", "tags")]
    words, letters, tags = ({token: number for number, token in enumerate(own)} for own in tokens)
    files = "wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"
    train, valid, test = (read(name, words, letters, tags) for name in files)
    loss = evaluate(model, valid, tokens[2])[0]
    if not math.isclose(loss, expected_loss, rel_tol=1e-5):
        sys.exit(f"the twin's loss is {loss}, and Seq's is {expected_loss}")

    started = time.perf_counter()
    model = fit(model, train, valid, tokens[2])
    print(time.perf_counter() - started, evaluate(model, test, tokens[2])[1])


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]))
