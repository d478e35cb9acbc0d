#!/usr/bin/env python3
"""What it costs to start a job and to make communicators, in time and memory. Needs the target `benchmarks`."""

import re
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import BENCHMARKS, LAUNCHERS, TITLES, TUTTI, main, output, ratio, rounded, run, table, tutti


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


def communicators() -> None:
    def row(mpi: str) -> list[str]:
        printed = output(TUTTI, "run", "-n", 2, BENCHMARKS / f"communicators_{mpi}")
        return [TITLES[mpi], *(f"{times}×" for times in re.findall(r"ratio (\S+)", printed))]

    table(["Time beside that of", "dup", "split"], map(row, TITLES))


def footprint() -> None:
    uses = ("1", "63", "63, with blocks of 4 KiB")

    def rows(ranks: int) -> Iterator[list[object]]:
        launcher = [*LAUNCHERS["openmpi"], "-n", ranks]
        bare, ours = (output(*launcher, *layer, BENCHMARKS / "footprint_openmpi") for layer in ([], tutti()))
        for use, *lines in zip(uses, ours.splitlines(), bare.splitlines(), strict=True):
            pairs = zip(*(map(int, line.split()) for line in lines), strict=True)
            yield [ranks, use, *(f"{rounded(own / 1024)} ({rounded(other / 1024)})" for own, other in pairs)]

    heads = ["Ranks", "Communicators", "Page tables", "Resident memory", "Address space"]
    table(heads, (row for ranks in (8, 33, 130) for row in rows(ranks)))


def tuttis_instructions(dump: Path) -> int:
    """In a file of callgrind's, the line after `calls=` has a callee's cost."""
    text = re.sub(r"^calls=.*\n.*\n", "", dump.read_text(), flags=re.MULTILINE)
    own = (part for part in re.split(r"^ob=", text, flags=re.MULTILINE) if re.match(r".*/libtutti", part))
    return sum(int(cost) for part in own for cost in re.findall(r"^\d+ (\d+)", part, re.MULTILINE))


def large_jobs() -> None:
    def row(ranks: int) -> list[object]:
        job = [BENCHMARKS / "large_job", ranks]
        runs = [output(*tutti(), *job).split() for _ in range(5)]
        with tempfile.TemporaryDirectory() as folder:
            callgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={folder}/part", "--dump-after=counted"]
            run(*tutti("simd=baseline"), *callgrind, "--compress-strings=no", "--compress-pos=no", *job)
            counts = [f"{tuttis_instructions(Path(folder, f'part.{number}')):,}" for number in (1, 3)]
        sizes = [rounded(int(each) / 1024, "KiB") for each in runs[0][:2]]
        return [f"{ranks:,}", *counts, *sizes, runs[0][2], rounded(statistics.median(float(r[3]) for r in runs), "ms")]

    heads = ["Ranks", "Instructions to start", "To form a communicator", "Its memory", "Gathered", "Ranks translated"]
    table([*heads, "Its time"], map(row, (1000, 10_000, 100_000)))


if __name__ == "__main__":
    main(__doc__, node, communicators, footprint, large_jobs)
