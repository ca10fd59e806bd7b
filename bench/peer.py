"""What the peers share: their command line, and how an update is timed."""

import argparse
import json
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import pairs
import recurrences
from equivalence import Array
from turns import wait_for_turn
from workloads import PRECISIONS, WORKLOADS, Attending, Mixing, Workload

Update = Callable[[], None]  # returns when the device has finished

# Enough for just-in-time compilers, which look at a few runs before they optimise.
WARM_UP_UPDATES = 5
FEWEST_TIMED_UPDATES = 3


@dataclass(frozen=True)
class Setup:
    mode: str
    precision: str
    device: str
    in_graph: bool


def seconds_per_update(update: Update, seconds: float, takes_turns: bool = False) -> float:
    for _ in range(WARM_UP_UPDATES):
        update()
    if takes_turns:
        wait_for_turn()
        update()  # others have had the device and its caches
    durations: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(durations) < FEWEST_TIMED_UPDATES or time.perf_counter() < deadline:
        start = time.perf_counter()
        update()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations)


def main(
    make_update: Callable[[Workload, Setup], Update],
    differentiate: Callable[..., tuple[Array, list[Array]]],
    modes_of: Callable[[Workload], list[str]],
) -> None:
    """Prints the same object as a compiled model's `bench --json`."""
    parser = argparse.ArgumentParser(description="Times whole training updates of one workload.")
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--mode", help="one of the workload's modes in workloads.py (default: its first)")
    parser.add_argument("--precision", choices=PRECISIONS, default="f32")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--graph", action="store_true", help="with --device cuda, replay CUDA graphs")
    parser.add_argument("--take-turns", action="store_true", help="warm up, then wait as turns.py describes")
    parser.add_argument("--batch", type=int, help="instead of the workload's")
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--one-sequence", type=int, metavar="LENGTH", help="instead of the workload's batch")
    parser.add_argument("--check", action="store_true", help="only compare a mixer with its plain equations")
    options = parser.parse_args()
    workload = WORKLOADS[options.workload]
    if not (modes := modes_of(workload)):
        parser.error(f"this peer does not have {options.workload}")
    if (mode := options.mode or modes[0]) not in modes:
        parser.error(f"{options.workload} has no mode {mode}; it has {', '.join(modes)}")
    if options.check:
        fast = partial(differentiate, workload.model, mode)
        if isinstance(workload.model, Mixing):
            recurrences.check(workload.model.mixer, fast)
        elif isinstance(workload.model, Attending):
            pairs.check(workload.model, fast)
        else:
            parser.error(f"{options.workload} is not a mixer")
        return
    if options.batch:
        workload = replace(workload, batch=options.batch)
    if options.one_sequence:
        workload = replace(workload, length=options.one_sequence, batch=1)
    update = make_update(workload, Setup(mode, options.precision, options.device, options.graph))
    duration = seconds_per_update(update, options.seconds, options.take_turns)
    print(json.dumps({"positions_per_second": workload.positions / duration}), flush=True)
    if options.take_turns:
        os._exit(0)  # all the others would stand still while Python tidies up
