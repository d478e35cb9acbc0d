#!/usr/bin/env python3
"""Times Debian's unmodified MPI applications without and with Tutti, and checks that their results agree.

Each problem is as small as a rank's share of a job that has been scaled out as far as it goes. A size of 8 has about
eight times the work in each step. Needs `scripts/install-packages figures`, and then the target `benchmarks`.
"""

import argparse
import math
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import BENCHMARKS, LAUNCHERS, ROOT, ratio, rounded, run, table, tutti

LAUNCHER = [*LAUNCHERS["openmpi"], "--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
VARIABLES = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "WM_PROJECT_DIR": "/usr/share/openfoam"}


@dataclass(frozen=True)
class Problem:
    command: list[object]
    # These read the standard output. Without the second, the whole run is timed.
    result: Callable[[str], float]
    seconds: Callable[[str], float] | None = None
    tolerance: float = 1e-5


Application = Callable[[Path, int, int], Problem]


def last(pattern: str) -> Callable[[str], float]:
    return lambda text: float(re.findall(pattern, text, re.MULTILINE)[-1])


def edit(path: Path, pattern: str, replacement: object) -> None:
    path.write_text(re.sub(pattern, str(replacement), path.read_text(), flags=re.MULTILINE))


def lammps(folder: Path, size: int, _ranks: int) -> Problem:
    side = round(4 * size ** (1 / 3))
    (folder / "in").write_text(
        f"lattice fcc 0.8442\nregion box block 0 {side} 0 {side} 0 {side}\ncreate_box 1 box\ncreate_atoms 1 box\n"
        "mass 1 1\nvelocity all create 1.44 4711 loop geom\npair_style lj/cut 2.5\npair_coeff 1 1 1 1\n"
        f"neigh_modify every 20 delay 0 check no\nfix 1 all nve\nthermo 100\nrun {10000 // size}\n"
    )
    return Problem(["lmp", "-in", "in", "-log", "none"], last(r"^ +100 +(\S+)"), last(r"^Loop time of (\S+)"))


def gromacs(folder: Path, size: int, _ranks: int) -> Problem:
    boxes = [1, 1, 1]
    for doubling in range(size.bit_length()):
        boxes[doubling % 3] *= 2
    (folder / "topol.top").write_text(
        '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[ system ]\nwater\n[ molecules ]\n'
        f"SOL {216 * math.prod(boxes)}\n"
    )
    (folder / "grompp.mdp").write_text(
        f"nsteps = {1500 // size}\ndt = 0.002\ncoulombtype = PME\nrcoulomb = 0.8\nrvdw = 0.8\nnstlog = 50\n"
        "nstcalcenergy = 50\n"
    )
    run("gmx", "genconf", "-f", "/usr/share/gromacs/top/spc216.gro", "-o", "conf.gro", "-nbox", *boxes, folder=folder)
    run("gmx", "grompp", folder=folder)
    log = folder / "md.log"
    return Problem(
        ["gmx_mpi", "mdrun", "-ntomp", 1, "-notunepme", "-dlb", "no", "-nobackup", "-noconfout"],
        # After 50 steps, before the rounding of sums has made the paths of the molecules part.
        lambda _: float(re.findall(r"Potential +Kinetic En\..*\n(.*)", log.read_text())[1].split()[-1]),
        lambda _: last(r"Time: +\S+ +(\S+)")(log.read_text()),
        tolerance=1e-3,
    )


def openfoam(folder: Path, size: int, ranks: int) -> Problem:
    cavity = "/usr/share/doc/openfoam-examples/examples/incompressible/icoFoam/cavity/cavity"
    shutil.copytree(cavity, folder, dirs_exist_ok=True)
    side = round(40 * size**0.5)
    edit(folder / "system/blockMeshDict", r"\(20 20 1\)", f"({side} {side} 1)")
    control = {"deltaT": 0.08 / side, "endTime": 0.08 / side * round(400 / size**1.5), "writeInterval": 10**6}
    for name, value in control.items():
        edit(folder / "system/controlDict", rf"^{name}.*", f"{name} {value};")
    (folder / "system/decomposeParDict").write_text(
        "FoamFile { version 2.0; format ascii; class dictionary; object decomposeParDict; }\n"
        f"numberOfSubdomains {ranks}; method simple; coeffs {{ n ({ranks} 1 1); }}\n"
    )
    for step in ("blockMesh", "decomposePar"):
        run(step, folder=folder, variables=VARIABLES)
    return Problem(["icoFoam", "-parallel"], last(r"^Courant Number mean: (\S+)"))


def petsc(_folder: Path, size: int, _ranks: int) -> Problem:
    command = [BENCHMARKS / "petsc_poisson", round(12 * size ** (1 / 3)), round(2500 / size ** (4 / 3))]
    return Problem(command, last(r"^result (\S+)"))


