#!/usr/bin/env python3
"""Runs jobs of random checked calls, with random MPIs, ranks, hosts, threads and settings, until one fails.

A call counts once, however many ranks make it. Jobs across hosts need Open MPI and network namespaces.
"""

import argparse
import itertools
import os
import random
import re
import shlex
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

CLUSTER = str(Path(__file__).with_name("cluster"))
TIMEOUT_SECONDS = 900
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
}
ON_A_NODE = {
    "shared_heap": ["on"],
    "p2p": ["off", "on", "on"],
    "race": ["on"],
    "brake": ["5"],
    "check": ["on"],
    "profile": ["/dev/null"],
    "reproducible": ["on"],
    "cma": ["off"],
    "chunk": ["1K", "8K", "128K"],
    "stores": ["cached", "streaming"],
    "simd": ["baseline"],
}
BETWEEN_NODES = {
    "segment": ["4K", "100000"],
    "scratch": ["1M"],
    "links": ["measure", "adapt"],
    "compress": ["lossless"],
    "multicast": ["on"],
}


@dataclass
class Job:
    mpi: str
    hosts: list[int]  # of each rank
    settings: dict[str, str] = field(default_factory=dict)
    options: list[str] = field(default_factory=list)

    def kind(self) -> str:
        return "across hosts" if max(self.hosts) > 1 else "with threads" if "--threads" in self.options else "on a node"

    def dearness(self) -> int:
        """Roughly, how many times as long a call takes as between two ranks on two cores."""
        if max(self.hosts) > 1:
            return 10 * len(self.hosts)
        return (1 if len(self.hosts) == 2 else 2 * len(self.hosts)) * (3 if "--threads" in self.options else 1)

    def command(self, build: Path) -> list[str]:
        words = ["env", *(f"{name}={value}" for name, value in ENVIRONMENT.items())]
        if max(self.hosts) > 1:
            words[1:1] = ["-u", "OMPI_MCA_btl_tcp_if_include"]
            words += [f"PLACEMENT={','.join(map(str, self.hosts))}", CLUSTER, str(max(self.hosts)), "none"]
        words += ["timeout", "--kill-after=5", str(TIMEOUT_SECONDS), f"mpiexec.{self.mpi}", "-n", str(len(self.hosts))]
        words += [f"{build}/bin/tutti", "exec", "--tuning=none"]
        words += [f"--set={name}={value}" for name, value in self.settings.items()]
        return [*words, f"{build}/tests/mpi/{self.mpi}/binding_test", "--gtest_filter=Soak.*", *self.options]


class Dealer:
    def __init__(self, build: Path) -> None:
        self.mpis = [mpi for mpi in ("openmpi", "mpich") if (build / f"tests/mpi/{mpi}/binding_test").exists()]
        probe = subprocess.run([CLUSTER, "1", "none", "true"], capture_output=True, timeout=60, check=False)
        self.has_hosts = probe.returncode == 0 and "openmpi" in self.mpis
        info = subprocess.check_output([build / "bin/tutti", "info", "--all"], text=True)
        algorithms, schedules = re.findall(r"^(?:Algorithms|Schedules).*\n((?:  .*\n)+)", info, re.MULTILINE)
        self.algorithms = {
            collective: re.findall(r"^.{23} (\w+)", rows, re.MULTILINE)
            for rows, collective in re.findall(r"^(  (\w+).*\n(?:   .*\n)*)", algorithms, re.MULTILINE)
        }
        names = set(re.findall(r"^.{23} (\w+)", schedules, re.MULTILINE))
        self.schedules = sorted(names - {"leaders", "multicast", "in_network"})

    def deal(self, dice: random.Random) -> Job:
        job = Job(dice.choice(self.mpis), [1] * dice.choice([2, 2, 2, 2, 3, 4, 5, 7]))
        choices = ON_A_NODE | self.algorithms
        if self.has_hosts and dice.random() < 0.25:
            nodes = dice.choice([2, 2, 3, 4, 6])
            job = Job("openmpi", [*range(1, nodes + 1), *dice.choices(range(1, nodes + 1), k=dice.randrange(3))])
            dice.shuffle(job.hosts)
            sides = {4: "2x2", 6: "3x2"}.get(nodes, nodes)
            choices |= BETWEEN_NODES | {"network_shape": [f"torus:{sides}", f"groups:{sides}"]}
            job.settings["schedule"] = dice.choice([dice.choice(self.schedules), "auto"])
        job.settings |= {name: dice.choice(values) for name, values in choices.items() if dice.random() < 0.25}
        if dice.random() < 0.3:
            job.options.append("--threads")
        elif max(job.hosts) == 1 and dice.random() < 0.25 and "check" not in job.settings:
            # Longer calls would rightly go to the MPI, as do all under check.
            job.options += ["--form=nonblocking", "--largest=16000"]
            job.settings.pop("p2p", None)
        # MPICH's own waits never yield, and take milliseconds when ranks share cores.
        if len(job.hosts) * (3 if "--threads" in job.options else 1) > len(os.sched_getaffinity(0)):
            job.mpi = self.mpis[0]
        if job.settings.setdefault("race", "off") == "on" or job.settings.get("p2p") == "off":
            job.options.append("--any-path")
        if "compress" in job.settings:
            job.options.append("--compressible")
        return job


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path, help="a build folder with the tests")
    parser.add_argument("--calls", type=int, default=10_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--job-calls", type=int, default=400_000, help="of a job of two ranks; dearer ones get fewer")
    parser.add_argument("--first-job", type=int, default=1, help="skip the jobs before this one")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    dealer = Dealer(build)
    calls: Counter[str] = Counter()
    for number in itertools.count(arguments.first_job):
        dice = random.Random(f"{arguments.seed} {number}")
        job = dealer.deal(dice)
        count = max(arguments.job_calls // job.dearness(), 100)
        job.options += [f"--seed={dice.getrandbits(32)}", f"--calls={count}"]
        start = time.monotonic()
        done = subprocess.run(job.command(build), stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"{done.stdout}{done.stderr}Job {number} has failed:\n{shlex.join(job.command(build))}")
        calls[job.kind()] += count
        where = f"{len(job.hosts)} ranks of {job.mpi} {job.kind()}"
        print(
            f"job {number}: {count} calls, {where}, {time.monotonic() - start:.1f} s; {calls.total()} in all",
            flush=True,
        )
        if calls.total() >= arguments.calls:
            break
    print("All were right:", ", ".join(f"{count} {kind}" for kind, count in calls.items()))
    return 0


if __name__ == "__main__":
    sys.exit(main())
