#!/usr/bin/env python3
"""What `tutti tune` gains. Needs iproute2."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from collectives import gains
from harness import TUTTI, bench, main, on_cluster, output, ratio, table

CALLS = ("barrier", "bcast", "reduce", "allreduce", "gather", "scatter", "allgather", "alltoall")


def tune_and_bench(ranks: int, sizes: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        tuning = Path(folder, "tuning")
        start = time.monotonic()
        output(TUTTI, "tune", "--mpi=openmpi", "-n", ranks, "--output", tuning)
        seconds = time.monotonic() - start

        def measure(*options: object) -> list[str]:
            cells = [f"--ops={','.join(CALLS)}", f"--sizes={sizes}"]
            speed_ups = gains(bench("--mpi=openmpi", "-n", ranks, *cells, *options)).values()
            return [ratio(statistics.geometric_mean(speed_ups)), ratio(min(speed_ups))]

        return [f"{seconds:.0f} s", *measure("--tuning", tuning), measure(*(f"--set={call}=host" for call in CALLS))[1]]


def tuned() -> None:
    def rows() -> Iterator[list[object]]:
        yield ["One node", 2, *tune_and_bench(2, "8,256,4K,64K,1M,8M")]
        for hosts, ranks, rate in ((2, 4, 200), (4, 4, 1000), (8, 8, 200)):
            figures = on_cluster(hosts, f"{rate}mbit", tune_and_bench, ranks, "8,4K,64K")
            yield [f"{hosts} hosts, {rate:,} Mbit/s", ranks, *figures]

    table(["", "Ranks", "Tune takes", "Geometric mean", "Worst cell", "Worst cell by noise alone"], rows())


if __name__ == "__main__":
    main(__doc__, tuned)
