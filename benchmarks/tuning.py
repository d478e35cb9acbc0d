#!/usr/bin/env python3
"""How well the model predicts, and what `tutti tune` finds. Needs iproute2 and the target `benchmarks`."""

import json
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import BENCHMARKS, TUTTI, main, on_cluster, output, ratio, table

CALLS = ("barrier", "bcast", "reduce", "allreduce", "gather", "scatter", "allgather", "alltoall")


def job(ranks: int, *arguments: str) -> str:
    return output(TUTTI, "run", "-n", ranks, BENCHMARKS / "tuning_openmpi", *arguments)


def errors(ranks: int, model: str) -> list[str]:
    printed = job(ranks, "model", model)
    of_all, of_alltoall = (
        re.findall(rf"^{name} +\d+ +(.*)", printed, re.MULTILINE)[-1] for name in (r"\(all\)", "alltoall")
    )
    plogp, *others = of_all.split()
    return [f"{float(error):.0f}%" for error in (plogp, of_alltoall.split()[0], *others)]


def models() -> None:
    def rows(model: str) -> Iterator[list[object]]:
        job(2, "fit", model)
        yield ["One node", 1, *errors(2, model)]
        for rate, name in {"200mbit": "200 Mbit/s", "1gbit": "1 Gbit/s"}.items():
            on_cluster(5, rate, job, 5, "fit", model)
            for hosts in (2, 4, 8):
                yield [name if hosts == 2 else "", hosts, *on_cluster(hosts, rate, errors, hosts, model)]

    with tempfile.NamedTemporaryFile() as file:
        table(
            ["", "Hosts", "PLogP", "Its Alltoall", "Without contention", "LogGP", "Without contention"], rows(file.name)
        )


def search() -> None:
    last = job(2, "search").splitlines()[-1]
    made, _, of_all, _, _, tuned, default = re.findall(r"\d[\d.]*", last)
    heads = ["Measurements", "Of trying everything", "Tuned time over the best", "Default time over the best"]
    table(heads, [[made, of_all, ratio(float(tuned)), ratio(float(default))]])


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
    main(__doc__, models, search, tuned)
