"""Records ten updates of updates/embedding.seq, with clipping and PyTorch's dense Adam.

The file is a recording as recorder.py describes, but with `rate`, `clip`, the `batch` size by which its
examples are taken in order, the gradient's `norms` and the `trained` weights in place of a loss and
gradients.
"""

import json
from pathlib import Path

import torch
from recorder import Recording, as_lines, example_as_json, squared_errors, tensors_as_json

UPDATES, BATCH, RATE, CLIP = 10, 8, 0.05, 0.5
ROWS = 80  # more than one thread's turn
NEVER_READ = 6  # at the end of the table


def record_all() -> None:
    recording = Recording(11, text=ROWS)
    table = recording.weight("x.table", ROWS, 19)
    hidden, result = recording.dense("hidden", 5, 19), recording.dense("result", 3, 5)
    lengths = [recording.random.randint(0, 3) for _ in range(UPDATES * BATCH)]
    examples = [
        {"text": recording.tokens("text", length) % (ROWS - NEVER_READ), "y": recording.numbers(length, 3)}
        for length in lengths
    ]
    fields = {
        "vocabulary_sizes": json.dumps(recording.vocabulary_sizes),
        "weights": tensors_as_json(recording.weights),
        "examples": as_lines("[]", [example_as_json(example) for example in examples]),
        "batch": str(BATCH),
        "rate": str(RATE),
        "clip": str(CLIP),
    }

    weights, norms = list(recording.weights.values()), []
    adam = torch.optim.Adam(weights, lr=RATE)
    for first in range(0, len(examples), BATCH):
        adam.zero_grad()
        batch = examples[first : first + BATCH]
        errors = [squared_errors(result(hidden(table[e["text"]]).tanh()), e["y"]) for e in batch]
        torch.cat(errors).mean().backward()
        norms.append(torch.nn.utils.clip_grad_norm_(weights, CLIP).item())
        adam.step()

    fields |= {"norms": json.dumps(norms), "trained": tensors_as_json(recording.weights)}
    text = as_lines("{}", [f'"{key}": {value}' for key, value in fields.items()])
    (Path(__file__).parent / "updates" / "embedding.json").write_text(text + "\n")
