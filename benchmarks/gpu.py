#!/usr/bin/env python3
"""Times packing, and calls between two ranks, on the first GPU.

`calls` needs `scripts/install-hosts build-hosts openmpi5`, and starts a Multi-Process Service of its own.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import environ

from harness import BENCHMARKS, BUILD, CANNOT_RUN_HERE, MIB, ROOT, bench, main, output, ratio, rounded, size_name, table

CALLS = ("allreduce", "alltoall", "pingpong")
SIZES = (8, 64 << 10, MIB, 4 * MIB)
MPS_CONTROL = "nvidia-cuda-mps-control"


def name_gpu() -> None:
    print(f"\nOn one {output('nvidia-smi', '--id=0', '--query-gpu=name', '--format=csv,noheader').strip()}.")


def packing() -> None:
    printed = output(BENCHMARKS / "gpu_pack", BUILD / "lib/tutti")
    whole = float(re.findall(r"(\S+) GB/s", printed)[0])
    sizes, packs, unpacks = zip(*re.findall(r"^ *(\d+) +(\S+) +(\S+)", printed, re.MULTILINE), strict=True)
    rows = {"Pack": packs, "Unpack": unpacks}
    table(
        [f"Share of {rounded(whole, 'GB/s')}, in rows of", *(size_name(int(size)) for size in sizes)],
        ([name, *(f"{float(rate) / whole:.0%}" for rate in rates)] for name, rates in rows.items()),
    )
    name_gpu()


@contextmanager
def multi_process_service() -> Iterator[dict[str, str]]:
    """Yields the variables under which a job uses it."""
    with tempfile.TemporaryDirectory() as folder:
        variables = {"CUDA_MPS_PIPE_DIRECTORY": folder, "CUDA_MPS_LOG_DIRECTORY": folder}
        subprocess.run([MPS_CONTROL, "-d"], env=environ | variables, stdout=subprocess.DEVNULL, check=True)
        try:
            yield variables
        finally:
            subprocess.run([MPS_CONTROL], env=environ | variables, input=b"quit\n", check=True)


def measure(
    variables: dict[str, str], *settings: str, seconds: float = 0.3
) -> dict[tuple[str, int], tuple[float, float]]:
    return bench(
        *("--gpu", "-n", 2, "--launcher", ROOT / "build-hosts/openmpi5/bin/mpiexec", f"--seconds={seconds}"),
        f"--ops={','.join(CALLS)}",
        f"--sizes={','.join(map(str, SIZES))}",
        *(f"--set={setting}" for setting in settings),
        variables={"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm,smcuda", **variables},
    )


def calls() -> None:
    cases = {"Staging, in time slices": measure({})}
    with multi_process_service() as variables:
        cases["Staging, with MPS"] = measure(variables)
        aware = variables | {"OMPI_MCA_opal_cuda_support": "1"}
        # Tutti's calls are timed once it has had the time to win its races.
        ours = measure(aware, seconds=1.5)
        theirs = measure(aware, "collectives=off", "p2p=off", "network=off")
        cases["Open MPI's CUDA support, with MPS"] = {cell: (ours[cell][0], theirs[cell][0]) for cell in ours}

    def cell(ours: float, theirs: float) -> str:
        return f"{rounded(ours, 'µs')}, {ratio(theirs / ours)}"

    table(
        ["Against", "Call", *map(size_name, SIZES)],
        (
            [case if call == CALLS[0] else "", call.capitalize(), *(cell(*times[call, size]) for size in SIZES)]
            for case, times in cases.items()
            for call in CALLS
        ),
    )
    name_gpu()


if __name__ == "__main__":
    if shutil.which("nvidia-smi") is None:
        sys.exit(CANNOT_RUN_HERE)
    environ["CUDA_VISIBLE_DEVICES"] = "0"
    main(__doc__, packing, calls)
