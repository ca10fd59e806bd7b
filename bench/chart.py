"""Draws the training speeds as an SVG file."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from training import PEERS, Contest

# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = {"Seq": "#0072B2", "PyTorch": "#E69F00", "JAX": "#999999"}
BAR = 0.27


def draw_chart(contests: list[Contest], path: Path) -> None:
    figure = Figure(figsize=(7.5, 1 + 0.55 * len(contests)), layout="constrained")
    axes = figure.subplots()
    for place, (who, colour) in enumerate(COLOURS.items()):
        ratios = {
            row + (place - 1) * BAR: contest.ratio(contest.fastest(who), contest.fastest(*PEERS))
            for row, contest in enumerate(contests)
            if contest.modes(who)
        }
        if not ratios:
            continue
        bars = axes.barh(list(ratios), list(ratios.values()), BAR, color=colour, label=who)
        axes.bar_label(bars, fmt="%.1f", padding=3, fontsize=8)
    axes.set_yticks(range(len(contests)), [contest.name for contest in contests])
    axes.invert_yaxis()
    axes.set_xlabel("Training speed, as a multiple of the faster of PyTorch and JAX")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "seq"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
