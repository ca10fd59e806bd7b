"""Gated cells keep a subject's number over distances at which a plain RNN loses it."""

import hashlib
from itertools import product
from pathlib import Path

from matplotlib.axes import Axes

from figures import draw_lines, label_accuracy, panels, save
from lab import Lab, on_all_cores, print_table, read_lines, summary, write_lines
from sentences import write_sentences

CELLS = {"RNN": "RNN", "LSTM": "LSTM", "GRU": "GRU", "LSTM, forget bias 5": "LSTM[forget_bias=5]"}
DISTANCES = [5, 10, 25, 50, 100, 200, 400]
NUMBERS = ["singular", "plural"]
ATTRACTORS = range(5)
MIXED = 0  # in the place of a distance


def try_generated(lab: Lab, one: Axes, mixed: Axes) -> None:
    tests = {far: write_sentences(f"test-{far}.tsv", lab.count(500), [far]) for far in DISTANCES}
    trains = {far: write_sentences(f"train-{far}.tsv", lab.count(4000), [far]) for far in DISTANCES}
    trains[MIXED] = write_sentences("train-mixed.tsv", lab.count(4000), DISTANCES)
    models = on_all_cores(lambda cell: lab.build("agree.seq", f"Cell={CELLS[cell]}"), CELLS)

    def trial(case: tuple[int, str, int]) -> dict[int, float]:
        taught, cell, seed = case
        trained = lab.train(models[cell], trains[taught], seed, 1200)
        return {
            far: 100 * trained.measure(tests[far])["accuracy"] for far in DISTANCES if taught in (far, MIXED)
        }

    found = on_all_cores(trial, product(reversed(trains), CELLS, lab.seeds))
    for axes, title in ((one, "Trained at that distance"), (mixed, "Trained on all distances")):
        lines = {
            cell: [
                [found[far if axes is one else MIXED, cell, seed][far] for seed in lab.seeds]
                for far in DISTANCES
            ]
            for cell in CELLS
        }
        print_table(
            [title, *DISTANCES], ([cell, *(summary(seeds, 0) for seeds in lines[cell])] for cell in CELLS)
        )
        draw_lines(axes, DISTANCES, lines)
        label_accuracy(axes, title, "words between subject and verb", DISTANCES)
        axes.get_legend().remove()  # there is room for it only in the panels below


def convert_original() -> None:
    """Cuts each sentence before its verb. A hash of what is left picks a fifth to test on."""
    parts: dict[str, list[str]] = {"train.tsv": [], "test.tsv": []}
    for text, gold in zip(
        read_lines("subj_agr_filtered.text"), read_lines("subj_agr_filtered.gold"), strict=True
    ):
        length, right, wrong, attractors = gold.split("\t")
        prefix = " ".join(text.split()[: int(length)])
        is_singular = right.endswith("s") and (len(right) > len(wrong) or not wrong.endswith("s"))
        part = "train.tsv" if int(hashlib.sha256(prefix.encode()).hexdigest(), 16) % 5 else "test.tsv"
        if right != wrong:
            parts[part].append(f"{prefix}\t{NUMBERS[not is_singular]}\t{attractors}")
    for name, lines in parts.items():
        write_lines(name, lines)


def try_wikipedia(lab: Lab, singular: Axes, plural: Axes) -> None:
    if not Path("train.tsv").exists():
        convert_original()
    for part in ("train", "test"):
        write_lines(f"wikipedia-{part}.tsv", (line.rsplit("\t", 1)[0] for line in read_lines(f"{part}.tsv")))
    kinds = [
        (number, int(count)) for _, number, count in (line.split("\t") for line in read_lines("test.tsv"))
    ]
    models = on_all_cores(lambda cell: lab.build("agree.seq", f"Cell={CELLS[cell]}", "LeastCount=2"), CELLS)

    def trial(case: tuple[str, int]) -> list[str]:
        return (
            lab.train(models[case[0]], "wikipedia-train.tsv", case[1], 760)
            .ask("predict", "wikipedia-test.tsv")
            .split()
        )

    answers = on_all_cores(trial, product(CELLS, lab.seeds))

    def accuracy(cell: str, seed: int, wanted: tuple[str, int]) -> float:
        given = [answer for answer, kind in zip(answers[cell, seed], kinds, strict=True) if kind == wanted]
        return 100 * given.count(wanted[0]) / max(len(given), 1)

    for axes, number in zip((singular, plural), NUMBERS, strict=True):
        lines = {
            cell: [[accuracy(cell, seed, (number, n)) for seed in lab.seeds] for n in ATTRACTORS]
            for cell in CELLS
        }
        rows = [[cell, *(summary(seeds, 0) for seeds in lines[cell])] for cell in CELLS]
        counts = ["sentences", *(str(kinds.count((number, n))) for n in ATTRACTORS)]
        print_table([f"A {number} subject, by attractors", *ATTRACTORS], [*rows, counts])
        draw_lines(axes, ATTRACTORS, lines)
        axes.set(
            title=f"Wikipedia, {number} subjects",
            xlabel="attractors",
            ylabel="accuracy (%)",
            xticks=ATTRACTORS,
            ylim=(-2, 102),
        )


def main() -> None:
    lab = Lab(seed_count=3)
    figure, axes = panels(2, 2, width=3.8)
    try_generated(lab, axes[0], axes[1])
    try_wikipedia(lab, axes[2], axes[3])
    save(figure, "distance")


if __name__ == "__main__":
    main()
