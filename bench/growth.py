"""Measures how processor time and peak memory grow with the size of a program.

usage: python3 bench/growth.py [--seqc PATH] [--rounds N] [SHAPE...]
"""

import argparse
import resource
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from running import HERE, markdown, run

# Texts by file name.
Files = dict[str, str]


def lines(*parts: str | Iterable[str]) -> str:
    return "".join(f"{line}\n" for part in parts for line in ([part] if isinstance(part, str) else part))


def model(*equations: str | Iterable[str]) -> str:
    return lines("model Grown(x: series[16]) -> y: series[16] along x {", *equations, "}")


def stack(count: int, layer: str) -> str:
    return model("let h[0] = x", f"let h[k in 1..{count}] = {layer}", f"return h[{count}]")


def dense_layers(count: int) -> Files:
    return {"main.seq": stack(count, "tanh(dense[16](h[k - 1]))")}


def lstm_layers(count: int) -> Files:
    return {"main.seq": stack(count, "LSTM[16](h[k - 1])")}


def attention_layers(count: int) -> Files:
    return {"main.seq": stack(count, "Global[Dot](dense[16](h[k - 1]), h[k - 1])")}


def heads(count: int) -> Files:
    head = f"let head[k in 1..{count}] = Global[Dot](dense[16](x), x)"
    return {"main.seq": model(head, "return dense[16](concat(head))")}


def cell_equations(count: int) -> Files:
    cell = lines(
        "cell Long(x) {",
        "state h: [16]",
        "let v0 = h",
        (f"gate g{k}[16](x, v{k})\nlet v{k + 1} = g{k} * v{k} + x" for k in range(count // 2)),
        f"h' = tanh(v{count // 2})",
        "return h'",
        "}",
    )
    return {"main.seq": cell + model("return Long(x)")}


def layer_definition(number: int) -> str:
    return f"layer Layer{number}(x) = x + tanh(dense[16](x))\n"


def calls_in_turn(count: int) -> str:
    calls = (f"let h{k + 1} = Layer{k}(h{k})" for k in range(count))
    return model("let h0 = x", calls, f"return h{count}")


def definitions(count: int) -> Files:
    return {"main.seq": "".join(map(layer_definition, range(count))) + calls_in_turn(count)}


def imports(count: int) -> Files:
    files = {f"{k}.seq": layer_definition(k) for k in range(count)}
    return files | {"main.seq": lines(f'import "{name}"' for name in files) + calls_in_turn(count)}


def expression_terms(count: int) -> Files:
    terms = " + ".join(f"tanh(w * x + {k})" for k in range(count))
    return {"main.seq": model("param w: [16]", f"return {terms}")}


@dataclass(frozen=True)
class Shape:
    write: Callable[[int], Files]
    sizes: tuple[int, ...]  # the usual one, and then ten times the one before while the limits allow
    commands: tuple[str, ...] = (
        "{seqc} check {folder}/main.seq",
        "{seqc} build {folder}/main.seq -o {folder}/m",
    )


SHAPES = [
    Shape(dense_layers, (40, 400, 4000)),
    Shape(lstm_layers, (8, 80, 800)),
    Shape(attention_layers, (6, 60, 600)),
    Shape(heads, (8, 80, 800)),
    Shape(cell_equations, (20, 200, 2000)),
    Shape(definitions, (40, 400, 4000)),
    Shape(imports, (25, 250)),
    Shape(expression_terms, (19, 190, 1900)),
]


@dataclass(frozen=True)
class Cost:
    seconds: float  # of the processor, for all threads and child processes
    megabytes: float


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def least_cost(words: list[str], rounds: int) -> Cost:
    """The least of the rounds, since other work on the machine only adds."""
    costs = []
    for _ in range(rounds):
        before = children_seconds()
        megabytes = run(*words).megabytes
        costs.append(Cost(children_seconds() - before, megabytes))
    return Cost(min(cost.seconds for cost in costs), min(cost.megabytes for cost in costs))


def measure(shape: Shape, size: int, command: str, seqc: Path, rounds: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in shape.write(size).items():
            Path(folder, name).write_text(text)
        return least_cost([word.format(seqc=seqc, folder=folder) for word in command.split()], rounds)


def figures_and_ratios(figures: list[float], decimals: int) -> list[str]:
    return [
        " / ".join(f"{figure:,.{decimals}f}" for figure in figures),
        " / ".join(f"{after / before:.1f}" for before, after in pairwise(figures)),
    ]


def growth_row(shape: Shape, command: str, seqc: Path, rounds: int) -> list[str]:
    costs = [measure(shape, size, command, seqc, rounds) for size in shape.sizes]
    return [
        shape.write.__name__.replace("_", " "),
        " / ".join(f"{size:,}" for size in shape.sizes),
        f"`{command.split()[1]}`",
        *figures_and_ratios([cost.seconds for cost in costs], 3),
        *figures_and_ratios([cost.megabytes for cost in costs], 0),
    ]


def main() -> None:
    by_name = {shape.write.__name__: shape for shape in SHAPES}
    parser = argparse.ArgumentParser(description="Measures how time and memory grow with size.")
    parser.add_argument("--seqc", type=Path, default=HERE.parent / "build" / "seqc")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"any of {', '.join(by_name)}")
    options = parser.parse_args()
    if unknown := [name for name in options.shapes if name not in by_name]:
        parser.error(f"there is no shape `{unknown[0]}`")
    rows = [
        growth_row(shape, command, options.seqc, options.rounds)
        for shape in [by_name[name] for name in options.shapes] or SHAPES
        for command in shape.commands
    ]
    print(markdown(["Shape", "Sizes", "Command", "Seconds", "Ratios", "MB", "Ratios"], rows))


if __name__ == "__main__":
    main()
