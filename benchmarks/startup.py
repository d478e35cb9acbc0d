#!/usr/bin/env python3
"""Times a job that only starts and stops: under the plain launcher, with `tutti exec`, and through `tutti run`.

Needs `cmake --build build --target benchmarks`. For several hosts: scripts/cluster 4 1gbit benchmarks/startup.py ...
"""

import argparse
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"
TUTTI = str(BUILD / "bin/tutti")
LAUNCHERS = {"openmpi": ["mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe"], "mpich": ["mpiexec.mpich"]}
TIMEOUT_SECONDS = 300


def seconds_for(command: list[str], variables: dict[str, str] | None = None) -> float:
    start = time.perf_counter()
    # With a timeout, Python polls for the exit unless it can wait for the pipes instead.
    done = subprocess.run(
        command,
        env=os.environ | (variables or {}),
        input=b"",
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    if done.returncode != 0 or b"tutti:" in done.stderr:
        sys.exit(f"{done.stderr.decode(errors='replace')}failed: {shlex.join(command)}")
    return time.perf_counter() - start


def traffic_per_rank(command: list[str]) -> list[tuple[int, int]]:
    """The messages and bytes that each rank sends, by Open MPI's own monitoring."""
    with tempfile.TemporaryDirectory() as folder:
        monitoring = {"pml": "ob1,monitoring", "pml_monitoring_enable": "1", "pml_monitoring_enable_output": "3"}
        monitoring["pml_monitoring_filename"] = f"{folder}/rank"
        seconds_for(command, {f"OMPI_MCA_{name}": value for name, value in monitoring.items()})
        reports = [path.read_text() for path in Path(folder).iterdir()]
    sent = [re.findall(r"^[EI]\t\d+\t\d+\t(\d+) bytes\t(\d+) msgs", report, re.MULTILINE) for report in reports]
    return [(sum(int(count) for _, count in rows), sum(int(size) for size, _ in rows)) for rows in sent]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--mpi", choices=LAUNCHERS, default="openmpi")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=21, help="alternating runs of each way; medians are compared")
    parser.add_argument("--traffic", action="store_true", help="also count the messages of set-up (Open MPI only)")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or (arguments.traffic and arguments.mpi != "openmpi"):
        parser.error("--rounds must be at least 1, and --traffic needs Open MPI")

    program = str(BUILD / f"benchmarks/start_and_stop_{arguments.mpi}")
    launcher = [*LAUNCHERS[arguments.mpi], "-n", str(arguments.ranks)]
    ways = {
        "mpiexec": [*launcher, program],
        "tutti exec": [*launcher, TUTTI, "exec", program],
        "tutti run": [TUTTI, "run", "-n", str(arguments.ranks), program],
    }
    rounds = [{way: seconds_for(command) for way, command in ways.items()} for _ in range(arguments.rounds)]
    medians = {way: statistics.median(times[way] for times in rounds) for way in ways}
    for way, seconds in medians.items():
        print(f"{way:11}{seconds * 1000:8.1f} ms, {seconds / medians['mpiexec']:.3f} of mpiexec's time")
    for way in ("mpiexec", "tutti exec") if arguments.traffic else ():
        messages, sizes = zip(*traffic_per_rank(ways[way]), strict=True)
        print(
            f"{way:11} a rank sends {statistics.mean(messages):.1f} messages (at most {max(messages)}) "
            f"and {statistics.mean(sizes):.0f} bytes (at most {max(sizes)})"
        )


if __name__ == "__main__":
    main()
