"""The algorithms that small jobs do not get by default, and what all ranks do when one cannot take part."""

import ctypes
import subprocess
import sys

import pytest

TRANSFERS = ["bcast", "gather", "gatherv", "scatter", "scatterv", "allgather", "allgatherv"]
TRANSFERS += ["alltoall", "alltoallv", "alltoallw"]
REDUCTIONS = ["reduce", "allreduce", "reduce_scatter", "reduce_scatter_block", "scan", "exscan"]
USES = {
    "direct": TRANSFERS + REDUCTIONS,
    "cma": TRANSFERS,
    "gated": TRANSFERS[5:] + REDUCTIONS,
    "morton": ["allgather", "alltoall"],
    "tree": ["barrier", "bcast", "reduce", "allreduce"],
    "multileader": ["reduce", "allreduce"],
    "doubling": ["scan", "exscan"],
}
SUITES = "--gtest_filter=Collectives.Are*:Collectives.Accept*:Barrier.*:UserOperators.*:Random.*:Errors.*"


@pytest.fixture
def with_cma():
    """Asks the kernel whether a process may read one that is not its child."""
    word = ctypes.c_long()
    reader = f"""
import ctypes, os
word = ctypes.c_long()
here, there = ((ctypes.c_size_t * 2)(at, 8) for at in (ctypes.addressof(word), {ctypes.addressof(word)}))
one = ctypes.c_long(1)
exit(ctypes.CDLL(None).process_vm_readv(os.getppid(), here, one, there, one, ctypes.c_long(0)) != 8)
"""
    if subprocess.run([sys.executable, "-c", reader], check=False, timeout=60).returncode != 0:
        pytest.skip("this system allows no copies between processes")


@pytest.mark.parametrize("algorithm", USES)
def test_a_forced_algorithm_is_right(launcher, request, algorithm):
    if algorithm == "cma":
        request.getfixturevalue("with_cma")
    settings = dict.fromkeys(USES[algorithm], algorithm)
    result = launcher.run(3, "binding_test", SUITES, "--largest=140004", summary="on", shared_heap="on", **settings)
    assert {collective for collective, used in result.paths() if used == algorithm} >= set(USES[algorithm])


def test_a_wide_team_sends_the_long_blocks_of_a_v_collective_as_messages(launcher):
    if not launcher.programs.name.startswith("openmpi"):
        pytest.skip("MPICH takes seconds to start so many ranks on few cores")
    paths = launcher.run(66, "uneven_blocks", summary="on").paths()
    assert paths["alltoallv", "gated"] == 3 * 66
    # Three Alltoallv with two long blocks a rank, and a Scatterv with two.
    assert paths["message", "eager"] + paths["message", "rendezvous"] == 3 * 2 * 66 + 2


def paths_with(launcher, oddity, **settings):
    usual = launcher.ranks(1, "single_copy", summary="on", **settings)
    result = launcher.finish(launcher.start(usual, launcher.ranks(1, "single_copy", oddity, **settings), usual))
    return {algorithm: calls for (_, algorithm), calls in result.paths().items()}


def test_buffers_from_alloc_mem_are_copied_once_only_with_the_shared_heap(launcher):
    assert paths_with(launcher, "nothing", shared_heap="on") == {"direct": 12}
    assert paths_with(launcher, "nothing", cma="off") == {"staged": 12}


def test_one_rank_with_ordinary_buffers_takes_all_to_the_stage(launcher):
    assert paths_with(launcher, "mmap", cma="off", shared_heap="on") == {"staged": 12}


def test_one_rank_that_cannot_open_the_heaps_takes_all_to_the_stage(launcher):
    assert paths_with(launcher, "no_proc", cma="off", shared_heap="on") == {"staged": 12}


@pytest.mark.usefixtures("with_cma")
def test_cma_refused_on_one_rank_later_on_takes_all_to_the_stage(launcher):
    assert paths_with(launcher, "no_cma_later", alltoall="cma") == {"cma": 6, "staged": 6}


def test_cma_refused_on_one_rank_from_the_start_is_used_by_none(launcher, monkeypatch):
    # UCX would take TCP for that rank's long messages, over which MPICH 4.0 hangs in MPI_Finalize by itself.
    monkeypatch.setenv("UCX_TLS", "self,sm")
    assert paths_with(launcher, "no_cma", alltoall="cma", shared_heap="on") == {"direct": 12}


def test_locking_all_memory_commits_only_the_shared_memory_in_use(launcher):
    settings = {"heap_size": "256M"}
    ranks = launcher.ranks(1, "single_copy", **settings), launcher.ranks(1, "single_copy", "locked", **settings)
    mebibytes = int(launcher.finish(launcher.start(*ranks)).out)
    if mebibytes < 0:
        pytest.skip("this user may not lock so much memory")
    assert 0 < mebibytes <= 16
