"""Measures the peak memory of training on one long sequence. It hardly varies, so there is one round."""

import sys
from dataclasses import replace

from data import write_series
from running import HERE, Settings, bench, markdown, run
from training import ABSENT, PEERS
from workloads import WORKLOADS, Attending, Mixing

LENGTH = 16384
UPDATES = 3


def memory_table(settings: Settings, names: list[str]) -> str:
    rows = []
    data, weights = settings.folder / "one-sequence.jsonl", settings.folder / "weights.safetensors"
    for name in names:
        workload = replace(WORKLOADS[name], length=LENGTH, batch=1)
        if not (workload.reach_in_megabytes and isinstance(workload.model, Mixing | Attending)):
            continue
        write_series(data, workload, workload.model.inputs, batches=1)
        files = ["--data", data, "--weights", weights, "--overwrite"]
        executable = settings.compile(name)
        trained = run(executable, "train", "--batch", 1, "--updates", UPDATES, *files)
        runs = [trained, bench(executable, workload, 0)]
        figures = [f"{result.megabytes:,.0f}" for result in runs]
        # PyTorch runs in its first mode, since torch.compile would unroll hundreds of chunks.
        for peer, modes in [("PyTorch", workload.torch_modes), ("JAX", workload.jax_modes)]:
            command = [sys.executable, HERE / PEERS[peer], name, "--one-sequence", LENGTH, "--seconds", 0]
            figures.append(f"{run(*command).megabytes:,.0f}" if modes else ABSENT)
        rows.append([f"`{name}`", *figures, f"{workload.reach_in_megabytes:,}"])
    return markdown(["Workload", "Seq's `train`", "Its `bench`, which reads no file", *PEERS, "Aim"], rows)
