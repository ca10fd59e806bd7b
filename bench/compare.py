"""Runs the benchmarks and prints their tables in Markdown. bench/run sets it up and calls it."""

import argparse
import os
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path

import decoding
import long_sequence
import ranks
import streaming
import training
import variations
from chart import draw_chart
from running import Settings
from workloads import WORKLOADS, Attending

FEWEST_ROUNDS = 3
PARTS = [
    "training",
    "long",
    "bf16",
    "threads",
    "avx2",
    "growth",
    "ranks",
    "cells",
    "decode",
    "stream",
    "compiler",
]


def describe_machine() -> str:
    info = Path("/proc/cpuinfo").read_text()
    facts = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", info, re.MULTILINE))
    processor = facts.get("model name", platform.machine())
    if "cpu family" in facts:
        processor += f" (family {facts['cpu family']}, model {facts['model']})"
    peers = f"PyTorch {version('torch')}, JAX {version('jax')}, ONNX Runtime {version('onnxruntime')}"
    return f"{processor}, {len(os.sched_getaffinity(0))} cores; {peers}"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description="Times training in Seq, PyTorch and JAX.")
    parser.add_argument(
        "workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(WORKLOADS)} (default: all)"
    )
    parser.add_argument("--only", action="append", choices=PARTS, help="run this part; may be repeated")
    parser.add_argument(
        "--rounds", type=int, default=FEWEST_ROUNDS, help="turns for each (default: %(default)s)"
    )
    parser.add_argument("--seconds", type=float, default=4, help="length of a turn (default: %(default)s)")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [name for name in options.workloads if name not in WORKLOADS]:
        parser.error(f"no workload is named {unknown[0]}; there are {', '.join(WORKLOADS)}")
    if options.rounds < FEWEST_ROUNDS:
        parser.error(f"a median needs at least {FEWEST_ROUNDS} rounds")
    if options.seconds <= 0:
        parser.error("--seconds must be more than 0")
    return options


def show(title: str, table: str) -> None:
    print(f"\n## {title}\n\n{table}", flush=True)


def main() -> None:
    options = parse_options()
    settings = Settings(options.build, options.rounds, options.seconds)
    names, parts = options.workloads or list(WORKLOADS), options.only or PARTS
    print(f"Medians of {settings.rounds} rounds. {describe_machine()}.")
    contests = [training.hold_contest(settings, name, "f32") for name in names if "training" in parts]
    if contests:
        show("Training, in positions a second", training.speed_table(contests))
        if attentions := [contest for contest in contests if isinstance(contest.workload.model, Attending)]:
            show(
                "Attention in each of PyTorch's modes, in positions a second", training.form_table(attentions)
            )
        show("The processor's limits, in GFLOP/s", training.limit_table(contests))
        show("Peak memory, in MB", training.memory_table(settings, contests))
        draw_chart(contests, settings.folder / "speed.svg")
        print(f"The chart is {settings.folder / 'speed.svg'}", file=sys.stderr)
    for part, title, measure in [
        (
            "long",
            f"Peak memory on one sequence of {long_sequence.LENGTH:,}, in MB",
            long_sequence.memory_table,
        ),
        ("bf16", "Training in bf16", training.bf16_table),
        ("threads", "Threads", variations.thread_table),
        ("avx2", "AVX2", variations.avx2_table),
        ("growth", "Growth", variations.growth_table),
        ("ranks", "An update under MPI, in milliseconds", ranks.rank_table),
    ]:
        if part in parts:
            show(title, measure(settings, names))
    if "cells" in parts:
        show("Other cells and sizes", variations.cell_table(settings))
    if "decode" in parts:
        show("Beam search, in sentences a second", decoding.decode_table(settings))
    if "stream" in parts:
        show("Streaming, in positions a second", streaming.stream_tables(settings))
    if "compiler" in parts:
        show("The compiler", variations.compiler_table(settings))


if __name__ == "__main__":
    main()
