"""MPI programs whose buffers come from malloc and MPI_Alloc_mem."""

import re
import sys
from ctypes.util import find_library
from importlib.util import find_spec
from pathlib import Path

import pytest
from harness import output, run

ALL_IN_HEAP = "early=1 late=1 alloc_mem=1 large=1\n"
ONLY_ALLOC_MEM = "early=0 late=0 alloc_mem=1 large=1\n"


@pytest.fixture
def program(build, host):
    def find(name="heap_job_{}"):
        path = build / "tests/allocator" / name.format(host)
        if not path.exists():
            pytest.skip(f"{path.name} could not be built")
        return path

    return find


@pytest.fixture
def launch(build, host):
    """Starts two ranks without the help of `tutti run`."""
    mpiexec = re.search(rf"TUTTI_{host}_MPIEXEC:\w+=(.*)", (build / "CMakeCache.txt").read_text()).group(1)
    allowed = ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"]
    return lambda *words: run(mpiexec, "-n", 2, *words, env=dict.fromkeys(allowed, 1))


def assert_said_once(done, part):
    lines = [line for line in done.stderr.splitlines() if line.startswith("tutti:")]
    assert len(lines) == 1, done.stderr
    assert part in lines[0]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "early=0 late=0 alloc_mem=0 large=0\n"),
        (["--shared-heap"], ALL_IN_HEAP),
        (["--shared-heap", "--set", "heap_size=64M"], "early=1 late=1 alloc_mem=1 large=0\n"),
    ],
)
def test_buffers_work_wherever_they_live(tutti, program, options, expected):
    done = tutti("run", *options, "-n", 2, program())
    assert output(done) == expected
    assert "tutti:" not in done.stderr


def test_the_variable_without_the_library_says_what_to_preload(tutti, program, launch):
    plain = [f"LD_PRELOAD={tutti.lib}/libtutti.so", "TUTTI_SHARED_HEAP=on"]
    done = launch("env", *plain, program())
    assert output(done) == ONLY_ALLOC_MEM
    assert_said_once(done, "libtutti-heap.so is not loaded")


@pytest.mark.parametrize("how", ["linked", "in front"])
def test_the_heap_steps_aside_for_jemalloc(tutti, program, launch, how):
    linked = program("heap_job_jemalloc_{}")
    if how == "linked":
        done = tutti("run", "--shared-heap", "-n", 2, linked)
    else:
        preload = f"LD_PRELOAD={find_library('jemalloc')}:{tutti.lib}/libtutti.so:{tutti.lib}/libtutti-heap.so"
        done = launch("env", preload, "TUTTI_SHARED_HEAP=on", program())
    assert output(done) == ONLY_ALLOC_MEM
    assert_said_once(done, "its own allocator")


def test_under_low_limits(tutti, program, launch):
    rank = ["bash", "-c", 'ulimit -v 1500000 -f 65536 -n 80; exec "$@"', "-", tutti.path, "exec", "--shared-heap"]
    done = launch(*rank, program())
    assert output(done) == "early=1 late=1 alloc_mem=1 large=0\n"


def test_open_mpi_with_ucx_and_its_memory_hooks(tutti, program, host):
    if host != "openmpi" or "pml: ucx" not in run("ompi_info").stdout:
        pytest.skip("this is for Open MPI with UCX")
    flags = "--mca pml ucx --mca osc ucx --mca pml_ucx_tls any --mca pml_ucx_devices any -x UCX_TLS=self,sm"
    flags += " --mca opal_common_ucx_opal_mem_hooks 1"
    assert output(tutti("run", "--shared-heap", "--mpi-flags", flags, "-n", 2, program())) == ALL_IN_HEAP


@pytest.mark.parametrize("binding", ["mpifh", "mpi", "f08"])
def test_fortran(tutti, program, binding):
    assert output(tutti("run", "--shared-heap", "-n", 1, program(f"fortran_{binding}_{{}}.out"))) == "allocate=1\n"


def test_numpy_with_multiprocessing(tutti):
    if not (find_spec("numpy") and find_spec("mpi4py")):
        pytest.skip("NumPy or mpi4py is not installed")
    done = tutti("run", "--shared-heap", "-n", 2, sys.executable, Path(__file__).with_name("numpy_job.py"))
    assert output(done) == "True True True\n"
