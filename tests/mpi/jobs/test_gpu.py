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
    "settings", [{"p2p": "off"}, {"gpu_ipc": 2048, "gpu_pack": "off"}, {"check": "on", "profile": "/dev/null"}], ids=str
)
def test_messages_are_right(paths, settings):
    unchecked = ["--any-path"] if "p2p" in settings else []
    counts = paths(2, "DeviceMessages.*:DeviceThreads.*:DeviceOddities.*", "--threads", *unchecked, **settings)
    assert (counts["gpu", "pulled"] > 0) == ("p2p" not in settings)


def test_the_faces_of_a_halo_share_one_launch_on_each_side(paths):
    counts = paths(2, "DeviceMessages.OfAHalo*")
    assert (counts["gpu", "copies"], counts["gpu", "launches"]) == (24, 2)


def test_separate_sends_share_a_launch(paths):
    counts = paths(2, "DeviceIpc.SendsThatArePending*", gpu_pack="on")
    assert (counts["gpu", "pulled"], counts["gpu", "copies"]) == (12, 24)
    # The receiver's calls may poll between its receives.
    assert counts["gpu", "launches"] <= 1 + 11


@pytest.mark.parametrize(("packs", "opened"), [("off", 1 + 12), ("on", 1)])
def test_only_the_scratch_block_stays_open(paths, packs, opened):
    counts = paths(2, "DeviceIpc.LetsTheSenderFree*", gpu_pack=packs)
    assert (counts["gpu", "pulled"], counts["gpu", "opened"]) == (12, opened)
    assert counts["gpu", "launches"] <= (14 if packs == "off" else 26)


def test_other_layouts_are_packed_on_the_gpu_and_then_pulled(paths):
    counts = paths(2, "DeviceIpc.Packs*", gpu_pack="off")
    assert (counts["gpu", "pulled"], counts["gpu", "opened"], counts["chunk", "staged"]) == (2, 1, 0)


@pytest.mark.parametrize(
    ("machine", "count", "packs"),
    [("one", 2, "on"), ("one", 2, "off"), ("cube", 8, "on"), ("triangles", 6, "off"), ("pairs", 5, "on")],
)
def test_collectives_go_over_ipc_on_every_machine(paths, double, machine, count, packs, request):
    if count > 2 and "mpich" in request.config.getoption("--mpiexec") and double:
        pytest.skip("MPICH takes seconds to start so many ranks on few cores")
    counts = paths(count, "DeviceCollectives.*", machine=machine, segment="16K", gpu_ipc="16K", gpu_pack=packs)
    assert over_ipc(counts) == {collective: count * (7 if collective == "allreduce" else 6) for collective in IPC}
    assert (counts["gpu", "opened"] <= count * (count - 1)) == (packs == "on")


@pytest.mark.usefixtures("on_double")
@pytest.mark.parametrize(("fault", "cause"), [("ipc", "the double refuses"), ("peer_writes", "is lost")])
def test_all_ranks_stage_and_say_why_if_one_cannot_use_a_peers_memory(launcher, ranks, fault, cause):
    suites = "DeviceCollectives.*:DeviceIpc.*"
    groups = [ranks(1, suites, machine="switch", refuses=each) for each in (fault, "nothing")]
    result = launcher.finish(launcher.start(*groups))
    assert result.paths()["allreduce", "ipc"] == result.paths()["gpu", "pulled"] == 0
    assert [cause in line for line in result.messages() if "cannot use another rank's memory" in line] == [True]


@pytest.mark.usefixtures("on_double")
@pytest.mark.parametrize(
    ("machine", "refuses", "least", "sizes"),
    [("one", "mps", "auto", 1), ("one", "mps", "64K", 2), ("one", "nothing", "auto", 2), ("switch", "mps", "auto", 2)],
)
def test_ranks_that_take_turns_on_a_gpu_stage_all_but_long_blocks(paths, machine, refuses, least, sizes):
    counts = paths(2, "Device*.OfThreeLengths", machine=machine, refuses=refuses, gpu_ipc=least)
    assert (counts["allreduce", "ipc"], counts["gpu", "pulled"]) == (2 * sizes, sizes)


@pytest.mark.usefixtures("on_double")
def test_one_failed_open_is_not_for_good(paths):
    assert paths(2, "DeviceCollectives.*", refuses="first_ipc")["allreduce", "ipc"] >= 10


@pytest.mark.usefixtures("on_double")
@pytest.mark.parametrize(("machine", "refuses"), [("host_bridge", "nothing"), ("switch", "nvml")])
def test_no_peer_access_is_tried_where_it_is_not_known_to_work(paths, machine, refuses):
    counts = paths(2, "DeviceCollectives.GiveTheBits*:DeviceIpc.*", machine=machine, refuses=refuses)
    assert counts["gpu", "opened"] == 0 < counts["gpu", "staged"]


