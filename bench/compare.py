"""Times Seq and its peers turn about, and prints a Markdown table. bench/run sets it up and calls it."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from statistics import median

from workloads import WORKLOADS, Regression, Translation

HERE = Path(__file__).parent
PEERS = {"PyTorch": "torch_peer.py", "JAX": "jax_peer.py"}
FEWEST_ROUNDS = 3

Contestant = tuple[str, str]  # who, and in which mode
Rates = dict[Contestant, list[float]]  # positions a second, in each round

SEQ: Contestant = ("Seq", "")


def output_of(command: list[str]) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{result.stderr}`{' '.join(command)}` exited {result.returncode}")
    return result.stdout


def prepare(name: str, build: Path) -> dict[Contestant, list[str]]:
    """Compiles the workload, and returns the command that times each contestant."""
    workload, executable = WORKLOADS[name], build / "bench" / name
    executable.parent.mkdir(exist_ok=True)
    output_of([str(build / "seqc"), "build", str(HERE / "workloads" / f"{name}.seq"), "-o", str(executable)])
    ours = [
        str(executable),
        "bench",
        "--json",
        "--length",
        str(workload.length),
        "--batch",
        str(workload.batch),
    ]
    if isinstance(workload.model, Translation):
        ours += ["--vocabulary", str(workload.model.vocabulary)]

    # PyTorch's modes differ only where a step is written in Python, and there the best varies by machine.
    torch_modes = ["eager"] if isinstance(workload.model, Regression) else ["eager", "script", "compile"]
    commands = {SEQ: ours}
    for peer, mode in [*(("PyTorch", mode) for mode in torch_modes), ("JAX", "jit")]:
        commands[peer, mode] = [sys.executable, str(HERE / PEERS[peer]), name, "--mode", mode]
    return commands


def measure(name: str, commands: dict[Contestant, list[str]], rounds: int, seconds: float) -> Rates:
    rates: Rates = {contestant: [] for contestant in commands}
    for turn in range(1, rounds + 1):
        for contestant, command in commands.items():
            rate = json.loads(output_of([*command, "--seconds", str(seconds)]))["positions_per_second"]
            rates[contestant].append(rate)
            print(f"{name} {turn}/{rounds}  {' '.join(contestant):<16}{rate:>10,.0f}", file=sys.stderr)
    return rates


def table_row(name: str, rates: Rates) -> list[str]:
    def fastest(contestants: list[Contestant]) -> Contestant:
        return max(contestants, key=lambda contestant: median(rates[contestant]))

    def figure(contestant: Contestant) -> str:
        has_other_modes = sum(who == contestant[0] for who, _ in rates) > 1
        return f"{median(rates[contestant]):,.0f}" + (f" ({contestant[1]})" if has_other_modes else "")

    def ratio(rival: Contestant) -> str:
        # Within a round, so that a slow spell of the machine falls on both sides.
        return f"{median(ours / theirs for ours, theirs in zip(rates[SEQ], rates[rival], strict=True)):.2f}"

    peers = [fastest([contestant for contestant in rates if contestant[0] == peer]) for peer in PEERS]
    shape = f"{WORKLOADS[name].length} × {WORKLOADS[name].batch}"
    return [f"`{name}`", shape, figure(SEQ), *map(figure, peers), *map(ratio, peers)]


def describe_machine() -> str:
    info = Path("/proc/cpuinfo").read_text()
    facts = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", info, re.MULTILINE))
    processor = facts.get("model name", platform.machine())
    if "cpu family" in facts:
        processor += f" (family {facts['cpu family']}, model {facts['model']})"
    return (
        f"{processor}, {len(os.sched_getaffinity(0))} cores; PyTorch {version('torch')}, JAX {version('jax')}"
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description="Times training in Seq, PyTorch and JAX.")
    parser.add_argument(
        "workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(WORKLOADS)} (default: all)"
    )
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


def main() -> None:
    options = parse_options()
    header = ["Workload", "Length × batch", "Seq", *PEERS, *(f"Seq ÷ {peer}" for peer in PEERS)]
    rows = [header, ["---"] + ["--:"] * (len(header) - 1)]
    for name in options.workloads or WORKLOADS:
        rates = measure(name, prepare(name, options.build), options.rounds, options.seconds)
        rows.append(table_row(name, rates))
    print(f"Positions a second in training; medians of {options.rounds} rounds. {describe_machine()}.\n")
    for row in rows:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
