#!/usr/bin/env python3
"""Times programs and calls against the MPI on 4, 8 and 16 ranks, each with a core of its own.

`programs` needs what applications.py does.
"""

import os
import statistics
import sys
from collections.abc import Iterator

from applications import PROGRAMS, compare
from collectives import gains, summary
from harness import CANNOT_RUN_HERE, TITLES, bench, main, ratio, size_name, table, tutti

RANKS = (4, 8, 16)
SIZES = (8, 256, 4 << 10, 64 << 10, 1 << 20)


def programs() -> None:
    """Each rank has the share of the problem that it has in applications.py."""

    def rows() -> Iterator[list[str]]:
        all_gains = []
        for title, application in PROGRAMS.items():
            all_gains.append([compare(application, ranks // 2, ranks, [tutti()], 3)[1] for ranks in RANKS])
            yield [title, *map(ratio, all_gains[-1])]
        yield ["Geometric mean", *(ratio(statistics.geometric_mean(each)) for each in zip(*all_gains, strict=True))]

    table(["Program", *(f"{ranks} ranks" for ranks in RANKS)], rows())


def calls() -> None:
    def row(mpi: str, ranks: int) -> list[object]:
        binding = ["--mpi-flags=-bind-to core"]
        times = bench(f"--mpi={mpi}", "-n", ranks, *binding, "--seconds=0.05", f"--sizes={','.join(map(str, SIZES))}")
        speed_ups = gains(times)
        by_size = (
            statistics.geometric_mean(gain for cell, gain in speed_ups.items() if cell[1] == size) for size in SIZES
        )
        return [TITLES[mpi], ranks, *map(ratio, by_size), *summary(speed_ups)]

    heads = ["Against", "Ranks", *map(size_name, SIZES), "All cells", "Worst cell"]
    table(heads, (row(mpi, ranks) for mpi in TITLES for ranks in RANKS))


if __name__ == "__main__":
    if len(os.sched_getaffinity(0)) < max(RANKS):
        sys.exit(CANNOT_RUN_HERE)
    main(__doc__, programs, calls)
