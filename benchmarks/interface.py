#!/usr/bin/env python3
"""Times <tutti/regions.h> and <tutti/wait.h>. Needs Open MPI, iproute2 and the target `benchmarks`."""

import statistics
from collections.abc import Iterator

from harness import BENCHMARKS, BUILD, LAUNCHERS, main, on_cluster, output, ratio, rounded, table

# Debian's Open MPI has windows between nodes only with this.
JOB = [*LAUNCHERS["openmpi"], "--mca", "osc", "sm,pt2pt", "-n", "2"]


def numbers(*words: object) -> list[float]:
    return [float(word) for word in output(*JOB, *words).split()]


def time_regions() -> list[float]:
    """The first and the median time of each case of the benchmark, and then Barnes-Hut's with regions and without."""
    example = [BUILD / "examples/barnes_hut_openmpi", 20_000, 10]
    rounds = [[float(output(*JOB, *example, flattens).split()[3]) for flattens in (0, 1)] for _ in range(3)]
    return [*numbers(BENCHMARKS / "regions_openmpi"), *map(statistics.median, zip(*rounds, strict=True))]


def regions() -> None:
    def row(name: str, unit: str, ours: float, other: float) -> list[str]:
        return [name, rounded(ours, unit), rounded(other, unit), ratio(other / ours)]

    node, hosts = time_regions(), on_cluster(2, "1gbit", time_regions)
    rows = [
        row("Allocating 32 bytes of new memory, beside `malloc`", "ns", node[0], node[2]),
        row("The same in later rounds", "ns", node[1], node[3]),
        row("Handing over the tree within a node, the first time", "ms", node[4], node[6]),
        row("The same in later rounds", "ms", node[5], node[7]),
        row("Between two hosts, in later rounds", "ms", hosts[5], hosts[7]),
        row("Barnes-Hut within a node", "s", *node[8:]),
        row("Barnes-Hut on two hosts", "s", *hosts[8:]),
    ]
    table(["", "With regions", "Without", "Speed-up"], rows)


def services() -> None:
    cases = {
        "The MPI's `MPI_Recv`": ("recv", "off"),
        "Tutti's `MPI_Recv`": ("recv", "on"),
        "`tutti_waitsome`": ("waitsome", "on"),
        "`poll` on the descriptor": ("poll", "on"),
        "A bare futex": ("futex", "on"),
    }

    def rows() -> Iterator[list[str]]:
        for name, (way, p2p) in cases.items():
            share, time = numbers("env", f"TUTTI_P2P={p2p}", BENCHMARKS / "idle_server_openmpi", way)
            yield [name, f"{share:.1%}", rounded(time, "µs")]

    table(["The server waits in", "Its share of a core", "From request to answer"], rows())


if __name__ == "__main__":
    main(__doc__, regions, services)
