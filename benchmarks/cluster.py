#!/usr/bin/env python3
"""Times collectives between simulated nodes, beside plain transfers and the MPI, and a stencil by its placement.

Needs Open MPI, iproute2 and the target `benchmarks`.
"""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import (
    BENCHMARKS,
    BUILD,
    CLUSTER,
    MIB,
    TIMEOUT_SECONDS,
    TUTTI,
    isolated,
    main,
    median_ms,
    on_cluster,
    output,
    ratio,
    rounded,
    run,
    table,
    tutti,
)

RATE = "200mbit"
# Long calls between nodes: the first, and then the trials of a race against the MPI.
UNTIMED = 9
# The plain transfer that each collective cannot do without, in MiB.
CROSSINGS = {
    "allreduce": ("both_ways", 1),
    "bcast": ("one_way", 1),
    "reduce": ("one_way", 1),
    "allgather": ("both_ways", 2),
    "alltoall": ("both_ways", 4),
}


def time_placements() -> dict[str, list[float]]:
    times = {
        "Plain transfer": [median_ms("-n", 2, *isolated(ways, size * MIB, 7)) for ways, size in CROSSINGS.values()]
    }
    for name, hosts in {"round-robin": "1212", "in blocks": "1122", "shuffled": "2112"}.items():
        Path("/run/placement").write_text("".join(f"node{host}\n" for host in hosts))
        job = ["--hostfile", "/run/placement", "--map-by", "seq", "-n", "4", *tutti()]
        times[f"Tutti, {name}"] = [
            median_ms(*job, *isolated(call, MIB, UNTIMED + 6), untimed=UNTIMED) for call in CROSSINGS
        ]
    return times


def two_nodes() -> None:
    times = on_cluster(2, RATE, time_placements)
    rows = ([name, *(rounded(time, "ms") for time in row)] for name, row in times.items())
    table(["", *map(str.capitalize, CROSSINGS)], rows)


def time_layers(call: str, ranks: int, slow_ranks: int) -> list[float]:
    """The first ranks, one on each host, send at a fifth of the link's rate."""
    for host in range(1, slow_ranks + 1):
        run(CLUSTER, "--throttle", f"node{host}", RATE, "40mbit")
    slow = ["-n", str(slow_ranks), "env", f"LD_PRELOAD={BENCHMARKS / 'libthrottled.so'}"]
    commands = ([*layer, *isolated(call, MIB, UNTIMED + 5)] for layer in ([], tutti(), tutti("links=measure")))
    return [
        median_ms(*([*slow, *command, ":"] if slow_ranks else []), "-n", ranks - slow_ranks, *command, untimed=UNTIMED)
        for command in commands
    ]


def more_nodes() -> None:
    cases = {
        "8 hosts": (8, RATE, 8, 0, ("bcast", "allreduce")),
        "4 hosts, one link at 50 Mbit/s": (
            4,
            f"{RATE},{RATE},{RATE},50mbit",
            4,
            0,
            ("bcast", "allreduce", "allgather"),
        ),
        "2 hosts, each with one of its 2 ranks throttled to a fifth": (2, RATE, 4, 2, ("allgather", "alltoall")),
    }

    def rows() -> Iterator[list[str]]:
        for name, (hosts, rate, ranks, slow_ranks, calls) in cases.items():
            for call in calls:
                times = on_cluster(hosts, rate, time_layers, call, ranks, slow_ranks)
                yield [name if call == calls[0] else "", call.capitalize(), *(rounded(time, "ms") for time in times)]

    table(["Case", "Call", "The MPI alone", "Tutti", "With `links=measure`"], rows())


def time_slowdown(links: str, before: int, after: int) -> list[float]:
    command = ["mpiexec.openmpi", "-n", "4", *tutti(f"links={links}"), *isolated("allreduce", MIB, before + after)]
    times: list[float] = []
    with subprocess.Popen(["timeout", str(TIMEOUT_SECONDS), *command], stdout=subprocess.PIPE, text=True) as job:
        for line in job.stdout or []:
            times.append(float(line))
            if len(times) == before:
                run(CLUSTER, "--rate", "node2", "50mbit")
    if job.returncode != 0:
        sys.exit(f"the job failed with status {job.returncode}")
    return times


def slowing_link() -> None:
    before, after = 9, 40

    def row(links: str) -> list[str]:
        times = on_cluster(4, RATE, time_slowdown, links, before, after)
        ends = (rounded(statistics.median(part), "ms") for part in (times[:before], times[-before:]))
        return [f"`links={links}`", *ends, rounded(sum(times[before:]) / 1000, "s")]

    table(["", "Before the fall", "In the end", f"The {after} calls after it"], map(row, ("even", "adapt")))


def time_advised_placement(ranks: int) -> list[float]:
    stencil = [BUILD / "examples/stencil_openmpi", 64, 100, 1]
    profile, hosts = "/run/profile.json", "/run/advised"
    run("mpiexec.openmpi", "-n", ranks, *tutti(), "--profile", profile, *stencil)
    run(TUTTI, "report", profile, "--placement", hosts)
    jobs = [["mpiexec.openmpi", *flags, "-n", ranks] for flags in ([], ["--hostfile", hosts, "--map-by", "seq"])]
    rounds = [[float(output(*job, *tutti(), *stencil).split()[3]) for job in jobs] for _ in range(3)]
    return [statistics.median(side) for side in zip(*rounds, strict=True)]


def placement() -> None:
    def row(ranks: int) -> list[object]:
        before, after = on_cluster(4, RATE, time_advised_placement, ranks)
        return [ranks, rounded(before, "s"), rounded(after, "s"), ratio(before / after)]

    table(["Ranks", "Round-robin", "As advised", "Speed-up"], map(row, (8, 16)))


if __name__ == "__main__":
    main(__doc__, two_nodes, more_nodes, slowing_link, placement)
