#!/usr/bin/env python3
"""The simulator's accuracy and cost, and what it says of designed and other networks.

`accuracy` needs Open MPI, iproute2 and the target `benchmarks`.
"""

import json
import math
import resource
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import (
    ROOT,
    TUTTI,
    isolated,
    main,
    median_ms,
    on_cluster,
    ratio,
    rounded,
    run,
    size_name,
    table,
    tutti,
)


def simulate(options: str, *more: str, folder: Path | None = None) -> Any:
    with tempfile.NamedTemporaryFile() as file:
        run(TUTTI, "simulate", *options.split(), *more, "--json", file.name, folder=folder)
        return json.loads(Path(file.name).read_text())


def cells(options: str) -> list[dict[str, Any]]:
    return list(simulate(options)["networks"][0]["cells"])


def design(nodes: int, degree: int, path: Path) -> None:
    run(TUTTI, "topology", "design", "--nodes", nodes, "--degree", degree, "--output", path, "--seconds", 10)


def networks() -> None:
    rivals = {2: "ring", 4: "torus:16x16", 8: "torus:4x4x4x4", 11: "dragonfly:1x8x32"}
    names = []
    with tempfile.TemporaryDirectory() as folder:
        for degree, rival in rivals.items():
            names.append(rival)
            if degree > 2:
                names.append(f"designed-{degree}")
                design(256, degree, Path(folder, names[-1]))
        workloads = "pingpong,bandwidth,fft,halo,graph,bcast,allreduce,alltoall"
        options = f"--nodes=256 --networks={','.join(names)} --workloads={workloads} --sizes=1K,1M"
        study = simulate(options, f"--plot={ROOT}/docs/images/networks.svg", folder=Path(folder))
    paths = [network["mean_path_length"] for network in study["networks"]]

    def rows() -> Iterator[list[str]]:
        yield ["Mean path length", *(f"{path:.2f}" for path in paths), ""]
        for row in zip(*(network["cells"] for network in study["networks"]), strict=True):
            workload, size = row[0]["workload"], row[0]["bytes"]
            if (size == 1024) == (workload == "pingpong"):
                times = [1e6 * cell["simulated_seconds"] for cell in row]
                correlation = -statistics.correlation(list(map(math.log, times)), list(map(math.log, paths)))
                yield [f"`{workload}`, {size_name(size)}, µs", *map(rounded, times), f"{correlation:.2f}"]
        speeds = (ratio(network["speed"]) for network in study["networks"])
        yield ["Speed, over both sizes of all eight", *speeds, f"{study['correlation']:.2f}"]

    table(["", *(f"`{name}`" for name in names), "Correlation"], rows())
    print("\n![The same, with both sizes](images/networks.svg)")


def cost() -> None:
    def seconds(network: str, call: str, size: str) -> str:
        start = time.monotonic()
        simulate(f"--nodes 4096 --networks {network} --workloads {call} --sizes {size}")
        return rounded(time.monotonic() - start, "s")

    calls = [(call, size) for call in ("allreduce", "bcast") for size in ("8", "1M")]
    rows = ([f"`{name}`", *(seconds(name, *call) for call in calls)] for name in ("fattree", "dragonfly", "torus"))
    table(["Network", *(f"{call.capitalize()}, {size}" for call, size in calls)], rows)
    print(f"\nNone takes more than {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024} MiB.")


def errors_on(hosts: int, ranks: int, megabits: int) -> list[tuple[float, str]]:
    """Nothing is fitted: the rate is the shaper's, less the headers of TCP."""
    links = f"--rate {megabits * 1448 / 1514}mbit --latency 10us --overhead 10us"
    where = f"--networks switch:{hosts} --ranks-per-node {ranks}"
    errors = []
    for call in ("bcast", "reduce", "allreduce", "allgather", "alltoall"):
        for size, times in {65536: 9, 262144: 5, 1048576: 4}.items():
            measured = median_ms("-n", hosts * ranks, *tutti("race=off"), *isolated(call, size, times))
            seconds = cells(f"{where} {links} --workloads {call} --sizes {size}")[0]["simulated_seconds"]
            errors.append((abs(1000 * seconds / measured - 1), f"{call.capitalize()} of {size_name(size)}"))
    return errors


def accuracy() -> None:
    def summary(errors: list[tuple[float, str]]) -> list[str]:
        return [f"{statistics.median(error for error, _ in errors):.1%}", "{:.0%}, {}".format(*max(errors))]

    def rows() -> Iterator[list[object]]:
        everything = []
        for hosts, ranks, megabits in ((2, 1, 200), (2, 2, 200), (3, 1, 200), (4, 1, 100), (6, 1, 100), (8, 1, 50)):
            errors = on_cluster(hosts, f"{megabits}mbit", errors_on, hosts, ranks, megabits)
            everything += errors
            yield [f"{hosts} × {ranks}", megabits, *summary(errors)]
        yield [f"All {len(everything)} calls", "", *summary(everything)]

    table(["Hosts × ranks", "Mbit/s", "Median error", "Worst"], rows())


if __name__ == "__main__":
    main(__doc__, networks, cost, accuracy)
