#!/usr/bin/env python3
"""Counts what this machine cannot time: the work on many cores, and the load on links between GPUs.

Needs the tests.
"""

import re
from collections import defaultdict

from harness import (
    BUILD,
    LAUNCHERS,
    MIB,
    main,
    on_cluster,
    output,
    run,
    sent_bytes,
    table,
    tutti,
)


def work() -> None:
    printed = output(BUILD / "tests/engine_test", "--gtest_filter=ManyCore.NoCollectivesWork*")
    rows: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
    line = r"(\w+) on \d+: (\d+) flags, (\d+) barriers, (\d+) of (\d+)"
    for call, polled, barriers, moved, own in re.findall(line, printed):
        rows[call].append((polled, barriers, f"{int(moved) / max(int(own), 1):.1f}"))
    cells = ([call.capitalize(), *map(", ".join, zip(*counts, strict=True))] for call, counts in rows.items())
    table(["Call", "Flags polled", "Barriers", "Bytes moved, over the rank's own"], cells)


def gpu_links() -> None:
    titles = {
        "cube": "8 GPUs, hybrid cube mesh",
        "switch": "8 GPUs on a switch",
        "triangles": "2 × 3 behind two PCIe switches",
    }
    printed = output(BUILD / "tests/gpu/gpu_test", "--gtest_filter=*Busiest*")
    loads: dict[str, dict[str, str]] = defaultdict(dict)
    for machine, call, busiest, ring in re.findall(r"(\w+) +(\w+) +busiest link (\S+), of a ring (\S+)", printed):
        loads[titles[machine]][call.capitalize()] = f"{busiest} ({ring})"
    table(["Machine", *loads[titles["cube"]]], ([title, *row.values()] for title, row in loads.items()))


def count_long_sum(hosts: int, setting: str) -> list[str]:
    """The second test sums 2 MiB once. The first moves little, and shows what starting takes."""
    double = ["env", f"LD_LIBRARY_PATH={BUILD}/tests/gpu/double", "DOUBLE_MACHINE=switch"]
    program = [BUILD / "tests/mpi/openmpi/binding_test", "--memory=device"]
    counts = [sent_bytes()]
    for test in ("DeviceOddities.APersistent*", "DevicePaths.OneLongSum"):
        job = [*LAUNCHERS["openmpi"], "-n", 8 * hosts, *double, *tutti("summary=on", setting), *program]
        summary = run(*job, f"--gtest_filter={test}").stderr
        counts.append(sent_bytes())
    staged = int(re.findall(r"gpu +bytes +(\d+)", summary)[0])
    return [f"{total / hosts / (2 * MIB):.1f}" for total in (staged, counts[2] - 2 * counts[1] + counts[0])]


def gpu_nodes() -> None:
    ways = {"`pipelined`": "gpu_ipc=off", "`sliced`": "gpu_ipc=64K"}
    cases = ((hosts, way) for hosts in (2, 4) for way in ways)
    rows = ([hosts, way, *on_cluster(hosts, "none", count_long_sum, hosts, ways[way])] for hosts, way in cases)
    table(["Nodes", "Path", "Over PCIe, both ways", "Sent over the network"], rows)


if __name__ == "__main__":
    main(__doc__, work, gpu_links, gpu_nodes)