def fftw(_folder: Path, size: int, _ranks: int) -> Problem:
    return Problem(
        [BENCHMARKS / "fftw_transform", 4 * round(8 * size ** (1 / 3)), 2500 // size], last(r"^result (\S+)")
    )


def scalapack(folder: Path, size: int, ranks: int) -> Problem:
    order = round(200 * size**0.5)
    lines = ["'a'", "'b'", "'TRD.out'", 6, "'L'", 3, f"{order} " * 3, 20, "8 16 " * 10, 1, ranks, 1, 10.0]
    (folder / "TRD.dat").write_text("".join(f"{line}\n" for line in lines))

    def megaflops(text: str) -> list[float]:
        return list(map(float, re.findall(r"^WALL +L(?: +\S+){5} +(\S+) .*PASSED", text, re.MULTILINE)))

    return Problem(
        ["/usr/lib/x86_64-linux-gnu/scalapack/openmpi-tests/xdtrd"],
        lambda text: len(megaflops(text)),
        lambda text: sum(4 / 3 * order**3 / 1e6 / rate for rate in megaflops(text)),
    )


def random_access(folder: Path, size: int, ranks: int) -> Problem:
    shutil.copy("/usr/share/doc/hpcc/examples/_hpccinf.txt", folder / "hpccinf.txt")
    for name, value in (("Ps", 1), ("Qs", ranks), ("Ns", round(1100 * size**0.5))):
        edit(folder / "hpccinf.txt", rf"^\d+(?= +{name}$)", value)

    def reported(name: str) -> Callable[[str], float]:
        return lambda _: last(rf"^{name}=(\S+)")((folder / "hpccoutf.txt").read_text())

    return Problem(["hpcc"], reported("Success"), reported("MPIRandomAccess_time"))


def espresso(folder: Path, size: int, _ranks: int) -> Problem:
    shutil.copy(ROOT / "benchmarks/silicon.in", folder / "in")
    edit(folder / "in", r"^16 16 16", "11 11 11")
    edit(folder / "in", r"ecutwfc = 8.0", f"ecutwfc = {8 * size ** (2 / 3)}")
    return Problem(["pw.x", "-in", "in"], last(r"^! +total energy += +(\S+)"))


PROGRAMS: dict[str, Application] = {
    "LAMMPS, a Lennard-Jones liquid": lammps,
    "GROMACS, water": gromacs,
    "OpenFOAM, a cavity": openfoam,
    "PETSc, a Poisson solver": petsc,
    "FFTW, in three dimensions": fftw,
    "ScaLAPACK, tridiagonal form": scalapack,
    "HPC Challenge's RandomAccess": random_access,
    "Quantum ESPRESSO, silicon": espresso,
}


def compare(application: Application, size: int, ranks: int, layers: list[list[str]], rounds: int) -> list[float]:
    """The median seconds without Tutti, and the median speed-up of each layer."""
    sides = [[], *layers]
    times: list[list[float]] = [[] for _ in sides]
    results = []
    with tempfile.TemporaryDirectory() as name:
        problem = application(Path(name), size, ranks)
        for turn in range(rounds * len(sides)):
            side = (turn + turn // len(sides)) % len(sides)
            start = time.perf_counter()
            text = run(
                *LAUNCHER, "-n", ranks, *sides[side], *problem.command, folder=Path(name), variables=VARIABLES
            ).stdout
            times[side].append(problem.seconds(text) if problem.seconds else time.perf_counter() - start)
            results.append(problem.result(text))
    if not all(math.isclose(result, results[0], rel_tol=problem.tolerance) for result in results):
        sys.exit(f"the results of {problem.command[0]} differ between runs: {results}")
    gains = [statistics.median(bare / ours for bare, ours in zip(times[0], side, strict=True)) for side in times[1:]]
    return [statistics.median(times[0]), *gains]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, default=1, choices=[1, 2, 4, 8, 16])
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=7, help="runs of each side, in turns")
    parser.add_argument("--shared-heap", action="store_true", help="add a column for that option")
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.ranks) < 1:
        parser.error("--rounds and --ranks must be at least 1")
    layers = {"Speed-up": tutti()} | (
        {"With `--shared-heap`": tutti("shared_heap=on")} if arguments.shared_heap else {}
    )

    def rows() -> Iterator[list[str]]:
        columns = []
        for title, application in PROGRAMS.items():
            seconds, *gains = compare(
                application, arguments.size, arguments.ranks, [*layers.values()], arguments.rounds
            )
            columns.append(gains)
            yield [title, rounded(seconds, "s"), *map(ratio, gains)]
        yield ["Geometric mean", "", *(ratio(statistics.geometric_mean(each)) for each in zip(*columns, strict=True))]

    table(["Program", "Without Tutti", *layers], rows())


if __name__ == "__main__":
    main()
