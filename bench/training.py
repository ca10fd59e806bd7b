"""Times `train` beside the peers, turn about."""

import math
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median

from data import write_examples
from running import HERE, Run, Settings, bench, markdown, processor_has, report, run
from workloads import WORKLOADS, Attending, Mixing, Workload

PEERS = {"PyTorch": "torch_peer.py", "JAX": "jax_peer.py"}
# Or else glibc returns large buffers to the kernel after each update, and their pages fault again.
KEEP_FREED_MEMORY = ["MALLOC_ARENA_MAX=1", "MALLOC_MMAP_MAX_=0", f"MALLOC_TRIM_THRESHOLD_={2**40}"]
ENVIRONMENTS = {
    # What torch.compile makes needs SLEEF, which conda-forge keeps apart. Without it, nothing is vectorised.
    "PyTorch": [f"LD_PRELOAD={sys.prefix}/lib/libsleef.so"],
    "JAX": [],
}
ABSENT = ""  # in a table, for a peer that does not have the workload
FEWEST_UPDATES = 15  # the first touches all the memory, and counts


@dataclass
class Contest:
    """Figures are by contestant, with one for each round."""

    name: str
    rates: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))  # positions a second
    megabytes: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    limits: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))  # GFLOP/s
    product_rates: list[float] = field(default_factory=list)  # GFLOP/s of Seq's products, while they run
    product_shares: list[float] = field(default_factory=list)  # of an update's time

    @property
    def workload(self) -> Workload:
        return WORKLOADS[self.name]

    def modes(self, peer: str) -> list[str]:
        return [who for who in self.rates if who.startswith(peer)]

    def fastest(self, *peers: str) -> str:
        return max((who for peer in peers for who in self.modes(peer)), key=self.rate)

    def rate(self, who: str) -> float:
        return median(self.rates[who])

    def ratio(self, who: str, rival: str) -> float:
        return median_ratio(self.rates[who], self.rates[rival])

    def share_of(self, limit: str) -> float:
        return median_ratio(self.rates["Seq"], self.limits[limit]) * self.workload.operations / 1e9


def median_ratio(ours: list[float], theirs: list[float]) -> float:
    """Round by round, so that a slow spell of the machine falls on both sides."""
    return median(a / b for a, b in zip(ours, theirs, strict=True))


def trainer(settings: Settings, executable: Path, workload: Workload, data: Path) -> Callable[[], Run]:
    trial = bench(executable, workload, 0).figures
    updates = max(FEWEST_UPDATES, math.ceil(settings.seconds / trial["seconds_per_update"]))
    files = ["--data", data, "--weights", settings.folder / "weights.safetensors", "--overwrite"]

    def train() -> Run:
        result = run(executable, "train", "--json", "--batch", workload.batch, "--updates", updates, *files)
        if result.figures["parameters"] != trial["parameters"]:
            sys.exit(f"{data} does not give {executable} the workload's vocabulary")
        return result

    return train


def peer_command(settings: Settings, name: str, peer: str, mode: str, precision: str) -> list[object]:
    """The arguments of `env`."""
    cache = f"TORCHINDUCTOR_CACHE_DIR={settings.folder / 'inductor'}"  # no code from another environment
    flags = ["--mode", mode, "--precision", precision]
    return [cache, *ENVIRONMENTS[peer], sys.executable, HERE / PEERS[peer], name, *flags]


def list_contestants(
    settings: Settings, name: str, executable: Path, precision: str
) -> dict[str, Callable[[], Run]]:
    workload = WORKLOADS[name]
    contestants = {
        "Seq": trainer(settings, executable, workload, write_examples(settings.folder / name, workload))
    }
    modes = {"PyTorch": workload.torch_modes, "JAX": workload.jax_modes if precision == "f32" else []}
    for peer in PEERS:
        for mode in modes[peer]:
            who = f"{peer} ({mode})" if len(modes[peer]) > 1 else peer
            command = ["env", *KEEP_FREED_MEMORY, *peer_command(settings, name, peer, mode, precision)]
            if isinstance(workload.model, Mixing | Attending):
                run(*command, "--check")
            contestants[who] = partial(run, *command, "--seconds", settings.seconds)
    return contestants


