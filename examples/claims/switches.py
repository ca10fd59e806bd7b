"""Trained gates act as switches. If so they are mostly shut or open, and rounding them costs little."""

import statistics
from dataclasses import dataclass
from itertools import product
from typing import Any

from figures import COLOURS, MARKERS, panels, save
from lab import Lab, Trained, on_all_cores, print_table, summary
from sentences import write_sentences

CELLS = {"LSTM": "VariedLSTM[forget_bias=1, rounds={}]", "GRU": "VariedGRU[rounds={}]"}
UPDATES = {"agreement": 1500, "XML": 12000}


@dataclass
class Finding:
    gates_before: list[dict[str, Any]]
    gates: list[dict[str, Any]]
    accuracy: float
    rounded_accuracy: float


def saturated(gate: dict[str, Any]) -> float:
    share: float = statistics.mean(gate["shut"]) + statistics.mean(gate["open"])
    return 100 * share


def name_of(gate: dict[str, Any]) -> str:
    path: str = gate["path"]
    return path.rsplit(".", 1)[1]


def main() -> None:
    lab = Lab(seed_count=3)
    lab.write_search_tasks()
    distances = range(5, 51)
    data = {
        "agreement": [
            write_sentences(f"{part}.tsv", lab.count(count), distances)
            for part, count in (("train", 8000), ("test", 1000))
        ],
        "XML": [f"search/tasks/xml-{part}.tsv" for part in ("train", "test")],
    }

    def build(case: tuple[str, str, int]) -> str:
        task, cell, rounds = case
        definition = f"Cell={CELLS[cell].format(rounds)}"
        return (
            lab.build_search_task("xml", definition) if task == "XML" else lab.build("agree.seq", definition)
        )

    models = on_all_cores(build, product(UPDATES, CELLS, (0, 1)))

    def trial(case: tuple[str, str, int]) -> Finding:
        task, cell, seed = case
        model, (train, test) = models[task, cell, 0], data[task]
        trained = lab.train(model, train, seed, UPDATES[task])
        rounded = Trained(models[task, cell, 1], trained.weights)
        before = lab.train(model, train, seed, 0).report(test)["gates"]
        return Finding(
            before,
            trained.report(test)["gates"],
            *(100 * each.measure(test)["accuracy"] for each in (trained, rounded)),
        )

    found = on_all_cores(trial, product(UPDATES, CELLS, lab.seeds))
    figure, all_axes = panels(4, width=2.6)
    shares, accuracies = [], []
    for axes, (task, cell) in zip(all_axes, product(UPDATES, CELLS), strict=True):
        seeds = [found[task, cell, seed] for seed in lab.seeds]
        accuracies.append(
            [
                f"{cell}, {task}",
                summary([s.accuracy for s in seeds]),
                summary([s.rounded_accuracy for s in seeds]),
            ]
        )
        for index, gate in enumerate(seeds[0].gates):
            before, after = (
                [saturated(s.gates_before[index]) for s in seeds],
                [saturated(s.gates[index]) for s in seeds],
            )
            shares.append([f"{cell}, {task}, {name_of(gate)}", summary(before, 0), summary(after, 0)])
            points = [[share for s in seeds for share in s.gates[index][side]] for side in ("shut", "open")]
            axes.scatter(
                *points,
                s=11,
                alpha=0.6,
                lw=0,
                color=COLOURS[index],
                marker=MARKERS[index],
                label=name_of(gate),
            )
        axes.plot([0, 1], [1, 0], "--", color="grey", lw=0.8)
        axes.set(
            title=f"{cell}, {task}", xlabel="share of positions below 0.1", ylabel="share above 0.9", aspect=1
        )
        axes.legend(frameon=False, handletextpad=0, loc="upper right")
    print_table(["Positions below 0.1 or above 0.9 (%)", "before", "trained"], shares)
    print_table(["Accuracy (%)", "as trained", "with gates rounded"], accuracies)
    save(figure, "switches")


if __name__ == "__main__":
    main()
