#!/usr/bin/env python3
"""Times collectives between simulated nodes: beside plain transfers, past slow ranks, and while a link slows down.

Needs Open MPI, iproute2, `make` and `cmake --build build --target benchmarks`.
"""

import argparse
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLUSTER = str(ROOT / "scripts/cluster")
BENCHMARKS = ROOT / "build/benchmarks"
MIB = 1 << 20
TIMEOUT_SECONDS = 300


def tutti(*settings: str) -> list[str]:
    return [str(ROOT / "build/bin/tutti"), "exec", *(f"--set={setting}" for setting in settings)]


def program(call: str, size: int, times: int) -> list[str]:
    return [str(BENCHMARKS / "isolated_openmpi"), call, str(size), str(times)]


def median_ms(*arguments: str) -> float:
    """Of all calls but the first, which opens connections."""
    command = ["mpiexec.openmpi", *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=TIMEOUT_SECONDS, check=True)
    return statistics.median(map(float, done.stdout.split()[1:]))


def two_nodes() -> None:
    """Four ranks, placed round-robin, in blocks and shuffled."""
    crossings = {
        "allreduce": ("both_ways", 1),
        "bcast": ("one_way", 1),
        "reduce": ("one_way", 1),
        "allgather": ("both_ways", 2),
        "alltoall": ("both_ways", 4),
    }
    for call, (ways, blocks) in crossings.items():
        plain = median_ms("-n", "2", *program(ways, blocks * MIB, 9))
        row = f"{call:10} plain {plain:6.1f} ms"
        for hosts in ("1212", "1122", "2112"):
            Path("/run/placement").write_text("".join(f"node{host}\n" for host in hosts))
            time = median_ms(
                "--hostfile", "/run/placement", "--map-by", "seq", "-n", "4", *tutti(), *program(call, MIB, 9)
            )
            row += f"; {hosts} {time:6.1f} ms, {time / plain:.2f}x"
        print(row, flush=True)


def slow_ranks() -> None:
    """The first rank of each node sends at a fifth of the link's rate."""
    for host in ("node1", "node2"):
        subprocess.run([CLUSTER, "--throttle", host, "200mbit", "40mbit"], check=True)
    slow = ["env", f"LD_PRELOAD={BENCHMARKS / 'libthrottled.so'}"]
    for call in ("allgather", "alltoall"):
        row = f"{call:10}"
        for name, layer in {"the MPI": [], "links=even": tutti(), "links=measure": tutti("links=measure")}.items():
            command = [*layer, *program(call, MIB, 4)]
            row += f" {name} {median_ms('-n', '2', *slow, *command, ':', '-n', '2', *command):6.1f} ms;"
        print(row, flush=True)


def slowing_link() -> None:
    """One of four links falls to a quarter of its rate after 9 of 49 allreduces."""
    before, after = 9, 40
    for links in ("even", "adapt"):
        subprocess.run([CLUSTER, "--rate", "node2", "200mbit"], check=True)
        command = ["mpiexec.openmpi", "-n", "4", *tutti(f"links={links}"), *program("allreduce", MIB, before + after)]
        times: list[float] = []
        with subprocess.Popen(["timeout", str(TIMEOUT_SECONDS), *command], stdout=subprocess.PIPE, text=True) as job:
            for line in job.stdout or []:
                times.append(float(line))
                if len(times) == before:
                    subprocess.run([CLUSTER, "--rate", "node2", "50mbit"], check=True)
        if job.returncode != 0:
            sys.exit(f"the job failed with status {job.returncode}")
        print(
            f"links={links:6} {statistics.median(times[:before]):6.1f} ms before, "
            f"{statistics.median(times[-before:]):6.1f} ms at the end, {sum(times[before:]) / 1000:.2f} s in all",
            flush=True,
        )


def main(description: str | None, cases: Mapping[str, tuple[Callable[[], None], int, str]]) -> int:
    """Each case comes with its number of hosts and their rate."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", choices=cases)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    case, hosts, rate = cases[arguments.case]
    if not arguments.inside:
        return subprocess.call([CLUSTER, str(hosts), rate, sys.executable, sys.argv[0], arguments.case, "--inside"])
    case()
    return 0


if __name__ == "__main__":
    RATE = "200mbit"
    sys.exit(
        main(
            __doc__,
            {
                "two_nodes": (two_nodes, 2, RATE),
                "slow_ranks": (slow_ranks, 2, RATE),
                "slowing_link": (slowing_link, 4, RATE),
            },
        )
    )
