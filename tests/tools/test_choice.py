"""Finding the MPI behind scripts and interpreters, and what is said when the launcher or the ABI is wrong."""

import os
import shutil
from pathlib import Path

import pytest
from harness import MPI4PY_SUM, assert_refused, output, run, served, write_script

SUMMARY = ("--set", "summary=on")


@pytest.fixture
def misleading_path():
    """Variables under which the first mpiexec on the PATH is of no use."""
    script = write_script("fake/mpiexec", "echo the wrong launcher")
    return {"PATH": f"{script.parent}:{os.environ['PATH']}"}


def assert_one_job_of_two(done):
    assert output(done).splitlines() == ["ranks 2"]
    assert served(done)["allreduce"] == 2


@pytest.mark.parametrize(
    "body",
    [
        'exec {folder}/solver "$@"',
        'cd /\n"$(dirname "$0")/solver"',
        "# /bin/true comes first\nSOLVER={folder}/solver\r\n${{SOLVER%?}}",
        "{folder}/inner",
    ],
)
def test_mpi_is_found_through_a_script(tutti, witness, misleading_path, body):
    script = write_script("job/start", body.format(folder=Path("job").absolute()))
    shutil.copy(witness, "job/solver")
    write_script("job/inner", f"exec {witness}")
    assert_one_job_of_two(tutti("run", *SUMMARY, "-n", 2, script, env=misleading_path))


@pytest.mark.parametrize("prefix", [["env", "A=b"], ["nice", "-n", "1"], ["sh", "-c", 'exec "$0"']])
def test_mpi_is_found_behind_another_command(tutti, witness, misleading_path, prefix):
    assert_one_job_of_two(tutti("run", *SUMMARY, "-n", 2, *prefix, witness, env=misleading_path))


def test_a_script_that_names_itself_is_read_once(tutti, misleading_path):
    script = write_script("loop", f"test -e {Path('loop').absolute()}")
    assert output(tutti("run", "-n", 1, script, env=misleading_path)) == "the wrong launcher\n"


@pytest.mark.parametrize("as_script", [False, True])
def test_mpi_is_found_through_debians_mpi4py(tutti, misleading_path, as_script):
    if run("/usr/bin/python3", "-c", "import mpi4py").returncode != 0:
        pytest.skip("the system's Python has no mpi4py")
    script = write_script("sum.py", MPI4PY_SUM, "/usr/bin/python3")
    command = [script] if as_script else ["/usr/bin/python3", "-c", MPI4PY_SUM]
    assert_one_job_of_two(tutti("run", *SUMMARY, "-n", 2, *command, env=misleading_path))


def test_a_script_with_programs_of_two_mpis_is_refused(tutti, build):
    programs = [build / f"tests/tools/witness_{host}" for host in ("openmpi", "mpich")]
    if not all(program.exists() for program in programs):
        pytest.skip("it takes both families")
    script = write_script("job", f"test -x {programs[0]} && exec {programs[1]}")
    assert_refused(tutti("run", "-n", 2, script), 1, "two MPIs", "tutti exec")


def test_the_other_familys_launcher_is_explained_once(tutti, build):
    program = build / "tests/tools/witness_mpich"
    if not program.exists() or shutil.which("mpiexec.openmpi") is None:
        pytest.skip("it takes both families")
    done = run("mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", 2, tutti.path, "exec", program)
    assert output(done) == "ranks 1\n" * 2
    assert done.stderr.count("each of the 2 processes is a job of its own") == 1


def test_an_unknown_abi_runs_untouched(tutti, build):
    done = tutti("exec", build / "tests/tools/foreign_program")
    assert output(done) == "a barrier on world\n"
    [message] = done.stderr.splitlines()
    assert "the ABI is not" in message
    assert "libforeign_mpi.so; running without Tutti" in message
