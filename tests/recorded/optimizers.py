"""Records where PyTorch's optimisers, schedules and label smoothing take training/classes.seq.

Each line of training/runs.tsv has the flags of a run, and then the log-probability that its weights give each
example of training/examples.tsv. Every update is a whole epoch, less the last word's example, which is not
trained on, so that its row of the table has no gradient.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.optim import SGD, Adadelta, Adam, AdamW, Optimizer, RMSprop, lr_scheduler

UPDATES = 12
# A word, two numbers and a class.
EXAMPLES = [
    (0, (1.0, -2.0), 0),
    (1, (0.5, 0.25), 1),
    (0, (-1.0, 3.0), 2),
    (1, (2.0, 1.0), 0),
    (2, (1.0, 1.0), 1),
]


@dataclass
class Run:
    flags: str
    optimizer: Callable[[list[torch.Tensor]], Optimizer]
    schedule: Callable[[Optimizer], lr_scheduler.LRScheduler] | None = None
    smoothing: float = 0
    clip: float = 5


def plain(weights: list[torch.Tensor]) -> Optimizer:
    return SGD(weights, lr=0.5)


def warm_cosine(optimizer: Optimizer) -> lr_scheduler.LRScheduler:
    rise = lr_scheduler.LinearLR(optimizer, start_factor=1 / 4, total_iters=3)
    fall = lr_scheduler.CosineAnnealingLR(optimizer, UPDATES - 4, eta_min=0.1)
    return lr_scheduler.SequentialLR(optimizer, [rise, fall], [4])


SGD_FLAGS = "--optimizer sgd --rate 0.5"
RUNS = [
    Run(f"{SGD_FLAGS} --momentum 0.9 --clip 0.3", lambda w: SGD(w, lr=0.5, momentum=0.9), clip=0.3),
    Run(f"{SGD_FLAGS} --weight-decay 0.1 --clip 0.3", lambda w: SGD(w, lr=0.5, weight_decay=0.1), clip=0.3),
    Run("--rate 0.05 --weight-decay 0.1", lambda w: Adam(w, lr=0.05, weight_decay=0.1)),
    Run("--rate 0.05 --beta1 0.5 --beta2 0.9 --epsilon 0.01", lambda w: Adam(w, 0.05, (0.5, 0.9), 0.01)),
    Run("--optimizer adamw --rate 0.2", lambda w: AdamW(w, lr=0.2)),
    Run("--optimizer adadelta --rate 10", lambda w: Adadelta(w, lr=10)),
    Run("--optimizer rmsprop --rate 0.02", lambda w: RMSprop(w, lr=0.02)),
    Run("--optimizer rmsprop --rate 0.01 --momentum 0.5", lambda w: RMSprop(w, lr=0.01, momentum=0.5)),
    Run(f"{SGD_FLAGS} --label-smoothing 0.2", plain, smoothing=0.2),
    Run(
        f"{SGD_FLAGS} --schedule step --decay 0.3 --decay-every 5",
        plain,
        lambda o: lr_scheduler.StepLR(o, 5, 0.3),
    ),
    Run(f"{SGD_FLAGS} --schedule cosine --warmup 4 --min-rate 0.1", plain, warm_cosine),
    Run(f"{SGD_FLAGS} --schedule linear", plain, lambda o: lr_scheduler.LinearLR(o, 1, 0, UPDATES)),
]


def train(run: Run) -> list[float]:
    words, x, y = (torch.tensor(column) for column in zip(*EXAMPLES, strict=True))
    matrix, table = torch.full((3, 2), 0.1, requires_grad=True), torch.full((3, 3), 0.2, requires_grad=True)
    optimizer = run.optimizer([matrix, table])
    schedule = run.schedule(optimizer) if run.schedule else None
    for _ in range(UPDATES):
        optimizer.zero_grad()
        logits = x @ matrix.T + table[words]
        torch.nn.functional.cross_entropy(logits[:-1], y[:-1], label_smoothing=run.smoothing).backward()
        torch.nn.utils.clip_grad_norm_([matrix, table], run.clip)
        optimizer.step()
        if schedule:
            schedule.step()
    scores: list[float] = (
        -torch.nn.functional.cross_entropy(x @ matrix.T + table[words], y, reduction="none")
    ).tolist()
    return scores


def record_all() -> None:
    folder = Path(__file__).parent / "training"
    (folder / "examples.tsv").write_text("".join(f"w{word}\t{a} {b}\tc{y}\n" for word, (a, b), y in EXAMPLES))
    lines = [f"{run.flags}\t" + " ".join(f"{score:.9g}" for score in train(run)) + "\n" for run in RUNS]
    (folder / "runs.tsv").write_text("".join(lines))
