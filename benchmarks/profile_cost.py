"""What `--profile` adds to a call: the median difference over pairs of runs that take turns."""

import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path


def run(build: Path, mpi: str, *options: str) -> dict[str, float]:
    command: list[str | Path] = [
        build / "bin/tutti",
        "run",
        *options,
        "-n",
        "2",
        build / f"benchmarks/profile_cost_{mpi}",
    ]
    lines = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout.splitlines()
    return {name: float(nanoseconds) for name, nanoseconds in map(str.split, lines)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--mpi", default="openmpi")
    parser.add_argument("--pairs", type=int, default=9)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        pairs = [
            (run(arguments.build, arguments.mpi), run(arguments.build, arguments.mpi, "--profile", f"{folder}/p.json"))
            for _ in range(arguments.pairs)
        ]
    print(f"{'ns per call':18}{'without':>8}{'added':>8}")
    for name in pairs[0][0]:
        without = statistics.median(plain[name] for plain, _ in pairs)
        added = statistics.median(profiled[name] - plain[name] for plain, profiled in pairs)
        print(f"{name:18}{without:8.0f}{added:8.0f}")


if __name__ == "__main__":
    main()
