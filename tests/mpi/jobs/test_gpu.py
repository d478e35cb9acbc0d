"""Device memory, on the double that --double names or else on the machine's GPU."""

import json
import subprocess

import pytest
from test_cluster import CLUSTER, run

IPC = ("allreduce", "reduce_scatter", "reduce_scatter_block", "allgather", "bcast", "alltoall")
RESULTS = "Collectives.*:Datatypes.*:Operators.*:UserOperators.*:Random.*:Neighbours.*:-*EveryThreshold:*RunsFarAhead"


@pytest.fixture
def double(request):
    return request.config.getoption("--double")


@pytest.fixture
def on_double(double):
    if double is None:
        pytest.skip("only the double can do this")


@pytest.fixture
def ranks(launcher, double):
    def make(count, suites, *options, memory="device", machine="one", refuses="nothing", **settings):
        under = ["env", f"LD_LIBRARY_PATH={double}", f"DOUBLE_MACHINE={machine}", f"DOUBLE_REFUSES={refuses}"]
        arguments = [f"--gtest_filter={suites}", f"--memory={memory}", "--largest=10000", *options]
        return launcher.ranks(
            count, "binding_test", *arguments, under=under if double else (), summary="on", **settings
        )

    return make


@pytest.fixture
def paths(launcher, ranks):
    return lambda *arguments, **settings: launcher.finish(launcher.start(ranks(*arguments, **settings))).paths()


def over_ipc(counts):
    return {collective: counts[collective, "ipc"] for collective in IPC}


def test_every_collective_is_right_with_all_kinds_of_memory_mixed(paths):
    counts = paths(3, RESULTS, memory="mixed", gpu_ipc=64)
    assert counts["gpu", "staged"] > 1000
    assert all(over_ipc(counts).values())


@pytest.mark.parametrize("settings", [{}, {"collectives": "off"}], ids=["tutti", "host"])
def test_nonblocking_collectives_are_right_whoever_runs_them(launcher, ranks, settings):
    suites = "Collectives.AreRight*Root*:Datatypes.Gaps*:Neighbours.OnALine"
    unchecked = ["--any-path"] if "collectives" in settings else []
    counts = launcher.finish(launcher.start(ranks(2, suites, "--form=nonblocking", *unchecked, **settings))).paths()
    assert counts["ialltoallw", "host" if settings else "messages"] > 0
    assert counts["gpu", "staged"] > 100


def test_the_mpis_own_collectives_get_copies(paths):
    counts = paths(
        2,
        "Datatypes.Gaps*:Datatypes.Absolute*:Neighbours.OnALine:UserOperators.Apply*",
        "--any-path",
        collectives="off",
    )
    assert counts["allreduce", "host"] > 0
    assert not any(over_ipc(counts).values())


@pytest.mark.parametrize(
    "settings", [{"p2p": "off"}, {"gpu_ipc": 2048}, {"check": "on", "profile": "/dev/null"}], ids=str
)
def test_messages_are_right(paths, settings):
    unchecked = ["--any-path"] if "p2p" in settings else []
    counts = paths(2, "DeviceMessages.*:DeviceThreads.*:DeviceOddities.*", "--threads", *unchecked, **settings)
    assert (counts["gpu", "pulled"] > 0) == ("p2p" not in settings)


def test_the_faces_of_a_halo_share_one_launch_on_each_side(paths):
    counts = paths(2, "DeviceMessages.OfAHalo*")
    assert (counts["gpu", "copies"], counts["gpu", "launches"]) == (24, 2)


def test_rows_go_from_gpu_to_gpu_unpacked_and_handles_are_cached(paths):
    counts = paths(2, "DeviceIpc.Opens*")
    assert (counts["gpu", "pulled"], counts["gpu", "copies"], counts["gpu", "opened"]) == (12, 12, 3)


def test_other_layouts_are_packed_on_the_gpu_and_then_pulled(paths):
    counts = paths(2, "DeviceIpc.Packs*")
    assert (counts["gpu", "pulled"], counts["gpu", "copies"], counts["chunk", "staged"]) == (2, 4, 0)