def hold_contest(settings: Settings, name: str, precision: str) -> Contest:
    contest, peak = Contest(name), settings.compile_peak()
    executable = settings.compile(name, *([] if precision == "f32" else ["--precision", precision]))
    contestants = list_contestants(settings, name, executable, precision)
    for turn in range(settings.rounds):
        kernels = bench(executable, contest.workload, 1, "--profile").figures["kernels"]
        products = [kernel for kernel in kernels if kernel["kind"] in ("product", "outer")]
        operations, seconds, share = (
            sum(k[key] for k in products) for key in ("operations", "seconds", "share")
        )
        contest.product_rates.append(operations / seconds / 1e9)
        contest.product_shares.append(share)
        for limit, gigaflops in run(peak).figures.items():
            contest.limits[limit].append(gigaflops)
        for who, contestant in contestants.items():
            result = contestant()
            contest.rates[who].append(result.figures["positions_per_second"])
            contest.megabytes[who].append(result.megabytes)
            report(name, turn, who, contest.rates[who][-1])
    return contest


def describe_peer(contest: Contest, peer: str) -> str:
    if not contest.modes(peer):
        return ABSENT
    who = contest.fastest(peer)
    return f"{contest.rate(who):,.0f}{who.removeprefix(peer)}"


def speed_table(contests: list[Contest]) -> str:
    header = ["Workload", "Length × batch", "Seq", *PEERS, "× the best peer", "Aim", "Of the FMA peak"]
    rows = [
        [
            f"`{contest.name}`",
            f"{contest.workload.length:,} × {contest.workload.batch}",
            f"{contest.rate('Seq'):,.0f}",
            *(describe_peer(contest, peer) for peer in PEERS),
            f"**{contest.ratio('Seq', contest.fastest(*PEERS)):.2f}**",
            f"{contest.workload.reach:g}",
            f"{contest.share_of('fma'):.0%}",
        ]
        for contest in contests
    ]
    return markdown(header, rows)


def form_table(contests: list[Contest]) -> str:
    rows = [
        [f"`{contest.name}`", mode, f"{contest.rate(who):,.0f}", f"{contest.ratio('Seq', who):.2f}"]
        for contest in contests
        for mode, who in zip(contest.workload.torch_modes, contest.modes("PyTorch"), strict=True)
    ]
    return markdown(["Workload", "Mode", "PyTorch", "Seq ÷ PyTorch"], rows)


def limit_table(contests: list[Contest]) -> str:
    header = [
        "Workload",
        "FMA peak",
        "Tile peak",
        "Seq's products",
        "Of the tile peak",
        "Their share of the time",
    ]
    rows = [
        [
            f"`{contest.name}`",
            *(f"{median(rates):.0f}" for rates in (*contest.limits.values(), contest.product_rates)),
            f"{median_ratio(contest.product_rates, contest.limits['tile']):.0%}",
            f"{median(contest.product_shares):.0%}",
        ]
        for contest in contests
    ]
    return markdown(header, rows)


def memory_table(settings: Settings, contests: list[Contest]) -> str:
    rows = []
    for contest in contests:
        ours = median(contest.megabytes["Seq"])
        # Again, in its leanest mode, and this time free to give memory back.
        leanest = min(contest.modes("PyTorch"), key=lambda who: median(contest.megabytes[who]))
        mode = contest.workload.torch_modes[contest.modes("PyTorch").index(leanest)]
        theirs = run(
            "env", *peer_command(settings, contest.name, "PyTorch", mode, "f32"), "--seconds", 0.1
        ).megabytes
        rows.append([f"`{contest.name}`", f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.0%}"])
    return markdown(["Workload", "Seq", "PyTorch, in its leanest mode", "Seq ÷ PyTorch"], rows)


def bf16_table(settings: Settings, names: list[str]) -> str:
    if not processor_has("avx512_bf16"):
        return "Not measured: this processor lacks the AVX512_BF16 instructions."
    rows = []
    for name in names:
        if aim := WORKLOADS[name].reach_in_bf16:
            contest = hold_contest(settings, name, "bf16")
            ratio = contest.ratio("Seq", contest.fastest("PyTorch"))
            figures = [f"{contest.rate('Seq'):,.0f}", describe_peer(contest, "PyTorch")]
            rows.append([f"`{name}`", *figures, f"**{ratio:.2f}**", f"{aim:g}"])
    return markdown(["Workload", "Seq", "PyTorch, under autocast", "× PyTorch", "Aim"], rows)
