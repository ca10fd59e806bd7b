"""Times an update on one rank and on two. Each has one thread, and they talk over loopback TCP."""

from statistics import median

from running import Settings, bench, markdown
from workloads import WORKLOADS

MPIRUN = ["mpirun", "--allow-run-as-root", "--mca", "btl", "tcp,self", "--mca", "btl_tcp_if_include", "lo"]


def rank_table(settings: Settings, names: list[str]) -> str:
    rows = []
    for name in names:
        executable, workload = settings.compile(name, "--mpi"), WORKLOADS[name]
        turns = [
            [bench(executable, workload, 1, "--threads", "1", under=[*MPIRUN, "-n", n]).figures for n in "12"]
            for _ in range(settings.rounds)
        ]
        alone, paired = (1000 * median(turn[i]["seconds_per_update"] for turn in turns) for i in (0, 1))
        exchange = 1000 * median(turn[1]["exchange_seconds"] for turn in turns)
        megabytes = 4 * turns[0][0]["parameters"] / 1e6
        rows.append([f"`{name}`", f"{megabytes:.2f}", f"{alone:.1f}", f"{paired:.1f}", f"{exchange:.2f}"])
    return markdown(["Workload", "Gradient, in MB", "One rank", "Two ranks", "Their exchange"], rows)
