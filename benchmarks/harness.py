"""What the benchmarks' scripts share: running jobs, also on a simulated cluster, and printing tables in Markdown."""

import argparse
import inspect
import json
import math
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
BENCHMARKS = BUILD / "benchmarks"
TUTTI = BUILD / "bin/tutti"
CLUSTER = ROOT / "scripts/cluster"
LAUNCHERS = {"openmpi": ["mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe"], "mpich": ["mpiexec.mpich"]}
TITLES = {"openmpi": "Open MPI 4.1", "mpich": "MPICH 4.0"}
MIB = 1 << 20
TIMEOUT_SECONDS = 1200
# The status of a script that this machine lacks the hardware for.
CANNOT_RUN_HERE = 77


def run(
    *words: object, folder: Path | None = None, variables: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Ends the script if the command fails. No saved tuning applies unless `variables` names one."""
    command = list(map(str, words))
    # With a timeout, Python polls for the exit unless it can wait for the pipes instead.
    done = subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, "TUTTI_TUNING": "none", **(variables or {})},
        input="",
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{done.stderr}failed with status {done.returncode}: {shlex.join(command)}")
    return done


def output(*words: object) -> str:
    return run(*words).stdout


def tutti(*settings: str) -> list[str]:
    return [str(TUTTI), "exec", *(f"--set={setting}" for setting in settings)]


def bench(*options: object, variables: Mapping[str, str] | None = None) -> dict[tuple[str, int], tuple[float, float]]:
    """Runs `tutti bench`. Returns each call's and size's microseconds through Tutti and on the MPI alone."""
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        run(TUTTI, "bench", *options, "--json", results, variables=variables)
        cells = json.loads(results.read_text())["cells"]
    return {(cell["collective"], cell["bytes"]): (cell["tutti_us"], cell["host_us"]) for cell in cells}


def isolated(call: str, size: int, times: int) -> list[str]:
    return [str(BENCHMARKS / "isolated_openmpi"), call, str(size), str(times)]


def median_ms(*arguments: object, untimed: int = 1) -> float:
    """Of all calls of `isolated` but the first `untimed`. The very first opens connections."""
    return statistics.median(map(float, output("mpiexec.openmpi", *arguments).split()[untimed:]))


def on_cluster(hosts: int, rate: str, function: Callable[..., object], *arguments: object) -> Any:
    """Calls a script's function on the head of a simulated cluster. Arguments and result travel as JSON."""
    call = "print(json.dumps(getattr(importlib.import_module(sys.argv[1]), sys.argv[2])(*json.loads(sys.argv[3]))))"
    script = Path(inspect.getfile(function))
    words = [sys.executable, "-B", "-c", f"import importlib, json, sys; {call}", script.stem, function.__name__]
    return json.loads(run(CLUSTER, hosts, rate, *words, json.dumps(arguments), folder=script.parent).stdout)


def sent_bytes() -> int:
    """By all hosts of the simulated cluster so far."""
    return sum(int(path.read_text()) for path in Path("/sys/class/net").glob("port*/statistics/rx_bytes"))


def rounded(value: float, unit: str = "") -> str:
    """To three digits, or to a whole number."""
    decimals = max(2 - math.floor(math.log10(abs(float(f"{value:.3g}")))), 0) if value else 0
    return f"{value:,.{decimals}f} {unit}".strip()


def ratio(value: float) -> str:
    return f"{value:.2f}×" if value < 10 else f"{value:.0f}×"


def size_name(size: int) -> str:
    for unit, name in ((MIB, "MiB"), (1 << 10, "KiB")):
        if size >= unit and size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size:,} B"


def table(heads: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
    """Prints each row as it comes."""
    names = list(heads)
    print("|", " | ".join(map(str, names)), "|")
    print("|---" * len(names) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def main(description: str | None, *cases: Callable[[], None]) -> None:
    named = {case.__name__: case for case in cases}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", choices=named)
    named[parser.parse_args().case]()