@pytest.mark.parametrize(("machine", "count"), [("one", 2), ("cube", 8), ("sockets", 6), ("pairs", 5)])
def test_collectives_go_over_ipc_on_every_machine(paths, double, machine, count, request):
    if count > 2 and "mpich" in request.config.getoption("--mpiexec") and double:
        pytest.skip("MPICH takes seconds to start so many ranks on few cores")
    counts = paths(count, "DeviceCollectives.*", machine=machine, segment="16K", gpu_ipc="16K")
    assert over_ipc(counts) == {collective: count * (7 if collective == "allreduce" else 6) for collective in IPC}


@pytest.mark.usefixtures("on_double")
def test_all_ranks_stage_if_one_cannot_open_a_handle(launcher, ranks):
    groups = [ranks(1, "DeviceCollectives.*:DeviceIpc.*", refuses=refuses) for refuses in ("ipc", "nothing")]
    counts = launcher.finish(launcher.start(*groups)).paths()
    assert not any(over_ipc(counts).values())
    assert counts["gpu", "pulled"] == 0


@pytest.mark.usefixtures("on_double")
def test_a_failing_gpu_is_an_error_on_all_ranks(launcher, ranks):
    result = launcher.finish(launcher.start(*(ranks(1, "DeviceFailures.*", refuses=each) for each in ("launch", "no"))))
    assert "tutti: CUDA failed: the double refuses" in result.messages()
    assert "tutti: the GPU of another rank has failed" in result.messages()


@pytest.mark.usefixtures("on_double")
def test_a_gpu_without_kernels_does_what_it_can(launcher, ranks):
    result = launcher.finish(launcher.start(ranks(2, "OldGpu.*", refuses="image")))
    assert "TUTTI_CUDA_ARCHITECTURES" in result.err
    assert result.paths()["gpu", "staged"] == 6


def test_managed_memory_is_left_to_the_mpi_when_nonblocking_calls_are(paths):
    assert paths(2, "AwareHost.*", nonblocking="off")["gpu", "staged"] == 0


def test_a_cuda_aware_mpi_gets_the_pointer(paths):
    # Any MPI can use managed memory.
    assert paths(2, "AwareHost.*", "--any-path", gpu_aware="on", p2p="off")["gpu", "passed"] == 4
    assert paths(2, "AwareHost.*", "--any-path", p2p="off")["gpu", "passed"] == 0


def test_without_tuttis_support_the_mpi_crashes(launcher, ranks):
    result = launcher.wait(launcher.start(ranks(2, "DeviceMessages.Arrive*", gpu="off")))
    assert "hung or crashed in DeviceMessages" in result.err


def test_the_profile_names_the_path(launcher, ranks, tmp_path):
    launcher.finish(launcher.start(ranks(2, "DeviceCollectives.GiveTheBits*", profile=tmp_path / "profile.json")))
    assert '"ipc"' in json.dumps(json.loads((tmp_path / "profile.json").read_text()))


@pytest.mark.usefixtures("on_double")
@pytest.mark.parametrize("binding", ["mpi", "f08"])
def test_fortran_programs_work(launcher, double, binding):
    if not (launcher.programs / f"device_{binding}").exists():
        pytest.skip("this MPI has no Fortran compiler")
    result = launcher.run(2, f"device_{binding}", under=["env", f"LD_LIBRARY_PATH={double}"], summary="on")
    assert result.paths()["gpu", "staged"] == 12


@pytest.mark.usefixtures("on_double")
def test_collectives_between_nodes_are_staged_chunk_by_chunk(launcher, double):
    if (
        not launcher.mpiexec.endswith(".openmpi")
        or subprocess.run([CLUSTER, "1", "none", "true"], timeout=60, check=False).returncode
    ):
        pytest.skip("this needs network namespaces, and Debian's Open MPI")
    suites = "--gtest_filter=Collectives.AreRight*Root*:Datatypes.Gaps*:DeviceCollectives.AreRight*"
    under = ["env", f"LD_LIBRARY_PATH={double}"]
    result = run(
        launcher, "121", "binding_test", suites, "--memory=mixed", "--largest=10000", under=under, segment=1000
    )
    assert result.paths()["gpu", "pipelined"] > 1000
