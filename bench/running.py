"""Builds and runs what is measured. Everything that is made goes in one folder."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workloads import Language, Translation, Workload

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Run:
    output: str
    seconds: float
    megabytes: float  # resident, at the peak

    @property
    def figures(self) -> dict[str, Any]:
        figures: dict[str, Any] = json.loads(self.output)
        return figures


def run(*command: object) -> Run:
    words = [str(word) for word in command]
    # The kernel would count this process's own memory as a direct child's, so a small one stands between.
    with tempfile.NamedTemporaryFile("r") as kibibytes:
        started = time.perf_counter()
        measured = ["time", "--format", "%M", "--output", kibibytes.name, *words]
        result = subprocess.run(measured, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - started
        if result.returncode != 0:
            sys.exit(f"{result.stderr}`{' '.join(words)}` exited {result.returncode}")
        return Run(result.stdout, seconds, int(kibibytes.read()) * 1024 / 1e6)


def processor_has(feature: str) -> bool:
    return feature in Path("/proc/cpuinfo").read_text().split()


@dataclass(frozen=True)
class Settings:
    build: Path
    rounds: int
    seconds: float  # of each turn

    @property
    def seqc(self) -> Path:
        return self.build / "seqc"

    @property
    def folder(self) -> Path:
        folder = self.build / "bench"
        folder.mkdir(exist_ok=True)
        return folder

    def compile(self, name: str, *flags: str) -> Path:
        executable = self.folder / "".join([name, *flags])
        run(self.seqc, "build", HERE / "workloads" / f"{name}.seq", *flags, "-o", executable)
        return executable

    def compile_peak(self, architecture: str = "native") -> Path:
        executable = self.folder / f"peak-{architecture}"
        flags = ["-O2", "-D_GNU_SOURCE", "-ffp-contract=fast", f"-march={architecture}", "-pthread"]
        run("cc", *flags, HERE / "peak.c", "-o", executable)
        return executable


def bench_command(executable: Path, workload: Workload, seconds: float) -> list[str]:
    sizes = ["--length", workload.length, "--batch", workload.batch]
    if isinstance(workload.model, Language | Translation):
        sizes += ["--vocabulary", workload.model.vocabulary]
    return [str(word) for word in (executable, "bench", "--json", "--seconds", seconds, *sizes)]


def bench(
    executable: Path, workload: Workload, seconds: float, *flags: str, under: Sequence[str] = ()
) -> Run:
    return run(*under, *bench_command(executable, workload, seconds), *flags)


def report(name: str, turn: int, who: str, figure: float) -> None:
    print(f"{name} {turn + 1}  {who:<24}{figure:>12,.0f}", file=sys.stderr)


def markdown(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
