"""Jobs started by srun."""

import os

import pytest
from harness import SOURCE, output, run, served

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="Slurm's daemons need root")


def srun(tutti, interface, program):
    job = ["srun", f"--mpi={interface}", "-n", 2, tutti.path, "exec", "--set", "summary=on", program]
    return run(SOURCE / "tests/tools/on_slurm", *job)


@pytest.mark.parametrize(("name", "interface"), [("openmpi", "pmix"), ("mpich", "pmi2")])
def test_srun_starts_a_served_job(tutti, build, name, interface):
    done = srun(tutti, interface, build / f"tests/tools/witness_{name}")
    assert output(done) == "ranks 2\n"
    assert served(done)["allreduce"] == 2


def test_srun_without_the_mpis_interface_is_explained(tutti, build):
    done = srun(tutti, "none", build / "tests/tools/witness_mpich")
    assert output(done) == "ranks 1\n" * 2
    assert done.stderr.count("srun with the right --mpi") == 1


@pytest.mark.parametrize(("name", "interface"), [("openmpi", "pmix"), ("mpich", "pmi2")])
@pytest.mark.parametrize(("command", "part"), [("bench", "geometric mean"), ("tune", "Tuned 2 ranks")])
def test_bench_and_tune_start_through_srun(tutti, name, interface, command, part):
    options = ["--launcher", f"srun --mpi={interface}", "--mpi", name, "-n", 2, "--ops", "barrier", "--seconds", 1]
    assert part in output(run(SOURCE / "tests/tools/on_slurm", tutti.path, command, *options))
