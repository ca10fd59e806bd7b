"""Puts what gpu.py measured in a Markdown table, with notes on whatever has no figure."""

import re
from collections import defaultdict

from running import markdown
from turns import Contestant, Failure, Outcome, OutOfTime
from workloads import ON_GPU, WORKLOADS, Workload

SEQ = "Seq"
LAST_WORDS = 200  # characters of a failure's message that a note quotes


def describe(outcome: Outcome | None) -> str:
    if outcome is None:
        return ""
    if isinstance(outcome, Failure):
        return "failed"
    return "out of time" if isinstance(outcome, OutOfTime) else f"{outcome:,.0f}"


def ratio(ours: Outcome, theirs: list[Outcome]) -> str:
    """A peer without a figure might have been the fastest, so then this is only a bound."""
    rates = [rate for rate in theirs if isinstance(rate, float)]
    if not isinstance(ours, float) or not rates:
        return "none"
    return f"{'' if len(rates) == len(theirs) else '≤ '}{ours / max(rates):.2f}"


def verdict(name: str, outcomes: dict[str, Outcome]) -> list[str]:
    """The ratio and the aim."""
    peers = {who: outcome for who, outcome in outcomes.items() if who != SEQ}
    best, aim = ratio(outcomes[SEQ], list(peers.values())), f"{ON_GPU[name].reach:g}"
    if not WORKLOADS[name].is_in_cudnn:
        return [f"**{best}**", aim]
    cudnn = ratio(outcomes[SEQ], [outcome for who, outcome in peers.items() if "cudnn" in who])
    return [f"**{best}**" if best == cudnn else f"{best} (**{cudnn}** × cuDNN)", f"{aim} × cuDNN"]


def speed_table(workloads: dict[str, Workload], outcomes: dict[Contestant, Outcome]) -> str:
    contests: dict[tuple[str, str], dict[str, Outcome]] = defaultdict(dict)
    for contestant, outcome in outcomes.items():
        contests[contestant.workload, contestant.precision][contestant.name] = outcome
    columns = [SEQ, *sorted({contestant.name for contestant in outcomes} - {SEQ})]
    rows = [
        [
            f"`{name}`",
            precision,
            f"{workloads[name].length:,} × {workloads[name].batch:,}",
            *(describe(contest.get(who)) for who in columns),
            *verdict(name, contest),
        ]
        for (name, precision), contest in contests.items()
    ]
    return markdown(["Workload", "Precision", "Length × batch", *columns, "× the best peer", "Aim"], rows)


def gist(errors: str) -> str:
    """The last line that names an error, since PyTorch and JAX follow theirs with advice."""
    lines = errors.strip().splitlines() or [""]
    naming = [line for line in lines if re.match(r"[\w.]*error\b", line, re.IGNORECASE)]
    return (naming or lines)[-1][:LAST_WORDS]


def failure_notes(outcomes: dict[Contestant, Outcome]) -> list[str]:
    notes = []
    for contestant, outcome in outcomes.items():
        if isinstance(outcome, Failure):
            message = gist(outcome.errors)
            what = f"`{contestant.workload}` in {contestant.precision}: {contestant.name} {outcome.reason}"
            notes.append(f"{what}: {message}" if message else f"{what}.")
    return notes
