"""`tutti run` on the MPIs and the builds of mpi4py that Debian lacks, with none of them on the PATH."""

import pytest
from harness import MPI4PY_SUM, output, served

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
