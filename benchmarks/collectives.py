#!/usr/bin/env python3
"""Times collectives within a node with the program behind `tutti bench`: beside the MPI under Tutti, and beside others.

`hosts` and `field` need `scripts/install-hosts build-hosts`; the last three cases the target `benchmarks`.
"""

import math
import os
import re
import statistics
from collections.abc import Iterator, Sequence

from harness import (
    BENCHMARKS,
    BUILD,
    LAUNCHERS,
    MIB,
    ROOT,
    TITLES,
    TUTTI,
    main,
    output,
    ratio,
    rounded,
    run,
    size_name,
    table,
    tutti,
)

CALLS = ("bcast", "reduce", "allreduce", "gather", "scatter", "allgather", "alltoall", "reduce_scatter_block")
SIZES = (8, 256, 4 << 10, 64 << 10, MIB, 8 * MIB)
HOSTS = ROOT / "build-hosts"
OTHERS = {"openmpi5": "Open MPI 5", "mpich5": "MPICH 5", "mvapich": "MVAPICH 4", "intel": "Intel MPI 2021.17"}
# Each rival is an MPI, and the variables under which it runs.
RIVALS = (
    ("openmpi5", "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm"),
    (
        "openmpi5",
        "OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any UCX_TLS=self,sm "
        "OMPI_MCA_coll_ucc_enable=1 OMPI_MCA_coll_ucc_priority=100",
    ),
    ("mpich5", ""),
    ("mvapich", ""),
    ("intel", ""),
    (
        "intel",
        "I_MPI_FABRICS=shm I_MPI_SHM_HEAP=1 I_MPI_SHM_HEAP_VSIZE=4096 LD_PRELOAD=libmpi_shm_heap_proxy.so",
    ),
)

Cell = tuple[str, int]


def measure(
    mpi: str, layer: Sequence[str], ranks: int = 2, sizes: Sequence[int] = SIZES, seconds: float = 0.1
) -> dict[Cell, tuple[float, float]]:
    """The microseconds of each cell through Tutti and on the MPI alone."""
    family = "openmpi" if mpi.startswith("openmpi") else "mpich"
    launcher: list[object] = [*LAUNCHERS[family]]
    if family == "mpich" and ranks <= len(os.sched_getaffinity(0)):
        launcher += ["-bind-to", "core"]
    cells = [("barrier", 0), *((call, size) for call in CALLS for size in sizes)]
    library: object = "libmpi.so.40" if family == "openmpi" else "libmpich.so.12"
    if mpi in OTHERS:
        launcher[0] = HOSTS / mpi / "bin/mpiexec"
        library = HOSTS / mpi / "lib/libmpi.so"
    program = [BUILD / "lib/tutti/load", library, BUILD / f"lib/tutti/bench-{family}.so", seconds, 0, 0]
    printed = output(*launcher, "-n", ranks, *layer, *program, *(word for cell in cells for word in cell))
    rows = re.findall(r"^bench-timed (\S+) (\S+)", printed, re.MULTILINE)
    # A wrong result ends the rows early.
    return {cell: (float(ours), float(theirs)) for cell, (ours, theirs) in zip(cells, rows, strict=True)}


def gains(times: dict[Cell, tuple[float, float]]) -> dict[Cell, float]:
    return {cell: theirs / ours for cell, (ours, theirs) in times.items()}


def summary(speed_ups: dict[Cell, float]) -> list[str]:
    call, size = worst = min(speed_ups, key=speed_ups.__getitem__)
    mean = statistics.geometric_mean(speed_ups.values())
    return [ratio(mean), f"{ratio(speed_ups[worst])}, {call.capitalize()} of {size_name(size)}"]


def plot() -> None:
    options = ["--ops=allreduce,bcast,allgather,alltoall", "--sizes=8,256,4K,64K,1M,8M"]
    output(TUTTI, "bench", "--mpi=openmpi", "-n", 2, *options, "--plot", ROOT / "docs/images/bench.svg")
    print("![Four collectives from 8 bytes to 8 MiB, with Tutti and with Open MPI alone](images/bench.svg)")


