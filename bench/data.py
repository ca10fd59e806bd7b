"""Writes files of random examples for the real `train` command."""

import itertools
import json
import math
import random
from pathlib import Path

from workloads import Attending, Language, Mixing, Regression, Workload

FEWEST_BATCHES = 4  # so that no update finds its batch in the cache from the one before
RESERVED_TOKENS = 2  # <unk> and </s>


def write_series(path: Path, workload: Workload, inputs: int, batches: int = FEWEST_BATCHES) -> None:
    draw = random.Random(1)

    def series(width: int) -> list[list[float]]:
        return [[round(draw.uniform(-1, 1), 3) for _ in range(width)] for _ in range(workload.length)]

    with path.open("w") as file:
        for _ in range(batches * workload.batch):
            print(json.dumps({"x": series(inputs), "y": series(1)}), file=file)


def write_text(path: Path, workload: Workload, vocabulary: int) -> None:
    """Every token occurs, so the vocabularies come out at the workload's size."""
    draw, count = random.Random(1), vocabulary - RESERVED_TOKENS
    batches = max(FEWEST_BATCHES, math.ceil(count / (workload.batch * (workload.length - 1))))
    words = itertools.cycle(draw.sample([f"w{n}" for n in range(count)], count))
    letters = itertools.cycle(draw.sample([chr(0x4E00 + n) for n in range(count)], count))
    with path.open("w", encoding="utf-8") as file:
        for _ in range(batches * workload.batch):
            source = "".join(itertools.islice(letters, workload.length))
            target = " ".join(itertools.islice(words, workload.length - 1))
            print(target if isinstance(workload.model, Language) else f"{source}\t{target}", file=file)


def write_examples(stem: Path, workload: Workload) -> Path:
    if isinstance(workload.model, Regression | Mixing | Attending):
        write_series(stem.with_suffix(".jsonl"), workload, workload.model.inputs)
        return stem.with_suffix(".jsonl")
    write_text(stem.with_suffix(".tsv"), workload, workload.model.vocabulary)
    return stem.with_suffix(".tsv")
