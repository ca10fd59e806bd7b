"""Lets many processes prepare at once, and times one at a time while the others stand still.

A contestant compiles and warms up, prints READY, and waits for a line on its input. Then it times itself,
prints the object of `bench --json`, and exits. Preparing uses the GPU too, so whoever is still at it is
stopped by a signal for the length of each turn.
"""

import json
import math
import os
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

READY = "ready"
POLL_SECONDS = 0.05
DRAIN_SECONDS = 0.1  # for the GPU to finish what the stopped processes had launched
HUNG_SECONDS = 45  # after which a turn, or a preparation that may hang, has failed


def wait_for_turn() -> None:
    """The contestant's side."""
    print(READY, flush=True)
    if not sys.stdin.readline():
        sys.exit("the turn never came")


@dataclass(frozen=True)
class Contestant:
    workload: str
    precision: str
    name: str
    command: tuple[str, ...]
    # A kernel that never ends goes on when its process is stopped, so no turn starts while this prepares.
    may_hang: bool = False


@dataclass(frozen=True)
class Failure:
    reason: str
    errors: str  # all that it wrote to standard error


@dataclass(frozen=True)
class OutOfTime:
    pass


Outcome = float | Failure | OutOfTime  # a number is positions a second


class Process:
    """It has its own group, so that signals reach the compilers that it starts."""

    def __init__(self, contestant: Contestant, logs: Path) -> None:
        self.contestant, self.started = contestant, time.monotonic()
        self.output, self.errors = logs.with_suffix(".out"), logs.with_suffix(".err")
        with self.output.open("w") as output, self.errors.open("w") as errors:
            self.child = subprocess.Popen(
                contestant.command, stdin=subprocess.PIPE, stdout=output, stderr=errors, process_group=0
            )

    @property
    def lines(self) -> list[str]:
        return self.output.read_text(errors="replace").splitlines()

    @property
    def is_ready(self) -> bool:
        return READY in self.lines

    def send(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.child.pid, number)

    def end(self) -> None:
        self.send(signal.SIGKILL)
        self.child.wait()

    def failure(self, reason: str) -> Failure:
        return Failure(reason, self.errors.read_text(errors="replace"))

    def result(self) -> float | Failure:
        """Once it has exited."""
        if status := self.child.returncode:
            return self.failure(f"exited {status}" if status > 0 else f"died of signal {-status}")
        with suppress(IndexError, KeyError, TypeError, ValueError):
            rate = float(
                json.loads("\n".join(self.lines[self.lines.index(READY) + 1 :]))["positions_per_second"]
            )
            if 0 < rate < math.inf:
                return rate
        return self.failure("gave no speed")

    def early_failure(self) -> Failure | None:
        if self.child.poll() is not None:
            result = self.result()
            return result if isinstance(result, Failure) else self.failure("did not wait for its turn")
        if self.contestant.may_hang and not self.is_ready and time.monotonic() > self.started + HUNG_SECONDS:
            return self.failure(f"was not ready in {HUNG_SECONDS} s")
        return None

    def take_turn(self, others: list["Process"], deadline: float) -> Outcome:
        busy = [other for other in others if not other.is_ready]
        for other in busy:
            other.send(signal.SIGSTOP)
        time.sleep(DRAIN_SECONDS if busy else 0)
        left = deadline - time.monotonic()
        try:
            self.child.communicate(b"\n", timeout=max(0, min(left, HUNG_SECONDS)))
            return self.result()
        except subprocess.TimeoutExpired:
            return OutOfTime() if left < HUNG_SECONDS else self.failure(f"did not end in {HUNG_SECONDS} s")
        finally:
            for other in busy:
                other.send(signal.SIGCONT)


def next_to_finish(running: list[Process], deadline: float) -> tuple[Process, Outcome] | None:
    for process in running:
        if failure := process.early_failure():
            return process, failure
    ready = [process for process in running if process.is_ready]
    if not ready or any(process.contestant.may_hang for process in running if process not in ready):
        return None
    return ready[0], ready[0].take_turn([process for process in running if process is not ready[0]], deadline)


def take_turns(
    contestants: list[Contestant], jobs: int, deadline: float, folder: Path
) -> Generator[tuple[Contestant, Outcome], None, None]:
    """Starts them in order, `jobs` at most at a time, and yields each one once. The clock is `monotonic`."""
    waiting = deque(contestants)
    running: list[Process] = []
    try:
        while (waiting or running) and time.monotonic() < deadline:
            while waiting and len(running) < jobs:
                running.append(Process(waiting.popleft(), folder / str(len(waiting))))
            if finished := next_to_finish(running, deadline):
                process, outcome = finished
                process.end()
                running.remove(process)
                yield process.contestant, outcome
            else:
                time.sleep(POLL_SECONDS)
    finally:
        for process in running:  # all at once, since each takes a while to give up its memory
            process.send(signal.SIGKILL)
        for process in running:
            process.child.wait()
    for contestant in [*(process.contestant for process in running), *waiting]:
        yield contestant, OutOfTime()
