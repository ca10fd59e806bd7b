"""Records precision, recall and F1: scikit-learn's by class, and seqeval's by span in its default mode."""

import json
import random
from pathlib import Path

from seqeval.metrics import classification_report
from sklearn.metrics import precision_recall_fscore_support

Lines = list[list[str]]

SCHEMES = [
    ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"],
    ["O", "I-PER", "I-creative-work"],
    ["O", "B", "I"],
    ["O", *(f"{role}-{kind}" for role in "BIES" for kind in ["PER", "LOC"])],
    ["O", *(f"{role}-{kind}" for role in "BILU" for kind in ["PER", "LOC"])],
]
NO_SCHEMES = [
    ["yes", "no"],
    ["S", "L", "B"],
    ["S-1", "L-2"],
    ["O", "B-PER", "I-PER", "X"],
    [*"abcdefghijklmnopqrst"],
]


def as_bioes(lines: Lines) -> Lines:
    """The default mode knows L and U only by their other names."""
    return [[{"L": "E", "U": "S"}.get(tag[0], tag[0]) + tag[1:] for tag in line] for line in lines]


def record(draw: random.Random, labels: list[str]) -> str:
    wanted = [draw.choices(labels, k=draw.randint(1, 7)) for _ in range(5)]
    found = [[tag if draw.random() < 0.7 else draw.choice(labels) for tag in line] for line in wanted]
    flat = [[tag for line in lines for tag in line] for lines in (wanted, found)]
    names = sorted({*flat[0], *flat[1]})
    columns = precision_recall_fscore_support(*flat, labels=names, zero_division=0)
    case = {
        "labels": labels,
        "wanted": wanted,
        "found": found,
        "macro": precision_recall_fscore_support(*flat, average="macro", zero_division=0)[:3],
        "by_class": [[name, *map(float, row)] for name, *row in zip(names, *columns, strict=True)],
    }
    if labels in SCHEMES:
        report = classification_report(as_bioes(wanted), as_bioes(found), output_dict=True, zero_division=0)
        rows = {name: [*map(float, row.values())] for name, row in report.items()}
        case["span"] = rows["micro avg"][:3]
        case["by_span"] = [[name, *row] for name, row in rows.items() if not name.endswith(" avg")]
    return json.dumps(case)


def record_all() -> None:
    draw = random.Random(1)
    lines = [record(draw, labels) for labels in SCHEMES * 8 + NO_SCHEMES * 2]
    (Path(__file__).parent / "classes" / "cases.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