@pytest.mark.usefixtures("on_double")
def test_the_programs_streams_are_neither_missed_nor_held_up(paths):
    for test in ("MayCapture*", "Of*:DeviceStreams.ForEach*"):
        assert paths(2, f"DeviceStreams.{test}", "--threads")["gpu", "staged"] > 0


def test_managed_pages_on_the_cpu_stay_there(paths):
    assert paths(2, "ManagedMemory.*")["gpu", "staged"] == 0


@pytest.mark.usefixtures("on_double")
def test_a_failed_query_is_not_taken_for_host_memory(launcher, ranks):
    result = launcher.finish(launcher.start(ranks(2, "FailingQueries.*", refuses="queries")))
    assert "tutti: CUDA cannot tell where a buffer lies: the double refuses" in result.messages()


@pytest.mark.usefixtures("on_double")
def test_host_buffers_cost_no_query_for_each_call(launcher, double):
    result = launcher.run(2, "raced", "sums", under=["env", f"LD_LIBRARY_PATH={double}"], summary="on")
    assert 0 < result.paths()["gpu", "queries"] < 20


@pytest.mark.usefixtures("on_double")
def test_a_failing_gpu_is_an_error_on_all_ranks(launcher, ranks):
    result = launcher.finish(launcher.start(*(ranks(1, "DeviceFailures.*", refuses=each) for each in ("launch", "no"))))
    assert "tutti: CUDA failed: the double refuses" in result.messages()
    assert "tutti: the GPU of another rank has failed" in result.messages()


@pytest.mark.usefixtures("on_double")
def test_a_gpu_without_kernels_does_what_it_can(launcher, ranks):
    result = launcher.finish(launcher.start(ranks(2, "OldGpu.*", refuses="image")))
    assert "cannot load the kernels: the double refuses" in result.err
    assert result.paths()["gpu", "staged"] == 6


def test_managed_memory_is_left_to_the_mpi_when_nonblocking_calls_are(paths):
    assert paths(2, "AwareHost.*", nonblocking="off")["gpu", "staged"] == 0


def test_a_cuda_aware_mpi_gets_the_pointer(paths):
    # Any MPI can use managed memory.
    assert paths(2, "AwareHost.*", "--any-path", gpu_aware="on", p2p="off")["gpu", "passed"] == 4
    assert paths(2, "AwareHost.*", "--any-path", p2p="off")["gpu", "passed"] == 0


def ways_of(counts, prefix=""):
    """Of the calls of DevicePaths, in their order."""
    names = [prefix + name for name in ("allreduce", "bcast", "gather", "alltoallv", "reduce_scatter")]
    ways = ({way for (call, way), count in counts.items() if call == name and count > 0} for name in names)
    return " ".join("mpi" if "host" in each else "ipc" if "ipc" in each else "cpu" for each in ways)


# A row has the ways of the calls, and how many of each rank's were staged.
@pytest.mark.parametrize(
    ("aware", "memory", "options", "on_mpich", "on_open_mpi"),
    [
        ("off", "AllOnGpus", {}, ("ipc ipc cpu cpu ipc", 2), None),
        ("off", "AllOnGpus", {"collectives": "off"}, ("mpi mpi mpi mpi mpi", 5), None),
        ("off", "AllOnGpus", {"form": "nonblocking"}, ("cpu cpu cpu cpu cpu", 5), None),
        ("on", "AllOnGpus", {}, ("mpi mpi mpi mpi mpi", 0), ("mpi mpi mpi mpi ipc", 0)),
        ("on", "AllOnGpus", {"collectives": "off"}, ("mpi mpi mpi mpi mpi", 0), ("mpi mpi mpi mpi mpi", 1)),
        ("on", "AllOnGpus", {"form": "nonblocking"}, ("mpi mpi mpi mpi mpi", 0), ("mpi mpi mpi mpi mpi", 2)),
        ("on", "OneOnTheHost", {}, ("cpu cpu cpu cpu cpu", 2.5), None),
        ("on", "AllOnTheHost", {}, ("cpu cpu cpu cpu cpu", 0), None),
    ],
    ids=str,
)
def test_the_way_of_a_call_on_a_node(launcher, paths, aware, memory, options, on_mpich, on_open_mpi):
    settings = dict(options)
    form = settings.pop("form", None)
    counts = paths(
        2, f"DevicePaths.{memory}", "--any-path", *([f"--form={form}"] if form else []), gpu_aware=aware, **settings
    )
    # The standard ABI may have Open MPI under it.
    may_be_open_mpi = launcher.programs.name.startswith("openmpi") or launcher.programs.name.endswith("_abi")
    expected = on_open_mpi if on_open_mpi and may_be_open_mpi else on_mpich
    assert (ways_of(counts, "i" if form else ""), counts["gpu", "staged"] / 2) == expected


