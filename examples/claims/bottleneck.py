"""One vector is a bottleneck: without attention, an encoder-decoder fails to copy long texts."""

import random
import string
from collections.abc import Sequence
from itertools import product

from figures import draw_lines, panels, save
from lab import Lab, on_all_cores, print_table, read_lines, summary, write_lines

LENGTHS = [2, 4, 8, 12, 16, 24, 32, 48, 64]
MODELS = {
    "attention, 64": ["H=32"],
    "one vector of 64": ["Attends=0", "H=32"],
    "one vector of 128": ["Attends=0", "H=64"],
}


def write_copies(name: str, count: int, lengths: Sequence[int]) -> str:
    dice = random.Random(name)
    texts = (dice.choices(string.ascii_lowercase, k=dice.choice(lengths)) for _ in range(count))
    return write_lines(name, (f"{''.join(text)}\t{' '.join(text)}" for text in texts))


def main() -> None:
    lab = Lab(seed_count=3)
    # Short texts are the more common, as they are what a model first learns from.
    lengths = [length for length in range(1, 65) for _ in range(round(64 / length**0.5))]
    train = write_copies("train.tsv", lab.count(64000), lengths)
    tests = [write_copies(f"test-{length}.tsv", lab.count(300), [length]) for length in LENGTHS]
    models = on_all_cores(lambda name: lab.build("transduce.seq", *MODELS[name]), MODELS)

    def trial(case: tuple[str, int]) -> list[tuple[float, float]]:
        trained = lab.train(models[case[0]], train, case[1], 2000)
        shares = []
        for test in tests:
            wanted = [line.split("\t")[1].split() for line in read_lines(test)]
            given = [line.split() for line in trained.ask("predict", test).splitlines()]
            pairs = list(zip(wanted, given, strict=True))
            letters = sum(a == b for pair in pairs for a, b in zip(*pair, strict=False)) / sum(
                map(len, wanted)
            )
            shares.append((100 * letters, 100 * sum(a == b for a, b in pairs) / len(pairs)))
        return shares

    found = on_all_cores(trial, product(MODELS, lab.seeds))
    figure, all_axes = panels(2, width=3.8)
    for measure, (axes, title) in enumerate(
        zip(all_axes, ["Letters in the right place", "Whole texts"], strict=True)
    ):
        lines = {
            name: [[found[name, seed][i][measure] for seed in lab.seeds] for i in range(len(LENGTHS))]
            for name in MODELS
        }
        print_table(
            [f"{title} (%), by length", *LENGTHS],
            ([name, *(summary(seeds, 0) for seeds in lines[name])] for name in MODELS),
        )
        draw_lines(axes, LENGTHS, lines)
        axes.set(
            title=title, xlabel="letters to copy", ylabel="right (%)", xticks=range(0, 65, 8), ylim=(-2, 102)
        )
    save(figure, "bottleneck")


if __name__ == "__main__":
    main()
