#!/usr/bin/env python3
"""What `--profile` adds to a call: the median difference over pairs of runs. Needs the target `benchmarks`."""

import statistics

from harness import BENCHMARKS, TITLES, TUTTI, output, table

CALLS = {
    "barrier": "Barrier",
    "allreduce": "Allreduce",
    "bcast": "Bcast",
    "allreduce_alone": "Allreduce on one rank",
    "sendrecv": "Sendrecv",
    "irecv_send_wait": "Irecv, Send and Wait, each",
    "test": "Test",
}


def nanoseconds(mpi: str, *options: str) -> dict[str, float]:
    lines = output(TUTTI, "run", *options, "-n", 2, BENCHMARKS / f"profile_cost_{mpi}").splitlines()
    return {name: float(time) for name, time in map(str.split, lines)}


def row(mpi: str) -> list[str]:
    pairs = [(nanoseconds(mpi), nanoseconds(mpi, "--profile=/dev/null")) for _ in range(7)]
    added = [statistics.median(profiled[call] - plain[call] for plain, profiled in pairs) for call in CALLS]
    clock = statistics.median(plain["two_clock_reads"] for plain, _ in pairs)
    return [TITLES[mpi], *(f"{time:.0f} ns" for time in (*added, clock))]


if __name__ == "__main__":
    table(["", *CALLS.values(), "Two readings of the clock"], map(row, TITLES))
