#!/usr/bin/env python3
"""The designer's graphs, the simulator's accuracy and cost, and what it says of networks and of the default selection.

`accuracy` needs Open MPI, iproute2 and `cmake --build build --target benchmarks`.
"""

import argparse
import json
import re
import resource
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from cluster import CLUSTER, ROOT, program, tutti

TUTTI = str(ROOT / "build/bin/tutti")


def output(*words: object) -> str:
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, check=True).stdout


def simulate(options: str) -> list[dict[str, Any]]:
    """The cells of the first network."""
    with tempfile.NamedTemporaryFile() as file:
        output(TUTTI, "simulate", *options.split(), "--json", file.name)
        return list(json.loads(Path(file.name).read_text())["networks"][0]["cells"])


def design(nodes: int, degree: int, path: Path, *options: object) -> str:
    shown = output(TUTTI, "topology", "design", "--nodes", nodes, "--degree", degree, "--output", path, *options)
    return str(re.findall("mean path length +(.*)", shown)[0])


def designs() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for nodes, degree in ((16, 3), (16, 4), (32, 3), (32, 4), (36, 5), (64, 8), (256, 8)):
            start = time.monotonic()
            mean = design(nodes, degree, Path(folder, "graph"))
            print(f"({nodes}, {degree}): {mean} in {time.monotonic() - start:.1f} s", flush=True)


def networks() -> None:
    rivals = {2: "ring", 4: "torus:16x16", 8: "torus:4x4x4x4", 11: "dragonfly:1x8x32"}
    names = []
    with tempfile.TemporaryDirectory() as folder:
        for degree, rival in rivals.items():
            names.append(rival)
            if degree > 2:
                names.append(f"designed-{degree}")
                design(256, degree, Path(folder, names[-1]), "--seconds", 10)
        workloads = "pingpong,bandwidth,fft,halo,graph,bcast,allreduce,alltoall"
        words = ["--nodes=256", f"--networks={','.join(names)}", f"--workloads={workloads}", "--sizes=1K,1M"]
        subprocess.run([TUTTI, "simulate", *words, f"--plot={ROOT}/docs/images/networks.svg"], cwd=folder, check=True)


def cost() -> None:
    for network in ("fattree", "dragonfly", "torus"):
        for call in ("allreduce", "bcast"):
            for size in ("8", "1M"):
                start = time.monotonic()
                cell = simulate(f"--nodes 4096 --networks {network} --workloads {call} --sizes {size}")[0]
                peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
                print(f"{network} {call} {size} by {cell['algorithm']}: {time.monotonic() - start:.1f} s", end="")
                print(f", at most {peak} MiB so far", flush=True)


def accuracy() -> None:
    """Nothing is fitted: the rate is the shaper's, less the headers of TCP."""
    sizes = {65536: 9, 262144: 5, 1048576: 4}
    calls = ("bcast", "reduce", "allreduce", "allgather", "alltoall")
    everything = []
    for hosts, ranks, megabits in ((2, 1, 200), (2, 2, 200), (3, 1, 200), (4, 1, 100), (6, 1, 100), (8, 1, 50)):
        errors = []
        for call in calls:
            for size, times in sizes.items():
                job = ["mpiexec.openmpi", "-n", hosts * ranks, *tutti("tuning=none"), *program(call, size, times)]
                measured = statistics.median(map(float, output(CLUSTER, hosts, f"{megabits}mbit", *job).split()[1:]))
                links = f"--rate {megabits * 1448 / 1514}mbit --latency 10us --overhead 10us"
                where = f"--networks switch:{hosts} --ranks-per-node {ranks}"
                cell = simulate(f"{where} {links} --workloads {call} --sizes {size}")[0]
                errors.append((abs(1000 * cell["simulated_seconds"] / measured - 1), f"{call} of {size}"))
        everything += errors
        worst, cell_name = max(errors)
        print(f"{hosts} hosts of {ranks} at {megabits} Mbit/s: median error ", end="")
        print(f"{statistics.median(error for error, _ in errors):.1%}, worst {worst:.0%} ({cell_name})", flush=True)
    print(f"all {len(everything)} calls: {statistics.median(error for error, _ in everything):.1%}")


def selection() -> None:
    """The default's time against the best algorithm's. A job on a part of a network does not know its shape."""
    clusters = {
        64: ("fattree:8x9", "dragonfly:2x4x9", "torus:4x4x4"),
        250: ("fattree:16x16", "dragonfly:4x4x16", "torus:10x5x5"),
        1000: ("fattree:32x32",),
        4096: ("fattree:16x16x17",),
    }
    for nodes, names in clusters.items():
        blocks = "allgather,reduce_scatter_block" + (",alltoall" if nodes < 1000 else "")
        for network in names:
            times: dict[str, list[float]] = defaultdict(list)
            for calls, sizes in (("bcast,allreduce", "8,4K,64K,1M,16M"), (blocks, "8,256,4K,64K")):
                where = f"--nodes {nodes} --networks {network} --messages 100000"
                for cell in simulate(f"{where} --workloads {calls} --sizes {sizes} --algorithms all"):
                    times[f"{cell['workload']} of {cell['bytes']}"].append(cell["simulated_seconds"])
            losses = {call: each[0] / min(each) for call, each in times.items()}
            worst = max(losses, key=losses.__getitem__)
            mean = statistics.geometric_mean(losses.values())
            print(f"{nodes} of {network}: {mean:.2f}x, worst {losses[worst]:.2f}x ({worst})", flush=True)


if __name__ == "__main__":
    CASES = {case.__name__: case for case in (designs, networks, cost, accuracy, selection)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", choices=CASES)
    CASES[parser.parse_args().case]()
