"""Times libraries that stream one signal on one thread, beside ONNX Runtime with the same weights."""

import ctypes
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
from safetensors.numpy import save_file

from onnx_peer import POSITIONS, Array, Peer
from running import HERE, Settings, markdown, report, run
from training import median_ratio

AUDIO_BLOCK = 64
SIGNALS = ("noise", "silence")


@dataclass(frozen=True)
class Row:
    name: str
    program: str
    precision: str
    block: int
    aim: float | None


SHAPES = {"small": (1, 32), "lstm": (128, 256)}
ROWS = [
    Row("stream32", "small", "f32", POSITIONS, 2.5),
    Row("stream32", "small", "f32", 1, None),
    Row("stream256", "lstm", "f32", POSITIONS, 1.1),
    Row("stream256", "lstm", "f32", 1, 1.5),
    Row("stream256", "lstm", "int8", POSITIONS, 3),
]


def make_state_dict(width: int, hidden: int) -> dict[str, Array]:
    """Without biases, so that in silence the state fades through the denormals."""
    shapes = {
        "rnn.weight_ih_l0": (4 * hidden, width),
        "rnn.weight_hh_l0": (4 * hidden, hidden),
        "head.weight": (1, hidden),
    }
    biases = {"rnn.bias_ih_l0": 4 * hidden, "rnn.bias_hh_l0": 4 * hidden, "head.bias": 1}
    random = np.random.default_rng(0)
    return {name: random.normal(0, 0.05, shape).astype(np.float32) for name, shape in shapes.items()} | {
        name: np.zeros(length, np.float32) for name, length in biases.items()
    }


def build_library(settings: Settings, row: Row, state_dict: dict[str, Array]) -> Path:
    program, folder = HERE / "workloads" / f"{row.program}.seq", settings.folder
    state, weights = folder / "state.safetensors", folder / "stream.safetensors"
    library = folder / f"{row.name}-{row.precision}.so"
    save_file(state_dict, state)
    maps = ["--map", "rnn=rnn", "--map", "prediction=head"]
    weights.unlink(missing_ok=True)
    run(settings.seqc, "import", program, "--torch", state, *maps, "-o", weights)
    flags = ["--emit", "shared", "--precision", row.precision]
    run(settings.seqc, "build", program, *flags, "--weights", weights, "-o", library)
    return library


def check_agreement(library: Path, peer: Peer, row: Row) -> None:
    loaded = ctypes.CDLL(str(library))
    memory = np.zeros(loaded.regress_state_size() + 64, np.uint8)
    state = ctypes.c_void_p((memory.ctypes.data + 63) // 64 * 64)
    signal = np.random.default_rng(1).uniform(-1, 1, (POSITIONS, 1, peer.width)).astype(np.float32)
    ours = np.zeros(POSITIONS, np.float32)
    loaded.regress_reset(state)
    loaded.regress_process(state, signal.ctypes, ours.ctypes, ctypes.c_size_t(POSITIONS))
    gap = np.abs(ours - peer.process([signal])[0].ravel()).max()
    if not gap < (1e-5 if row.precision == "f32" else 1e-2):
        sys.exit(f"{library} is {gap} away from ONNX Runtime")


def time_blocks(settings: Settings, command: list[object]) -> list[list[str]]:
    turns = [
        {signal: run(*command, AUDIO_BLOCK, settings.seconds, signal).figures for signal in SIGNALS}
        for _ in range(settings.rounds)
    ]
    rows = []
    for signal in SIGNALS:
        times = [median(turn[signal][key] for turn in turns) for key in ("mean", "one_in_a_thousand")]
        times.append(max(turn[signal]["worst"] for turn in turns))
        rows.append([signal, *(f"{time * 1e6:,.0f}" for time in times)])
    return rows


def stream_tables(settings: Settings) -> str:
    timer = settings.folder / "stream"
    run("cc", "-O2", "-D_GNU_SOURCE", HERE / "stream.c", "-o", timer)
    speeds, deadlines = [], []
    for row in ROWS:
        state_dict = make_state_dict(*SHAPES[row.program])
        peer, library = Peer(state_dict), build_library(settings, row, state_dict)
        check_agreement(library, peer, row)
        command: list[object] = [timer, library, peer.width]
        ours, theirs = [], []
        for turn in range(settings.rounds):
            ours.append(run(*command, row.block, settings.seconds, "noise").figures["positions_per_second"])
            theirs.append(peer.positions_per_second(row.block, settings.seconds))
            report(row.name, turn, f"Seq {row.precision}", ours[-1])
            report(row.name, turn, "ONNX Runtime", theirs[-1])
        name = f"`{row.name}`" + ("" if row.precision == "f32" else f", {row.precision}")
        figures = [f"{median(ours):,.0f}", f"{median(theirs):,.0f}", f"**{median_ratio(ours, theirs):.2f}**"]
        speeds.append([name, "`step`" if row.block == 1 else "`process`", *figures, f"{row.aim or ''}"])
        if row.block > 1:
            deadlines += [[name, *times] for times in time_blocks(settings, command)]
    return "\n\n".join(
        [
            markdown(["Workload", "Through", "Seq", "ONNX Runtime", "× ONNX Runtime", "Aim"], speeds),
            f"Microseconds for a block of {AUDIO_BLOCK} positions:",
            markdown(["Workload", "Signal", "Mean", "One in 1,000", "Worst"], deadlines),
        ]
    )
