#!/usr/bin/env python3
"""Times messages within a node, beside the MPI. Needs the target `benchmarks`."""

import re
import statistics
from collections.abc import Iterator

from harness import BENCHMARKS, LAUNCHERS, TITLES, TUTTI, main, output, ratio, rounded, size_name, table, tutti

LINE = re.compile(r"^(\S+) +(\d+).*? (\S+) us with Tutti, +(\S+) us without(?:.*memcpy (\S+))?", re.MULTILINE)
KINDS = ("ping-pong", "exchange")
Cell = tuple[str, int, float, float, float]


def measure(part: str, *options: str) -> list[Cell]:
    """The kind and size of each cell, and its microseconds with Tutti, without it, and by `memcpy`."""
    lines = LINE.findall(output(TUTTI, "run", *options, "-n", 2, BENCHMARKS / "messages_openmpi", part))
    return [(kind, int(size), float(ours), float(host), float(copy or 0)) for kind, size, ours, host, copy in lines]


def large() -> None:
    runs = [measure("large"), measure("large", "--shared-heap")]
    columns = [[cell for cell in cells if cell[0] == kind] for kind in KINDS for cells in runs]

    def rows() -> Iterator[list[str]]:
        for cells in zip(*columns, strict=True):
            times = (f"{rounded(ours, 'µs')}, {ratio(host / ours)}" for _, _, ours, host, _ in cells)
            yield [size_name(cells[0][1]), rounded(cells[0][4], "µs"), *times]
        means = (statistics.geometric_mean(host / ours for _, _, ours, host, _ in column) for column in columns)
        yield ["Geometric mean", "", *map(ratio, means)]

    table(["Bytes", "`memcpy`", "Ping-pong, one way", "With the heap", "Exchange", "With the heap"], rows())


def others() -> None:
    def spread(cells: list[Cell]) -> str:
        gains = [host / ours for _, _, ours, host, _ in cells]
        return f"{ratio(statistics.geometric_mean(gains))}, from {ratio(min(gains))} to {ratio(max(gains))}"

    def rows() -> Iterator[list[str]]:
        for name, options in {
            "Strided faces of cubes of 32³ to 128³ doubles": [],
            "With the heap": ["--shared-heap"],
        }.items():
            yield [name, spread(measure("faces", *options))]
        windows = measure("windows")
        for kind, name in zip(KINDS, ("one way", "both ways"), strict=True):
            cells = [cell for cell in windows if cell[0] == kind]
            yield [f"64 messages of 4 KiB to 4 MiB at once between two buffers, {name}", spread(cells)]
        small = measure("small")
        for kind in KINDS:
            yield [f"One {kind} of up to 1 KiB", spread([cell for cell in small if cell[0] == kind])]
        for _, receives, ours, host, _ in measure("polls"):
            yield [f"A Testany in vain, with {receives} posted", f"{1000 * ours:.0f} ns, against {1000 * host:.0f}"]

    table(["Case", "Result"], rows())


def matching(part: str, mpi: str = "openmpi") -> list[tuple[str, float, float]]:
    lines = output(*LAUNCHERS[mpi], "-n", 2, *tutti(), BENCHMARKS / f"matching_{mpi}", part).splitlines()
    return [(name, float(ours), float(other)) for name, ours, other in map(str.split, lines)]


def short() -> None:
    jobs = sorted((matching("latency")[0] for _ in range(9)), key=lambda job: job[1] / job[2])
    _, message, line = jobs[len(jobs) // 2]
    passed = {name: ours - bare for name, ours, bare in matching("requests")}
    rows = [
        [
            "8 bytes one way, against a bare transfer of one cache line",
            f"{message:.0f} ns, {line:.0f} ns: {ratio(message / line)} the time",
        ],
        ["Added to a Send and a Recv that go to the MPI, together", f"{passed['message']:.0f} ns"],
        ["Added to a Testany in vain on a request of the MPI's", f"{passed['testany']:.1f} ns"],
    ]
    table(["Measure", "Result"], rows)


def queues() -> None:
    runs = {mpi: matching("queues", mpi) for mpi in LAUNCHERS}
    rows = [["Tutti", *(rounded(1000 / ours) for _, ours, _ in runs["openmpi"])]]
    rows += [[TITLES[mpi], *(rounded(1000 / bare) for _, _, bare in cells)] for mpi, cells in runs.items()]
    table(["Receives posted", *(f"{int(posted):,}" for posted, _, _ in runs["openmpi"])], rows)


def memory() -> None:
    def row(ranks: int, peers: str) -> list[object]:
        program = BENCHMARKS / "message_memory_openmpi"
        kibibytes = output(*LAUNCHERS["openmpi"], "-n", ranks, *tutti(), program, peers).split()
        return [ranks, peers, *(rounded(int(each) / 1024, "MiB") for each in kibibytes)]

    heads = ["Ranks", "Peers of each", "Memory for each rank", "Most that one rank has mapped"]
    table(heads, (row(ranks, peers) for ranks in (8, 130) for peers in ("six", "all")))


if __name__ == "__main__":
    main(__doc__, short, queues, large, others, memory)
