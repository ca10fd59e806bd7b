"""Times Seq's GPU executables beside PyTorch and JAX, within a budget, and prints a Markdown table.

It needs only the standard library. The peers run under the same interpreter. It fails only if Seq does.
"""

import argparse
import os
import shlex
import signal
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from gpu_table import SEQ, describe, failure_notes, speed_table
from running import HERE, bench_command
from training import ENVIRONMENTS, KEEP_FREED_MEMORY, PEERS
from turns import READY, Contestant, Failure, Outcome, take_turns
from workloads import ON_GPU, PRECISIONS, WORKLOADS, Workload

MODULES = {"PyTorch": "torch", "JAX": "jax"}
MOST_JOBS = 14  # each keeps its tensors on the GPU until its turn is over
CLOSING_SECONDS = 5  # of the budget, for ending the processes that are left
TINY_BATCH = 2
SHOWN_LINES = 25  # of what a failed contestant wrote to standard error


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"of {', '.join(ON_GPU)} (default: all)")
    add("--models", type=Path, metavar="DIR", help="has the executables, named WORKLOAD-PRECISION")
    add("--list", action="store_true", help="only print those names")
    add("--budget", type=float, default=300, metavar="SECONDS", help="for the whole run (default: 300)")
    add("--precision", action="append", choices=PRECISIONS, help="may be repeated (default: all)")
    add("--seconds", type=float, default=0.5, help="of each turn (default: 0.5)")
    add("--jobs", type=int, help=f"processes that prepare at once (default: the cores, up to {MOST_JOBS})")
    add("--device", choices=["cuda", "cpu"], default="cuda", help="cpu tries this script, on tiny batches")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.workloads if name not in ON_GPU]:
        parser.error(f"no workload {unknown[0]} for a GPU; there are {', '.join(ON_GPU)}")
    if not options.list and not (options.models and options.models.is_dir()):
        parser.error("--models must name the folder of executables")
    if not options.budget > CLOSING_SECONDS:
        parser.error(f"--budget must be over {CLOSING_SECONDS}")
    if options.jobs is None:
        options.jobs = min(len(os.sched_getaffinity(0)), MOST_JOBS)
    elif options.jobs < 1:
        parser.error("--jobs must be at least 1")
    return options


def seq(options: argparse.Namespace, name: str, workload: Workload, precision: str) -> Contestant:
    """A first run leaves the compiled PTX in the driver's cache, so the others need not wait for that."""
    executable = options.models.resolve() / f"{name}-{precision}"
    trial, timed = (shlex.join(bench_command(executable, workload, s)) for s in (0, options.seconds))
    script = f"{trial} >/dev/null && echo {READY} && read -r _ && exec {timed}"
    return Contestant(name, precision, SEQ, ("sh", "-c", script), may_hang=True)


def forms(peer: str, workload: Workload) -> Iterator[tuple[str, str, bool]]:
    """The column, the mode, and whether it is in a graph. Where a library runs the loop, either may win."""
    if peer == "JAX":
        for mode in workload.jax_modes:
            yield from [(peer, mode, False), (f"{peer} (graph)", mode, True)]
        return
    for mode in workload.torch_modes_for_gpu:
        yield f"{peer} ({mode}, graph)", mode, True
        if workload.is_in_cudnn:
            yield f"{peer} ({mode})", mode, False


def rivals(
    options: argparse.Namespace, peer: str, name: str, workload: Workload, precision: str, folder: Path
) -> Iterator[Contestant]:
    environment = [
        f"TORCHINDUCTOR_CACHE_DIR={folder / 'inductor'}",
        # The cores are shared out by process, so none starts a pool of its own.
        "TORCHINDUCTOR_COMPILE_THREADS=1",
        "OMP_NUM_THREADS=1",
        *(ENVIRONMENTS[peer] + KEEP_FREED_MEMORY if options.device == "cpu" else []),
    ]
    flags = ["--device", options.device, "--precision", precision, "--batch", workload.batch]
    flags += ["--seconds", options.seconds, "--take-turns"]
    for column, mode, in_graph in forms(peer, workload):
        command = ["env", *environment, sys.executable, HERE / PEERS[peer], name, "--mode", mode, *flags]
        command += ["--graph"] if in_graph else []
        yield Contestant(name, precision, column, tuple(map(str, command)))


def show_progress(contestant: Contestant, outcome: Outcome, seconds: float) -> None:
    what = f"{contestant.workload}-{contestant.precision}"
    print(f"{seconds:4.0f} s  {what:<18}{contestant.name:<32}{describe(outcome):>14}", file=sys.stderr)
    if isinstance(outcome, Failure):
        lines = [*outcome.errors.splitlines()[-SHOWN_LINES:], f"it {outcome.reason}"]
        print(textwrap.indent("\n".join(lines), " " * 8), file=sys.stderr)


def measure(
    options: argparse.Namespace, workloads: dict[str, Workload], precisions: list[str], peers: list[str]
) -> dict[Contestant, Outcome]:
    started, outcomes = time.monotonic(), {}
    with tempfile.TemporaryDirectory(prefix="seq-bench-", ignore_cleanup_errors=True) as temporary:
        folder, contestants = Path(temporary), []
        for precision in precisions:
            contestants += [seq(options, name, workload, precision) for name, workload in workloads.items()]
            for peer in peers:
                for name, workload in workloads.items():
                    contestants += rivals(options, peer, name, workload, precision, folder)
        deadline = started + options.budget - CLOSING_SECONDS
        with closing(take_turns(contestants, options.jobs, deadline, folder)) as turns:
            for contestant, outcome in turns:
                show_progress(contestant, outcome, time.monotonic() - started)
                outcomes[contestant] = outcome
    return {contestant: outcomes[contestant] for contestant in contestants}


def main() -> None:
    options = parse_options()
    precisions = [precision for precision in PRECISIONS if precision in (options.precision or PRECISIONS)]
    workloads = {
        name: replace(WORKLOADS[name], batch=ON_GPU[name].batch if options.device == "cuda" else TINY_BATCH)
        for name in options.workloads or ON_GPU
    }
    if options.list:
        print("\n".join(f"{name}-{precision}" for precision in precisions for name in workloads))
        return

    # As an exception, so that the contestants are ended too.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    peers = [peer for peer, module in MODULES.items() if find_spec(module)]
    outcomes = measure(options, workloads, precisions, peers)

    notes = ["Figures are positions a second. A ratio with ≤ lacks a peer that might have been faster."]
    if options.device == "cpu":
        notes.append(
            "This ran on the processor, with tiny batches and no graphs, so the figures mean nothing."
        )
    notes += [
        f"{peer} is not installed, so the ratios leave it out." for peer in MODULES if peer not in peers
    ]
    print(speed_table(workloads, outcomes), end="\n\n")
    print("\n".join(f"- {note}" for note in notes + failure_notes(outcomes)))
    if any(who.name == SEQ and isinstance(outcome, Failure) for who, outcome in outcomes.items()):
        sys.exit(1)


if __name__ == "__main__":
    main()
