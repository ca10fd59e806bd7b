"""The twin of examples/nanogpt. It prints a row of the table of bench/nanogpt, in whose folder it runs.

usage: torch_nanogpt.py eager|compile UPDATES

Only the updates are timed, after one that compiles. Seq's time includes starting, reading and saving.
"""

import math
import sys
import time
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH, HEADS, LAYERS, CONTEXT = 128, 4, 4, 64
BATCH, WARMUP, RATE, MIN_RATE = 12, 100, 4e-3, 1e-4


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.hidden_norm = (nn.LayerNorm(WIDTH, bias=False) for _ in range(2))
        self.project = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.join = nn.Linear(WIDTH, WIDTH, bias=False)
        self.up = nn.Linear(WIDTH, 4 * WIDTH, bias=False)
        self.down = nn.Linear(4 * WIDTH, WIDTH, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.project(self.attention_norm(x)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        heads = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.join(heads.transpose(1, 2).flatten(2))
        return x + self.down(functional.gelu(self.up(self.hidden_norm(x))))


class Model(nn.Module):
    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.empty(vocabulary, WIDTH))
        self.places = nn.Parameter(torch.empty(CONTEXT, WIDTH))
        self.stack = nn.Sequential(*(Layer() for _ in range(LAYERS)), nn.LayerNorm(WIDTH, bias=False))
        for weight in self.parameters():
            if weight.ndim == 2:
                nn.init.normal_(weight, std=0.02)

    def forward(self, pieces: Tensor) -> Tensor:
        """The loss. A piece has one more character than the context."""
        top = self.stack(functional.embedding(pieces[:, :-1], self.table) + self.places)
        return functional.cross_entropy(top.flatten(0, 1) @ self.table.T, pieces[:, 1:].flatten())


def rate_at(update: int, updates: int) -> float:
    if update <= WARMUP:
        return RATE * update / WARMUP
    return MIN_RATE + (RATE - MIN_RATE) * (1 + math.cos(math.pi * (update - WARMUP) / (updates - WARMUP))) / 2


def main(mode: str, updates: int) -> None:
    torch.manual_seed(1)
    torch.set_flush_denormal(True)
    texts = [Path(f"{part}.txt").read_text() for part in ("train", "test")]
    numbers = {character: number for number, character in enumerate(sorted(set(texts[0])))}
    train, test = (torch.tensor([numbers[character] for character in text]) for text in texts)
    pieces = train.unfold(0, CONTEXT + 1, 1)

    model = Model(len(numbers))
    weights = list(model.parameters())
    groups = [
        {"params": [weight for weight in weights if weight.ndim == rank], "weight_decay": decay}
        for rank, decay in ((2, 0.1), (1, 0))
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    loss_of = torch.compile(model) if mode == "compile" else model
    loss_of(pieces[torch.arange(BATCH)]).backward()

    started = time.perf_counter()
    for update in range(1, updates + 1):
        for group in optimizer.param_groups:
            group["lr"] = rate_at(update, updates)
        optimizer.zero_grad()
        loss_of(pieces[torch.randint(len(pieces), [BATCH])]).backward()
        nn.utils.clip_grad_norm_(weights, 1, foreach=True)
        optimizer.step()
    seconds = time.perf_counter() - started

    held_out = test.unfold(0, CONTEXT + 1, CONTEXT)
    with torch.no_grad():
        loss = sum(model(batch) * len(batch) for batch in held_out.split(64)) / len(held_out)
    print(f"| PyTorch ({mode}) | {seconds:.1f} | {loss:.3f} |")


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("eager", "compile"):
        sys.exit(__doc__)
    main(sys.argv[1], int(sys.argv[2]))
