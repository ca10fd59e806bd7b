"""Measures how processor time and peak memory grow with the size of the data.

usage: python3 bench/loading.py [--seqc PATH] [--rounds N]
"""

import argparse
import json
import random
import struct
import tempfile
import wave
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path

from growth import Cost, figures_and_ratios, least_cost
from running import HERE, markdown, run

TAGGER = """model Tag(form: words) -> upos: labels along form {
  return dense[size(upos)](embed[2](form))
}"""
SENSOR = """model Sense(x: series[1](standardize: true)) -> y: series[1](from: "x") along x {
  return dense[1](x)
}"""
WORDS_A_SENTENCE = 20


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines)


def sentences(words: int) -> Iterable[list[str]]:
    """Its vocabulary grows with its length, as a real one does."""
    chance = random.Random(1)
    for _ in range(words // WORDS_A_SENTENCE):
        yield [f"w{int(chance.paretovariate(0.5))}" for _ in range(WORDS_A_SENTENCE)]


def tsv(path: Path, words: int) -> None:
    write_lines(path, (f"{' '.join(forms)}\t{'X ' * len(forms)}" for forms in sentences(words)))


def jsonl(path: Path, words: int) -> None:
    write_lines(path, (json.dumps({"form": forms, "upos": ["X"] * len(forms)}) for forms in sentences(words)))


def conllu(path: Path, words: int) -> None:
    blocks = (enumerate(forms, 1) for forms in sentences(words))
    write_lines(
        path, ("".join(f"{n}\t{form}\t_\tX\t_\t_\t0\t_\t_\t_\n" for n, form in block) for block in blocks)
    )


def csv(path: Path, rows: int) -> None:
    write_lines(
        path, (f"{row},s{row % 1000},{row % 997 / 8}" if row else "time,site,x" for row in range(rows + 1))
    )


def dated(path: Path, minutes: Iterable[int]) -> None:
    times = ((datetime(2000, 1, 1, tzinfo=UTC) + timedelta(minutes=minute), minute) for minute in minutes)
    rows = (f"{time:%F %T},s1,{minute % 997 / 8}" for time, minute in times)
    write_lines(path, chain(["time,site,x"], rows))


def oldest_first(path: Path, rows: int) -> None:
    dated(path, range(rows))


def newest_first(path: Path, rows: int) -> None:
    dated(path, reversed(range(rows)))


def npy(path: Path, rows: int) -> None:
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({rows}, 1)}}".ljust(118).encode()
    with path.open("wb") as file:
        file.write(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header)
        file.writelines(struct.pack("<1000f", *range(1000)) for _ in range(rows // 1000))


def wav(path: Path, samples: int) -> None:
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 44100, 0, "NONE", ""))
        for _ in range(samples // 1000):
            sound.writeframesraw(struct.pack("<1000h", *range(1000)))


@dataclass(frozen=True)
class Case:
    name: str
    write: Callable[[Path, int], None]
    program: str
    usual_size: int
    flags: str = "--data {data}"
    training_flags: str = ""


BY_PORT = "--data x={data} --data y={data}"
AS_CSV = "--data {data} --format csv"
CASES = [
    Case("TSV", tsv, TAGGER, 2_000_000),
    Case("JSON Lines", jsonl, TAGGER, 2_000_000),
    Case("CoNLL-U", conllu, TAGGER, 500_000),
    Case("CSV", csv, SENSOR, 1_000_000, training_flags="--segment 100 --stride 1"),
    Case("CSV in 1,000 groups", csv, SENSOR, 1_000_000, "--data {data} --group site"),
    Case("CSV with dates", oldest_first, SENSOR, 1_000_000, AS_CSV, "--segment 100 --stride 1"),
    Case("CSV, newest first", newest_first, SENSOR, 1_000_000, AS_CSV, "--segment 100 --stride 1"),
    Case("`.npy`", npy, SENSOR, 2_000_000, BY_PORT, "--segment 100"),
    Case("WAV", wav, SENSOR, 10_000_000, BY_PORT, "--segment 1000"),
]


def case_rows(case: Case, seqc: Path, rounds: int, folder: Path) -> list[list[str]]:
    (folder / "m.seq").write_text(case.program)
    run(str(seqc), "build", f"{folder}/m.seq", "-o", f"{folder}/m")
    data = folder / f"data.{case.write.__name__}"
    common = f"{case.flags.format(data=data)} --weights {folder}/w --threads 1"
    commands = {
        "train": f"{common} {case.training_flags} --updates 0 --overwrite",
        "predict": f"{common} --output /dev/null"
        + (" --output-format npy" if case.program == SENSOR else ""),
    }
    sizes = (case.usual_size, 10 * case.usual_size)
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for size in sizes:
        case.write(data, size)
        for name, flags in commands.items():
            costs[name].append(least_cost(f"{folder}/m {name} {flags}".split(), rounds))
    return [
        [
            case.name,
            " / ".join(f"{size / 1e6:g} M" for size in sizes),
            f"`{name}`",
            *figures_and_ratios([cost.seconds for cost in found], 2),
            *figures_and_ratios([cost.megabytes for cost in found], 0),
        ]
        for name, found in costs.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures how time and memory grow with the data.")
    parser.add_argument("--seqc", type=Path, default=HERE.parent / "build" / "seqc")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rows = []
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            rows += case_rows(case, options.seqc, options.rounds, Path(folder))
    print(markdown(["Data", "Words or rows", "Command", "Seconds", "Ratio", "MB", "Ratio"], rows))


if __name__ == "__main__":
    main()