def hosts() -> None:
    def rows() -> Iterator[list[object]]:
        jobs: list[tuple[str, int, Sequence[int]]] = [(mpi, 2, SIZES) for mpi in TITLES | OTHERS]
        jobs += [("openmpi", 2, (12, 300, 5000, 70000, 1200000)), ("openmpi", 8, SIZES[:-1])]
        for mpi, ranks, sizes in jobs:
            span = f"{size_name(sizes[0])} to {size_name(sizes[-1])}"
            yield [(TITLES | OTHERS)[mpi], ranks, span, *summary(gains(measure(mpi, tutti(), ranks, sizes)))]
        yield ["Open MPI 4.1 against itself, which shows the noise", 2, "", *summary(gains(measure("openmpi", [])))]

    table(["Against", "Ranks", "Blocks", "Geometric mean", "Worst cell"], rows())


def field() -> None:
    """Separate jobs drift, and may find the cores near or far, so each keeps its best of eight."""
    ours = {"Default": tutti(), "`--shared-heap`": tutti("shared_heap=on")}
    best: dict[str, dict[Cell, float]] = {}
    jobs = [(side, "openmpi", layer) for side, layer in ours.items()]
    jobs += [("rivals", mpi, ["env", *variables.split()]) for mpi, variables in RIVALS]
    for side, mpi, layer in jobs * 8:
        times = best.setdefault(side, {})
        for cell, (time, _) in measure(mpi, layer, seconds=0.03).items():
            times[cell] = min(time, times.get(cell, math.inf))

    def row(side: str) -> list[str]:
        speed_ups = {cell: best["rivals"][cell] / time for cell, time in best[side].items()}
        by_size = (statistics.geometric_mean(speed_ups[call, size] for call in CALLS) for size in SIZES)
        return [side, *map(ratio, by_size), *summary(speed_ups)]

    table(["Tutti", *map(size_name, SIZES), "All cells", "Worst cell"], map(row, ours))


def checked() -> None:
    def mean(*settings: str) -> float:
        return statistics.geometric_mean(gains(measure("openmpi", tutti(*settings))).values())

    pairs = [(mean(), mean("check=on")) for _ in range(5)]
    plain, with_check = map(statistics.median, zip(*pairs, strict=True))
    table(
        ["Without `--check`", "With it", "Lost"], [[ratio(plain), ratio(with_check), f"{1 - with_check / plain:.0%}"]]
    )


def latency() -> None:
    def job(program: str) -> str:
        return output(TUTTI, "run", "-n", 2, BENCHMARKS / f"{program}_openmpi")

    runs = [re.findall(r"(\d+) ns, allreduce (\d+) ns, ratio (\S+)", job("line_exchange"))[0] for _ in range(5)]
    bare, allreduce, times = sorted(runs, key=lambda each: float(each[2]))[2]
    rows = [
        [
            "An 8-byte Allreduce against a bare exchange of one cache line",
            f"{allreduce} ns, {bare} ns: {times}× the time",
        ],
        [
            "Share of a core used while a peer is 5 s late, from the second collective on",
            re.findall(r"\S+%", job("late_rank"))[0],
        ],
    ]
    for mpi, title in TITLES.items():
        test = ["ctest", "--test-dir", BUILD, "--verbose", "-R", f"mpi.{mpi}.instructions"]
        log = run(*test, variables={"PYTEST_ADDOPTS": "--capture=no"}).stdout
        count = re.findall(r"(\d+) instructions", log)[0]
        rows.append([f"Instructions of that Allreduce on {title}, if the peer is there already", count])
    table(["Measure", "Result"], rows)


def nonblocking() -> None:
    rows: dict[str, dict[int, str]] = {}
    for line in output(TUTTI, "run", "-n", 2, BENCHMARKS / "nonblocking_openmpi").splitlines():
        call, size, ours, host = line.split()
        rows.setdefault(call, {})[int(size)] = f"{rounded(float(ours), 'µs')}, {ratio(float(host) / float(ours))}"
    table(["Call", *map(size_name, rows["Ibcast"])], ([call, *cells.values()] for call, cells in rows.items()))


def waiting() -> None:
    rows = []
    for mpi, launcher in LAUNCHERS.items():
        for name, layer in (("alone", []), ("with Tutti", tutti())):
            runs = [output(*launcher, "-n", 2, *layer, BENCHMARKS / f"waiting_{mpi}").split() for _ in range(5)]
            share, *times = (statistics.median(map(float, column)) for column in zip(*runs, strict=True))
            rows.append([f"{TITLES[mpi]} {name}", f"{share:.0%}", *(rounded(time, "ms") for time in times)])
    table(["", "Share of a core, idle", "30,000 fetch-and-adds", "1,000, 200 µs apart", "Strided send, 128 MiB"], rows)


if __name__ == "__main__":
    main(__doc__, plot, hosts, field, checked, latency, nonblocking, waiting)
