#!/usr/bin/env python3
"""Times a job that only starts and stops, and the making of communicators. Needs the target `benchmarks`."""

import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import BENCHMARKS, LAUNCHERS, TITLES, TUTTI, main, on_cluster, output, ratio, rounded, run, table, tutti


def ways_to_start(mpi: str, ranks: int) -> list[list[object]]:
    """By the plain launcher, with `tutti exec`, and through `tutti run`."""
    program = BENCHMARKS / f"start_and_stop_{mpi}"
    launcher = [*LAUNCHERS[mpi], "-n", ranks]
    return [[*launcher, program], [*launcher, *tutti(), program], [TUTTI, "run", "-n", ranks, program]]


def median_times(ways: list[list[object]], rounds: int) -> list[float]:
    def milliseconds(command: list[object]) -> float:
        start = time.perf_counter()
        if "tutti:" in (errors := run(*command).stderr):
            sys.exit(errors)
        return 1000 * (time.perf_counter() - start)

    return list(map(statistics.median, zip(*(list(map(milliseconds, ways)) for _ in range(rounds)), strict=True)))


def node() -> None:
    def row(mpi: str, ranks: int, rounds: int) -> list[object]:
        plain, wrapped, own = median_times(ways_to_start(mpi, ranks), rounds)
        return [TITLES[mpi], ranks, rounded(plain, "ms"), f"{wrapped / plain - 1:+.1%}", ratio(plain / own)]

    rows = (row(mpi, *size) for mpi in TITLES for size in ((2, 21), (32, 7)))
    table(["MPI", "Ranks", "`mpiexec`", "Added by `tutti exec`", "Speed-up of `tutti run`"], rows)


def time_hosts(hosts: int) -> list[object]:
    """Open MPI's own monitoring counts what each rank sends."""
    ways = ways_to_start("openmpi", hosts)[:2]
    with tempfile.TemporaryDirectory() as folder:
        monitoring = {"pml": "ob1,monitoring", "pml_monitoring_enable": "1", "pml_monitoring_enable_output": "3"}
        monitoring["pml_monitoring_filename"] = f"{folder}/rank"
        run(*ways[1], variables={f"OMPI_MCA_{name}": value for name, value in monitoring.items()})
        reports = [path.read_text() for path in Path(folder).iterdir()]
    sent = [re.findall(r"^[EI]\t\d+\t\d+\t(\d+) bytes\t(\d+) msgs", report, re.MULTILINE) for report in reports]
    totals = ([sum(int(row[column]) for row in rows) for rows in sent] for column in (1, 0))
    traffic = (f"{rounded(statistics.mean(each))} ({max(each)})" for each in totals)
    plain, wrapped = median_times(ways, 9)
    return [hosts, *traffic, rounded(plain, "ms"), f"{wrapped / plain - 1:+.1%}"]


def cluster() -> None:
    heads = ["Hosts", "Messages that a rank sends, mean (most)", "Bytes", "`mpiexec`", "Added by `tutti exec`"]
    table(heads, (on_cluster(hosts, "1gbit", time_hosts, hosts) for hosts in (2, 4, 8, 16)))


def communicators() -> None:
    def row(mpi: str) -> list[str]:
        printed = output(TUTTI, "run", "-n", 2, BENCHMARKS / f"communicators_{mpi}")
        return [TITLES[mpi], *(f"{times}×" for times in re.findall(r"ratio (\S+)", printed))]

    table(["Time beside that of", "dup", "split"], map(row, TITLES))


if __name__ == "__main__":
    main(__doc__, node, cluster, communicators)
