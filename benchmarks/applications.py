#!/usr/bin/env python3
"""Times Debian's unmodified MPI applications without and with Tutti, and checks that their results agree.

The examples are timed too. Needs `scripts/install-packages figures`, and then the target `benchmarks`.
"""

import argparse
import math
import re
import shlex
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import BENCHMARKS, BUILD, LAUNCHERS, ROOT, TUTTI, ratio, rounded, run, table, tutti


@dataclass(frozen=True)
class Application:
    title: str
    command: list[str]
    # The figures that must agree, from the standard output and the working directory.
    results: Callable[[str, Path], list[float]]
    prepare: Callable[[Path, int], None] = lambda _directory, _ranks: None
    # The seconds of communication that it reports, if it does.
    communication: Callable[[str], float] | None = None
    tolerance: float = 1e-7


@dataclass(frozen=True)
class Run:
    seconds: float
    results: list[float]
    output: str
    errors: str


def espresso_energy(output: str, _directory: Path) -> list[float]:
    return [float(energy) for energy in re.findall(r"^! +total energy += +(\S+)", output, re.MULTILINE)]


def lammps_thermo(output: str, _directory: Path) -> list[float]:
    table = re.search(r"^ *Step .*?\n(.*?)^Loop time", output, re.MULTILINE | re.DOTALL)
    return [float(word) for word in table[1].split()] if table else []


def hpcc_success(_output: str, directory: Path) -> list[float]:
    return [1.0] if "Success=1" in (directory / "hpccoutf.txt").read_text().splitlines() else []


