"""The command on the MPIs and the builds of mpi4py that Debian lacks."""

import os
import re

import pytest
from harness import MPI4PY_SUM, TITLES, output, served

SUMMARY = ("--set", "summary=on")


@pytest.fixture
def hosts(pytestconfig):
    return pytestconfig.getoption("more_hosts")


@pytest.mark.parametrize("name", ["openmpi5", "mpich5", "mvapich", "intel", "mpich5_abi", "intel_abi"])
@pytest.mark.parametrize("ranks", [2, 3])
def test_launcher_and_binding_are_found(tutti, build, name, ranks):
    done = tutti("run", *SUMMARY, "-n", ranks, build / f"tests/mpi/{name}/sum")
    assert output(done) == "on the host: 0\n" * ranks
    assert served(done)["allreduce"] >= ranks


@pytest.mark.parametrize(
    ("python", "module"), [("openmpi5", None), ("mpich5", None), ("intel", None), ("wheel", None), ("wheel", "mpich5")]
)
def test_mpi4py_from_conda_forge_and_pypi(tutti, hosts, python, module):
    variables = {"LD_LIBRARY_PATH": hosts / module / "lib"} if module else {}
    done = tutti("run", *SUMMARY, "-n", 2, hosts / python / "bin/python", "-c", MPI4PY_SUM, env=variables)
    assert output(done) == "ranks 2\n"
    assert served(done)["allreduce"] == 2


@pytest.mark.parametrize(("name", "title"), TITLES.items())
def test_the_mpi_on_the_path_is_named_timed_and_tuned(tutti, hosts, name, title):
    env = {"PATH": f"{hosts / name}/bin:{os.environ['PATH']}"}
    assert re.search(rf"first\n  {title}\S* +{hosts / name}/bin/mpiexec\n", output(tutti("info", env=env)))
    assert f"Tutti against {title}" in output(tutti("bench", "-n", 2, "--ops", "barrier", env=env))
    tuned = output(tutti("tune", "-n", 2, "--seconds", 1, "--ops", "barrier", env=env))
    assert f"under {name.rstrip('5')}-" in tuned
