"""Runs each NAME-PRECISION executable in a folder beside NAME-cpu, on random data, or under a sanitizer."""

import argparse
import json
import math
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from array import array
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# Of the largest entry of a gradient. Both sides round, and the processor's is f32 in all three.
TOLERANCES = {"f32": 2e-4, "tf32": 1e-2, "bf16": 1e-1}
# After one update, the checkpoint's momentum is the gradient.
TRAIN = "train --data data.jsonl --as-read --optimizer sgd --momentum 0.5 --rate 0.01 --clip 0 --threads 1"
SANITIZED = {"tagger-f32", "heads-f32", "recent_past-f32", "lstm-f32", "bahdanau-f32", "delta-bf16"}
SANITIZED |= {"gla-tf32", "mamba-f32", "attention-bf16"}
PORT = r"(\w+): (\w*)(?:\[(\d+)\])?(?: along (\w+)| within (\w+)| by ctc over (\w+)(?: / (\d+))?)?"


class MismatchError(Exception):
    pass


@dataclass(frozen=True)
class Workplace:
    folder: Path
    deadline: float

    def run(self, *program: Path | str, line: str, **variables: str) -> str:
        done = subprocess.run(
            [*program, *line.split()],
            cwd=self.folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=self.deadline - time.monotonic(),
        )
        if done.returncode:
            raise MismatchError(f"`{line}` exited {done.returncode}\n{(done.stdout + done.stderr)[-2000:]}")
        return done.stdout


def random_value(rng: random.Random, kind: str, width: int, length: int) -> object:
    if kind == "series":
        return [random_value(rng, "", width, 0) for _ in range(length)]
    if not kind:
        return [round(rng.uniform(-1, 1), 3) for _ in range(width)]
    tokens = rng.choices("abcdefghijk", k=length)
    return {"label": tokens[0], "chars": "".join(tokens), "words": " ".join(tokens), "labels": tokens}[kind]


def with_token(value: object, token: str) -> object:
    """In place of the first, each of which is one letter."""
    return [token, *value[1:]] if isinstance(value, list) else token + str(value)[1:]


def write_data(place: Workplace, model: Path, count: int, longest: int) -> None:
    """The first line of a model's help has its ports, and the next ones any tokens that it names."""
    overview = place.run(model, line="--help")
    named = re.findall(r'data of (\w+) needs the token "(.*)"', overview)
    signature = overview.splitlines()[0]
    signature = re.sub(r"(words|chars|labels?|\])\([^()]*\)", r"\1", signature)
    found = re.findall(PORT, signature)
    ports = [port[:4] for port in found if not port[4]]  # a nested port is read from its parent
    frames = {name: (over, int(hop or 1)) for name, *_, over, hop in found if over}
    if len(ports) > 3:  # a sum over long triples is too rough in f32, on any device
        longest = min(longest, 12)
    rng, lines = random.Random(1), []
    for example in range(count):
        lengths = {name: rng.randint(1, longest) for name, *_ in ports}
        for name, (over, hop) in frames.items():  # `ctc` may need a blank between any two tokens
            lengths[name] = min(lengths[name], math.ceil(lengths[over] / hop / 2))
        values = {n: random_value(rng, kind, int(w or 1), lengths[along or n]) for n, kind, w, along in ports}
        for name, token in named[example::count]:
            values[name] = with_token(values[name], token)
        lines.append(json.dumps(values) + "\n")
    (place.folder / "data.jsonl").write_text("".join(lines))


def read_gradients(checkpoint: Path) -> dict[str, list[float]]:
    data = checkpoint.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    return {
        name: array("f", data[start + about["data_offsets"][0] : start + about["data_offsets"][1]]).tolist()
        for name, about in json.loads(data[8:start]).items()
        if name.startswith("first/")
    }


def difference(what: str, found: list[float], wanted: list[float], floor: float, tolerance: float) -> float:
    gaps = [abs(a - b) for a, b in zip(found, wanted, strict=True)]
    worst = max(gaps) / max(floor, *map(abs, wanted))
    if worst > tolerance or any(map(math.isnan, gaps)):
        raise MismatchError(f"{what} differs by {worst:.2g} of its largest entry")
    return worst


def flatten(figures: dict[str, object], prefix: str = "") -> dict[str, float]:
    """Several outputs have their figures under their names."""
    flat: dict[str, float] = {}
    for key, value in figures.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{key}.")
        elif isinstance(value, int | float):
            flat[prefix + key] = value
    return flat


def compare(place: Workplace, model: Path, size: tuple[int, int]) -> str:
    name, precision = model.name.rsplit("-", 1)
    cpu, tolerance = model.with_name(f"{name}-cpu"), TOLERANCES[precision]
    write_data(place, cpu, *size)
    train = f"{TRAIN} --batch {size[0]} --updates"
    place.run(cpu, line=f"{train} 1 --weights cpu")
    place.run(model, line=f"{train} 1 --weights gpu")
    found, wanted = (read_gradients(place.folder / f"{side}.checkpoint") for side in ("gpu", "cpu"))
    floor = max(max(map(abs, entries)) for entries in wanted.values()) / 100
    worst = max(difference(path, found[path], wanted[path], floor, tolerance) for path in wanted)

    place.run(model, line=f"{train} 3 --weights gpu --resume")
    place.run(model, line=f"{train} 3 --weights whole")
    if (place.folder / "gpu").read_bytes() != (place.folder / "whole").read_bytes():
        raise MismatchError("a resumed run has other bits")

    # These include what is decoded, where a lower precision may choose other tokens.
    line = "eval --data data.jsonl --as-read --weights gpu --json"
    figures, right = (flatten(json.loads(place.run(side, line=line))) for side in (model, cpu))
    for key in right if precision == "f32" else ["loss"]:
        if isinstance(right[key], float):
            difference(key, [figures[key]], [right[key]], 1, tolerance)
    return f"gradients within {worst:.1e}"


def sanitize(place: Workplace, model: Path, sanitizer: Path, tool: str) -> str:
    line = "bench --seconds 0 --length 35 --batch 3"
    place.run(sanitizer, "--tool", tool, "--error-exitcode", "9", model, line=line, SEQ_GPU_ISOLATE="1")
    return tool


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--budget", type=float, required=True, metavar="SECONDS")
    parser.add_argument("--sanitizer", type=Path)
    parser.add_argument("--small", action="store_true", help="few and short examples, for the emulator")
    options = parser.parse_args()
    deadline = time.monotonic() + options.budget
    models = sorted(path for name in TOLERANCES for path in options.folder.resolve().glob(f"*-{name}"))
    size = (3, 5) if options.small else (24, 70)  # examples and length: several chunks, and sums in parts

    def try_one(model: Path, tool: str) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            place = Workplace(Path(folder), deadline)
            try:
                said = (
                    sanitize(place, model, options.sanitizer, tool) if tool else compare(place, model, size)
                )
            except (MismatchError, subprocess.TimeoutExpired) as error:
                print(f"{model.name}: FAILED: {error}")
                return False
        print(f"{model.name}: ok, {said}")
        return True

    tools = ("memcheck", "synccheck", "racecheck") if options.sanitizer else ("",)
    jobs = [(model, tool) for tool in tools for model in models if not tool or model.name in SANITIZED]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda job: try_one(*job), jobs))
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