def write_hpcc_input(directory: Path, ranks: int) -> None:
    """The package's example, with a process grid for this rank count."""
    rows = max(n for n in range(1, math.isqrt(ranks) + 1) if ranks % n == 0)
    text = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
    for name, value in (("Ps", rows), ("Qs", ranks // rows)):
        text = re.sub(rf"^\d+(?= +{name}$)", str(value), text, flags=re.MULTILINE)
    (directory / "hpccinf.txt").write_text(text)


def lammps_communication(output: str) -> float:
    return sum(map(float, re.findall(r"^Comm +\| +\S+ +\| +(\S+)", output, re.MULTILINE)))


def write_water(directory: Path, _ranks: int) -> None:
    """A box of 1,728 water molecules, with particle-mesh Ewald electrostatics."""
    (directory / "topol.top").write_text(
        '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[ system ]\nwater\n[ molecules ]\n'
        "SOL 1728\n"
    )
    (directory / "grompp.mdp").write_text(
        "nsteps = 400\ndt = 0.002\ncoulombtype = PME\nrcoulomb = 0.9\nrvdw = 0.9\nnstlog = 50\nnstcalcenergy = 50\n"
    )
    for step in ("genconf -f /usr/share/gromacs/top/spc216.gro -nbox 2 -o conf.gro", "grompp"):
        run("gmx", *step.split(), folder=directory)


def gromacs_energies(_output: str, directory: Path) -> list[float]:
    """After 50 steps, before the rounding of sums has made the paths of the molecules part."""
    tables = re.findall(r"Potential +Kinetic En\..*\n(.*)", (directory / "md.log").read_text())
    return [float(word) for word in tables[1].split()] if len(tables) > 1 else []


def printed_result(output: str, _directory: Path) -> list[float]:
    return [float(result) for result in re.findall(r"^result (\S+)", output, re.MULTILINE)]


def example(title: str, name: str, combine: Callable[[list[float]], float], *arguments: str) -> Application:
    """`combine` makes one figure of each rank's time in MPI."""
    return Application(
        title,
        [str(BUILD / f"examples/{name}_openmpi"), *arguments],
        printed_result,
        communication=lambda output: combine([float(word) for word in output.split("by rank:")[1].split()]),
    )


APPLICATIONS = {
    "espresso": Application("Quantum ESPRESSO", ["pw.x", "-in", str(ROOT / "benchmarks/silicon.in")], espresso_energy),
    "lammps": Application(
        "LAMMPS, `in.melt`",
        ["lmp", "-in", "/usr/share/lammps/examples/melt/in.melt"],
        lammps_thermo,
        communication=lammps_communication,
    ),
    "gromacs": Application(
        "GROMACS",
        ["gmx_mpi", "mdrun", "-ntomp", "1", "-notunepme", "-dlb", "no"],
        gromacs_energies,
        write_water,
        tolerance=1e-3,
    ),
    "fftw32": Application("FFTW, 32³", [str(BENCHMARKS / "fftw_transform"), "32", "2500"], printed_result),
    "fftw128": Application("FFTW, 128³", [str(BENCHMARKS / "fftw_transform"), "128", "10"], printed_result),
    "petsc": Application("PETSc, a Poisson solver", [str(BENCHMARKS / "petsc_poisson"), "32", "60"], printed_result),
    "hpcc": Application("HPC Challenge", ["hpcc"], hpcc_success, write_hpcc_input),
    "stencil": example("The stencil example", "stencil", lambda by_rank: by_rank[0]),
    "mesh": example("The adaptive mesh example", "adaptive_mesh", statistics.mean),
    "fft": example("The FFT example", "fft", statistics.mean),
}


def launch(application: Application, ranks: int, layer: list[str]) -> Run:
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        application.prepare(directory, ranks)
        start = time.perf_counter()
        done = run(
            *LAUNCHERS["openmpi"], "-n", ranks, *layer, *application.command, folder=directory, variables=one_thread
        )
        seconds = time.perf_counter() - start
        results = application.results(done.stdout, directory)
    if not results:
        sys.exit(f"{done.stdout}{done.stderr}no result from: {shlex.join(done.args)}")
    return Run(seconds, results, done.stdout, done.stderr)


def agree(ours: list[float], theirs: list[float], tolerance: float) -> bool:
    return len(ours) == len(theirs) and all(
        math.isclose(a, b, rel_tol=tolerance) for a, b in zip(ours, theirs, strict=True)
    )


def compare(application: Application, ranks: int, pairs: int, options: list[str]) -> list[object]:
    layer = [*tutti("summary=on"), *options]
    runs = [(launch(application, ranks, []), launch(application, ranks, layer)) for _ in range(pairs)]
    for host, ours in runs:
        if not agree(ours.results, host.results, application.tolerance):
            sys.exit(f"{application.title} on {ranks} ranks gave {ours.results} with Tutti and {host.results} without")

    paths = re.findall(r"^tutti: (?!chunk)\w+ +(\w+) +(\d+)", runs[-1][1].errors, re.MULTILINE)
    served = sum(int(count) for path, count in paths if path != "host") / sum(int(count) for _, count in paths)
    without, with_tutti = (statistics.median(pair[side].seconds for pair in runs) for side in (0, 1))
    change = ""
    if communication := application.communication:
        before, after = (statistics.median(communication(pair[side].output) for pair in runs) for side in (0, 1))
        change = f"{after / before - 1:+.0%}"
    times = [rounded(without, "s"), rounded(with_tutti, "s"), ratio(without / with_tutti)]
    return [application.title, ranks, *times, change, f"{served:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=APPLICATIONS, default=list(APPLICATIONS))
    parser.add_argument("--ranks", nargs="+", type=int, default=[2, 4])
    parser.add_argument("--pairs", type=int, default=5, help="alternating runs of each side; the medians are compared")
    parser.add_argument("--options", type=shlex.split, default=[], help="for `tutti exec`, as --options='...'")
    arguments = parser.parse_args()
    if arguments.pairs < 1:
        parser.error("--pairs must be at least 1")
    chosen = [APPLICATIONS[name] for name in arguments.only]
    for program in (str(TUTTI), LAUNCHERS["openmpi"][0], *(application.command[0] for application in chosen)):
        if shutil.which(program) is None:
            parser.error(f"{program} is missing; --help says what to install and build")
    heads = ["Program", "Ranks", "Without", "With Tutti", "Speed-up", "Time in MPI, by its own report", "Calls served"]
    table(
        heads,
        (compare(each, ranks, arguments.pairs, arguments.options) for ranks in arguments.ranks for each in chosen),
    )


if __name__ == "__main__":
    main()
