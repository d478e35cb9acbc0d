#!/usr/bin/env python3
"""What `tutti tune` gains. Needs iproute2."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import TUTTI, main, on_cluster, output, ratio, table

CALLS = ("barrier", "bcast", "reduce", "allreduce", "gather", "scatter", "allgather", "alltoall")


def tune_and_bench(ranks: int, sizes: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        tuning, results = Path(folder, "tuning"), Path(folder, "results")
        start = time.monotonic()
        output(TUTTI, "tune", "--mpi=openmpi", "-n", ranks, "--output", tuning)
        seconds = time.monotonic() - start

        def bench(*options: object) -> list[str]:
            cells = [f"--ops={','.join(CALLS)}", f"--sizes={sizes}"]
            output(TUTTI, "bench", "--mpi=openmpi", "-n", ranks, *cells, *options, "--json", results)
            measured = json.loads(results.read_text())
            return [ratio(measured["geometric_mean"]), ratio(measured["worst"]["speedup"])]

        return [f"{seconds:.0f} s", *bench("--tuning", tuning), bench(*(f"--set={call}=host" for call in CALLS))[1]]


def tuned() -> None:
    def rows() -> Iterator[list[object]]:
        yield ["One node", 2, *tune_and_bench(2, "8,256,4K,64K,1M,8M")]
        for hosts, ranks, rate in ((2, 4, 200), (4, 4, 1000), (8, 8, 200)):
            figures = on_cluster(hosts, f"{rate}mbit", tune_and_bench, ranks, "8,4K,64K")
            yield [f"{hosts} hosts, {rate:,} Mbit/s", ranks, *figures]

    table(["", "Ranks", "Tune takes", "Geometric mean", "Worst cell", "Worst cell by noise alone"], rows())


if __name__ == "__main__":
    main(__doc__, tuned)
