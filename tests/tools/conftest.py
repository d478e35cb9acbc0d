import shutil
from pathlib import Path

import pytest
from harness import Tutti


def pytest_addoption(parser):
    parser.addoption("--build", type=Path, required=True, help="the build directory")
    parser.addoption("--host", action="append", default=[], help="an MPI that the build has, with its launcher")
    parser.addoption("--more-hosts", type=Path, help="the folder from scripts/install-hosts")


def pytest_generate_tests(metafunc):
    if "host" in metafunc.fixturenames:
        metafunc.parametrize("host", metafunc.config.getoption("host"))


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def build(pytestconfig):
    return pytestconfig.getoption("build").resolve()


@pytest.fixture(scope="session")
def first_host(pytestconfig):
    return pytestconfig.getoption("host")[0]


@pytest.fixture(scope="session")
def tutti(build):
    return Tutti(build)


@pytest.fixture
def with_gpu(build):
    """The environment in which the CUDA driver's double stands in for a GPU."""
    if not (build / "lib/tutti/cuda.so").exists():
        pytest.skip("there is no CUDA toolkit")
    return {"LD_LIBRARY_PATH": build / "tests/gpu/double"}


@pytest.fixture
def witness(build, host):
    return build / f"tests/tools/witness_{host}"


@pytest.fixture
def copy_of_tutti(build, tmp_path):
    """Copies the installation into a folder of the given name."""

    def copy(name="copy"):
        for part in ("bin", "lib"):
            shutil.copytree(build / part, tmp_path / name / part)
        return Tutti(tmp_path / name)

    return copy