@pytest.mark.usefixtures("on_double")
def test_an_aware_mpi_gets_the_calls_of_a_gpu_without_kernels(paths):
    counts = paths(2, "DevicePaths.InARace", "--any-path", refuses="image", gpu_aware="on", race="on")
    assert counts["gpu", "passed"] >= 2 * 20


def test_tutti_has_to_race_an_aware_mpi_for_buffers_on_gpus(launcher, ranks):
    result = launcher.finish(launcher.start(ranks(2, "DevicePaths.InARace", "--any-path", gpu_aware="on", race="on")))
    assert "(trial of a race)" in result.err
    assert result.paths()["gpu", "passed"] > 0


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


@pytest.fixture
def across_nodes(launcher, double, on_double):
    if (
        not launcher.mpiexec.endswith(".openmpi")
        or subprocess.run([CLUSTER, "1", "none", "true"], timeout=60, check=False).returncode
    ):
        pytest.skip("this needs network namespaces, and Debian's Open MPI")

    def counts(hosts, suites, *options, machine="switch", refuses="nothing", **settings):
        under = ["env", f"LD_LIBRARY_PATH={double}", f"DOUBLE_MACHINE={machine}", f"DOUBLE_REFUSES={refuses}"]
        arguments = [f"--gtest_filter={suites}", "--largest=10000", *options]
        return run(launcher, hosts, "binding_test", *arguments, under=under, **settings).paths()

    return counts


def test_collectives_between_nodes_are_staged_chunk_by_chunk(across_nodes):
    suites = "Collectives.AreRight*Root*:Datatypes.Gaps*:DeviceCollectives.AreRight*"
    assert across_nodes("121", suites, "--memory=mixed", segment=1000)["gpu", "pipelined"] > 1000


@pytest.mark.parametrize(("hosts", "memory"), [("1221", "mixed"), ("123321", "device"), ("121212", "device")])
def test_a_nodes_gpus_work_together_between_nodes(across_nodes, hosts, memory):
    suites = "Collectives.AreRight*Root*:DeviceCollectives.AreRight*:DevicePaths.AllOnGpus"
    counts = across_nodes(hosts, suites, f"--memory={memory}", segment=4000, gpu_ipc="1K")
    assert counts["gpu", "sliced"] >= len(hosts) * (18 if memory == "device" else 1)


def test_a_sum_crosses_a_nodes_bus_once_each_way(across_nodes):
    assert across_nodes("111222", "DevicePaths.OneLongSum", "--memory=device")["gpu", "bytes"] == 2 * 2 * (2 << 20)


def test_the_order_of_a_sum_between_nodes_ignores_who_shares_a_gpu(across_nodes):
    counts = across_nodes("111222", "DevicePaths.OneLongSum", "--memory=device", machine="one", refuses="mps")
    assert counts["gpu", "sliced"] == 6


def test_a_multicast_enters_each_node_once(across_nodes):
    counts = across_nodes("112233", "DevicePaths.OneLongBcast", "--memory=device", multicast="on")
    assert (counts["bcast", "multicast"], counts["gpu", "sliced"], counts["gpu", "bytes"]) == (6, 6, 3 * (2 << 20))


@pytest.mark.parametrize(
    ("hosts", "suites"),
    [("12", "DeviceChunks.*"), ("12", "DeviceMessages.*:DeviceThreads.*"), ("1122", "DevicePaths.OfARing*")],
)
def test_long_messages_between_nodes_are_staged_chunk_by_chunk(across_nodes, hosts, suites):
    threads = ["--threads"] if "Threads" in suites else []
    counts = across_nodes(hosts, suites, "--any-path", "--memory=device", *threads, segment=4000)
    assert counts["gpu", "pipelined"] > 100


def test_a_sender_may_wait_outside_the_mpi_for_chunks_too_long_to_be_eager(across_nodes):
    counts = across_nodes(
        "12", "DeviceChunks.NeedNoCall*:*OfAFreedReceive*", "--any-path", "--memory=device", segment="128K"
    )
    assert counts["gpu", "pipelined"] >= 4 * 6


def test_a_rank_with_an_earlier_persistent_receive_gets_whole_messages(across_nodes):
    counts = across_nodes("12", "DeviceProbes.*", "--any-path", "--memory=device", segment=4000)
    assert counts["gpu", "pipelined"] == 0 < counts["gpu", "staged"]


def test_an_aware_mpi_keeps_the_calls_between_nodes(across_nodes):
    counts = across_nodes("1122", "DevicePaths.OneOnTheHost", "--any-path", "--memory=device", gpu_aware="on")
    assert ways_of(counts) == "mpi mpi mpi mpi mpi"
    assert counts["gpu", "passed"] == 3 * 4
