"""Which of an LSTM's gates matter, where a bias of 1 helps, and how the GRU compares."""

from itertools import product

from figures import draw_dots, panels, save
from lab import Lab, on_all_cores, print_table, read_lines, summary, write_lines

CELLS = {
    "LSTM": "VariedLSTM",
    "no forget gate": "VariedLSTM[has_forget=0]",
    "no input gate": "VariedLSTM[has_input=0]",
    "no output gate": "VariedLSTM[has_output=0]",
    "forget bias 1": "VariedLSTM[forget_bias=1]",
    "output bias 1": "VariedLSTM[output_bias=1]",
    "GRU": "GRU",
}
MEASURES = {
    "arithmetic": "right characters of the answer (%)",
    "xml": "right characters (%)",
    "treebank": "perplexity",
}
UPDATES = {"arithmetic": 5000, "xml": 5000, "treebank": 600}


def main() -> None:
    lab = Lab(seed_count=5)
    lab.write_search_tasks()
    data = {
        task: [f"search/tasks/{task}-{part}.tsv" for part in ("train", "test")]
        for task in ("arithmetic", "xml")
    }
    data["treebank"] = [
        write_lines(f"{part}-slice.txt", read_lines(f"{part}.txt")[:count])
        for part, count in (("train", 5000), ("valid", 1000))
    ]
    answers = "".join(line.split("\t")[1] for line in read_lines(data["arithmetic"][1]))
    scored_share = 1 - answers.count("_") / len(answers)

    def build(case: tuple[str, str]) -> str:
        task, definition = case[0], f"Cell={CELLS[case[1]]}"
        return (
            lab.build("words.seq", definition)
            if task == "treebank"
            else lab.build_search_task(task, definition)
        )

    models = on_all_cores(build, product(MEASURES, CELLS))

    def trial(case: tuple[str, str, int]) -> float:
        task, cell, seed = case
        figures = lab.train(models[task, cell], data[task][0], seed, UPDATES[task]).measure(data[task][1])
        if task == "treebank":
            return figures["perplexity"]
        return 100 * (1 - (1 - figures["accuracy"]) / (scored_share if task == "arithmetic" else 1))

    found = on_all_cores(trial, product(MEASURES, CELLS, lab.seeds))
    seeds = {
        task: {cell: [found[task, cell, seed] for seed in lab.seeds] for cell in CELLS} for task in MEASURES
    }
    titles = ["Arithmetic", "XML", "Penn Treebank"]
    print_table(
        ["Cell", *titles], ([cell, *(summary(seeds[task][cell]) for task in MEASURES)] for cell in CELLS)
    )
    figure, all_axes = panels(3)
    for axes, task, title in zip(all_axes, MEASURES, titles, strict=True):
        draw_dots(axes, seeds[task])
        axes.set(title=title, xlabel=MEASURES[task])
        axes.label_outer()
    save(figure, "ablation")


if __name__ == "__main__":
    main()
