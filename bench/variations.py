"""Times Seq against itself: on fewer threads, narrower vectors, larger batches and other cells."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import median

from running import HERE, Run, Settings, bench, markdown, processor_has, run
from training import median_ratio
from workloads import WORKLOADS

SECONDS = 1  # of each turn
OTHER_CELLS = [
    ("LSTM", 128, 256),
    ("LSTM", 128, 250),
    ("LSTM", 37, 100),
    ("LSTM", 300, 1000),
    ("ChoGRU", 77, 193),
    ("LayerNormLSTM", 128, 333),
    ("Wavy", 50, 410),
]


def take_turns(settings: Settings, *contestants: Callable[[], Run]) -> list[list[Run]]:
    """Returns each one's runs."""
    rounds = [[contestant() for contestant in contestants] for _ in range(settings.rounds)]
    return [list(runs) for runs in zip(*rounds, strict=True)]


def figure(runs: list[Run], key: str = "positions_per_second") -> list[float]:
    return [result.figures[key] for result in runs]


def thread_table(settings: Settings, names: list[str]) -> str:
    if len(os.sched_getaffinity(0)) < 2:
        return "Not measured: there is only one core."
    cases = [(f"`{name}`", name, WORKLOADS[name]) for name in names]
    one_sequence = replace(WORKLOADS["lstm"], length=8192, batch=1)
    cases += [(f"`{name}`, one sequence of 8,192", name, one_sequence) for name in ("dense", "lstm", "small")]
    rows = []
    for title, name, workload in cases:
        timer = partial(bench, settings.compile(name), workload, SECONDS, "--threads")
        one, two = map(figure, take_turns(settings, partial(timer, "1"), partial(timer, "2")))
        rows.append([title, f"{median(one):,.0f}", f"{median(two):,.0f}", f"{median_ratio(two, one):.2f}"])
    return markdown(["Workload", "One thread", "Two threads", "Two ÷ one"], rows)


def avx2_table(settings: Settings, names: list[str]) -> str:
    if not processor_has("avx2"):
        return "Not measured: this processor lacks AVX2."
    rows, peak = [], settings.compile_peak("x86-64-v3")
    for name in names:
        builds = [settings.compile(name, "--cpu", "x86-64-v3"), settings.compile(name)]
        timers = [partial(bench, build, WORKLOADS[name], SECONDS) for build in builds]
        narrow, native, peaks = take_turns(settings, *timers, partial(run, peak))
        share = median_ratio(figure(narrow), figure(peaks, "fma")) * WORKLOADS[name].operations / 1e9
        ratio = median_ratio(figure(narrow), figure(native))
        rows.append([f"`{name}`", f"{median(figure(narrow)):,.0f}", f"{ratio:.2f}", f"{share:.0%}"])
    return markdown(["Workload", "AVX2", "÷ the native build", "Of AVX2's FMA peak"], rows)


def growth_table(settings: Settings, names: list[str]) -> str:
    rows = []
    for name in names:
        usual, executable = WORKLOADS[name], settings.compile(name)
        larger = [replace(usual, length=10 * usual.length), replace(usual, batch=10 * usual.batch)]
        timers = [partial(bench, executable, workload, SECONDS) for workload in (usual, *larger)]
        (base, *all_runs), row = take_turns(settings, *timers), [f"`{name}`"]
        for workload, runs in zip(larger, all_runs, strict=True):
            work = workload.positions * workload.operations / (usual.positions * usual.operations)
            time = median_ratio(figure(runs, "seconds_per_update"), figure(base, "seconds_per_update"))
            memory = median_ratio([r.megabytes for r in runs], [r.megabytes for r in base])
            row += [f"{work:.1f}", f"{time:.1f}", f"{memory:.1f}"]
        rows.append(row)
    return markdown(
        ["Workload", "Length × 10: work", "time", "memory", "Batch × 10: work", "time", "memory"], rows
    )


def cell_table(settings: Settings) -> str:
    builds = [settings.compile("other", f"-DCell={c}", f"-DI={i}", f"-DH={h}") for c, i, h in OTHER_CELLS]
    timers = [partial(bench, build, WORKLOADS["lstm"], SECONDS, "--profile") for build in builds]
    *all_runs, peaks = take_turns(settings, *timers, partial(run, settings.compile_peak()))
    rows = []
    for (cell, inputs, width), runs in zip(OTHER_CELLS, all_runs, strict=True):
        operations = sum(
            k["operations"] for k in runs[0].figures["kernels"] if k["kind"] in ("product", "outer")
        )
        gigaflops = [operations / seconds / 1e9 for seconds in figure(runs, "seconds_per_update")]
        share = median_ratio(gigaflops, figure(peaks, "fma"))
        rows.append([f"`{cell}`", f"{inputs} → {width:,}", f"{median(figure(runs)):,.0f}", f"{share:.0%}"])
    return markdown(["Cell", "Widths", "Positions a second", "Of the FMA peak"], rows)


def compiler_table(settings: Settings) -> str:
    rows = []
    for example in ("pronounce", "gnmt"):
        program = HERE.parent / "examples" / example / f"{example}.seq"
        build = partial(run, settings.seqc, "build", program, "-o", settings.folder / example)
        cache = f"XDG_CACHE_HOME={settings.folder / 'cache'}"
        start = partial(run, "env", cache, settings.seqc, "run", program, "--version")
        start()
        built, started = (median(r.seconds for r in runs) for runs in take_turns(settings, build, start))
        rows.append([f"`{example}`", f"{built:.2f} s", f"{1000 * started:.0f} ms"])
    return markdown(["Example", "`seqc build`", "A cached `seqc run`"], rows)
