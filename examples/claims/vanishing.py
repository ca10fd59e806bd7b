"""Gradients vanish and explode in a plain RNN, and clipping cures only the second."""

import math
from itertools import product
from pathlib import Path

from matplotlib.axes import Axes

from figures import draw_lines, label_accuracy, panels, save
from lab import Lab, on_all_cores, print_table, summary
from sentences import write_sentences

GAINS: list[float] = [0.5, 1, 2, 4]
NEAR, FAR = 8, 100
CLIPS = {"not clipped": 0, "clipped at 1": 1}
RATES = [0.03, 0.1, 0.2, 0.3, 0.5, 1]
UPDATES = 1000


def trace_gradients(lab: Lab, models: dict[float, str], data: str, axes: Axes) -> None:
    def trial(case: tuple[float, int]) -> list[float]:
        exponents: list[float] = lab.train(models[case[0]], data, case[1], 0).report(data)["states"][0][
            "median"
        ]
        return exponents

    found = on_all_cores(trial, product(GAINS, lab.seeds))
    lines = {
        f"gain {gain}": list(zip(*(found[gain, seed] for seed in lab.seeds), strict=False)) for gain in GAINS
    }
    distances = [10, 50, FAR]
    rows = (
        [name, *(summary(points[k]) if k < len(points) else "past a float" for k in distances)]
        for name, points in lines.items()
    )
    print_table(["log10 of the gradient, by distance", *distances], rows)
    draw_lines(axes, range(FAR + 2), lines)
    axes.set(title="Before training", xlabel="k, positions back", ylabel="log₁₀ of the gradient's norm")


def try_clipping(lab: Lab, model: str, far: int, axes: Axes) -> None:
    train = write_sentences(f"train-{far}.tsv", lab.count(4000), [far])
    test = write_sentences(f"test-{far}.tsv", lab.count(500), [far])

    def trial(case: tuple[str, float, int]) -> tuple[float, float]:
        name, rate, seed = case
        flags = ["--optimizer", "sgd", "--schedule", "constant", "--rate", rate, "--clip", CLIPS[name]]
        trained = lab.train(model, train, seed, UPDATES, *flags)
        if not Path(trained.weights).exists():
            return 0, math.inf  # it diverged, so there is no model to be right
        return 100 * trained.measure(test)["accuracy"], max(trained.log("max_gradient_norm"))

    found = on_all_cores(trial, product(CLIPS, RATES, lab.seeds))
    lines = {name: [[found[name, rate, seed][0] for seed in lab.seeds] for rate in RATES] for name in CLIPS}
    largest = {name: max(norm for case, (_, norm) in found.items() if case[0] == name) for name in CLIPS}
    rows = ([name, *(summary(seeds, 0) for seeds in lines[name]), f"{largest[name]:.2g}"] for name in CLIPS)
    print_table([f"Accuracy at {far} words, by rate", *RATES, "largest gradient"], rows)
    draw_lines(axes, RATES, lines)
    label_accuracy(axes, f"Trained at a distance of {far}", "rate of SGD", RATES)


def main() -> None:
    lab = Lab(seed_count=10)
    figure, axes = panels(3)
    models = on_all_cores(lambda gain: lab.build("agree.seq", f"Cell=VariedRNN[gain={gain}]"), GAINS)
    trace_gradients(lab, models, write_sentences("traced.tsv", lab.count(64), [FAR]), axes[0])
    try_clipping(lab, models[1], NEAR, axes[1])
    try_clipping(lab, models[0.5], FAR, axes[2])
    save(figure, "vanishing")


if __name__ == "__main__":
    main()
