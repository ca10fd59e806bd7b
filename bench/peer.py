"""What the peers share: their command line, and how an update is timed."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pairs
import recurrences
from equivalence import Array
from workloads import WORKLOADS, Attending, Mixing, Workload

Update = Callable[[], None]

# Enough for just-in-time compilers, which look at a few runs before they optimise.
WARM_UP_UPDATES = 5
FEWEST_TIMED_UPDATES = 3


def seconds_per_update(update: Update, seconds: float) -> float:
    for _ in range(WARM_UP_UPDATES):
        update()
    durations: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(durations) < FEWEST_TIMED_UPDATES or time.perf_counter() < deadline:
        start = time.perf_counter()
        update()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations)


def main(
    make_update: Callable[[Workload, str, str], Update],
    differentiate: Callable[..., tuple[Array, list[Array]]],
    modes_of: Callable[[Workload], list[str]],
    precisions: list[str],
) -> None:
    """Prints the same object as a compiled model's `bench --json`."""
    parser = argparse.ArgumentParser(description="Times whole training updates of one workload.")
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--mode", help="one of the workload's modes in workloads.py (default: its first)")
    parser.add_argument("--precision", choices=precisions, default=precisions[0])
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
    if options.one_sequence:
        workload = replace(workload, length=options.one_sequence, batch=1)
    duration = seconds_per_update(make_update(workload, mode, options.precision), options.seconds)
    print(json.dumps({"positions_per_second": workload.positions / duration}))
