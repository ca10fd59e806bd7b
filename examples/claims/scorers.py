"""The six scorers, and global against local attention, at pronouncing English words."""

from itertools import product

from figures import draw_dots, panels, save
from lab import Lab, on_all_cores, print_table, summary

MODELS = {
    "additive": "Attention=Global[Additive[32]]",
    "general": "Attention=Global[General]",
    "dot": "Attention=Global[Dot]",
    "scaled dot": "Attention=Global[ScaledDot]",
    "cosine": "Attention=Global[Cosine]",
    "location": "Attention=Global[Location[32]]",
    "general, local-m": "Attention=LocalM[General, D=3]",
    "general, local-p": "Attention=LocalP[General, D=3]",
    "no attention": "Attends=0",
}
MEASURES = {"word_error_rate": "Wrong words (%)", "token_error_rate": "Wrong phones (%)"}


def main() -> None:
    lab = Lab(seed_count=3)
    models = on_all_cores(lambda name: lab.build("transduce.seq", MODELS[name]), MODELS)

    def trial(case: tuple[str, int]) -> dict[str, float]:
        return lab.train(models[case[0]], "train.tsv", case[1], 4000).measure("test.tsv")

    found = on_all_cores(trial, product(MODELS, lab.seeds))
    seeds = {
        key: {name: [100 * found[name, seed][key] for seed in lab.seeds] for name in MODELS}
        for key in MEASURES
    }
    print_table(
        ["Attention", *MEASURES.values()],
        ([name, *(summary(seeds[key][name]) for key in MEASURES)] for name in MODELS),
    )
    figure, all_axes = panels(2, width=3.8)
    for axes, (key, title) in zip(all_axes, MEASURES.items(), strict=True):
        draw_dots(axes, seeds[key])
        axes.set(xlabel=title.lower())
        axes.label_outer()
    save(figure, "scorers")


if __name__ == "__main__":
    main()
