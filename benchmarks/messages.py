#!/usr/bin/env python3
"""Times messages within a node under `--p2p`, with and without the shared heap. Needs the target `benchmarks`."""

import re
import statistics
from collections.abc import Iterator

from harness import BENCHMARKS, TUTTI, main, output, ratio, rounded, size_name, table

LINE = re.compile(r"^(\S+) +(\d+).*? (\S+) us with Tutti, +(\S+) us without(?:.*memcpy (\S+))?", re.MULTILINE)
KINDS = ("ping-pong", "exchange")
Cell = tuple[str, int, float, float, float]


def measure(part: str, *options: str) -> list[Cell]:
    """The kind and size of each cell, and its microseconds with Tutti, without it, and by `memcpy`."""
    lines = LINE.findall(output(TUTTI, "run", "--p2p", *options, "-n", 2, BENCHMARKS / "messages_openmpi", part))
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
            added = [1000 * (ours - host) for each, _, ours, host, _ in small if each == kind]
            yield [f"Time added to one {kind} of up to 1 KiB", f"{min(added):.0f} to {max(added):.0f} ns"]
        for _, receives, ours, host, _ in measure("polls"):
            yield [f"A Testany in vain, with {receives} posted", f"{1000 * ours:.0f} ns, against {1000 * host:.0f}"]

    table(["Case", "Result"], rows())


if __name__ == "__main__":
    main(__doc__, large, others)
