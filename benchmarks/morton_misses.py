#!/usr/bin/env python3
"""Counts with cachegrind the cache misses of one rank's copies in an exchange, in row order and in Morton order.

Needs valgrind and `cmake --build build --target benchmarks`. The caches are simulated: 32 KiB and 1 MiB.
"""

import re
import subprocess
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[1] / "build/benchmarks/block_order"
CACHES = ["--D1=32768,8,64", "--LL=1048576,16,64"]
RANKS = 128
CASES = [("alltoall", 8), ("alltoall", 64), ("alltoall", 1024), ("allgather", 8), ("allgather", 1024)]


def misses(collective: str, block_bytes: int, order: str) -> list[int]:
    """Those of the first and the last level."""
    valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=/dev/null", *CACHES]
    command = [*valgrind, str(PROGRAM), collective, order, str(RANKS), str(block_bytes)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return [int(count.replace(",", "")) for count in re.findall(r"(?:D1 |LLd) misses: +([\d,]+)", report)]


def main() -> None:
    print(f"misses per rank of {RANKS}, first / last level")
    for collective, block_bytes in CASES:
        idle = misses(collective, block_bytes, "none")
        print(f"{collective:10}{block_bytes:6} B", end="")
        for order in ("row", "morton"):
            first, last = ((a - b) / RANKS for a, b in zip(misses(collective, block_bytes, order), idle, strict=True))
            print(f"   {order} {first:6.0f} / {last:<6.0f}", end="")
        print(flush=True)


if __name__ == "__main__":
    main()
