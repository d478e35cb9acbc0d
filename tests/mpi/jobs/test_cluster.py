"""Jobs on several hosts, which are network namespaces."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from test_check import CAUSES, report_of
from test_deadlocks import LEFTOVERS, assert_names_deadlock, warnings_of
from test_profile import assert_collectives_blame_the_late_ranks, entry_at
from test_races import winners

CLUSTER = Path(__file__).resolve().parents[3] / "scripts/cluster"
SECONDS = 40
RESULTS = "Collectives.*:Datatypes.*:UserOperators.*:Random.*"


@pytest.fixture(autouse=True, scope="module")
def namespaces():
    if subprocess.run([CLUSTER, "1", "1gbit", "true"], capture_output=True, timeout=60, check=False).returncode != 0:
        pytest.skip("this machine allows no network namespaces with shaped links")


def start(launcher, hosts, *program, rates="none", before=(), seconds=SECONDS, **settings):
    """Each digit of `hosts` is the host of one rank."""
    command = ["env", "-u", "OMPI_MCA_btl_tcp_if_include", f"PLACEMENT={','.join(hosts)}", CLUSTER, max(hosts), rates]
    ranks = launcher.ranks(len(hosts), *program, summary="on", **settings)
    return launcher.spawn([*command, *before, "timeout", "--kill-after=5", seconds, launcher.mpiexec, *ranks])


def run(launcher, hosts, *program, **settings):
    return launcher.finish(start(launcher, hosts, *program, **settings))


def use_ofi(monkeypatch):
    """For MPICH 5, whose MPI_Init at times hangs over OFI unless the provider is named, also without Tutti."""
    monkeypatch.setenv("MPIR_CVAR_CH4_NETMOD", "ofi")
    monkeypatch.setenv("FI_PROVIDER", "tcp;ofi_rxm")


def ways_between_nodes(result):
    return {tuple(line.split()[1:3]) for line in result.messages() if line.endswith("(between nodes)")}


@pytest.mark.parametrize(("hosts", "settings"), [("212", {}), ("1123", {"segment": "1000", "scratch": "1M"})])
def test_every_collective_is_right_on_uneven_hosts(launcher, hosts, settings):
    result = run(launcher, hosts, "binding_test", f"--gtest_filter={RESULTS}", "--largest=40000", **settings)
    assert len({collective for collective, _ in ways_between_nodes(result)}) == 17


@pytest.mark.parametrize("kind", ["collective", "operator"])
def test_a_mismatch_between_nodes_never_becomes_data(launcher, kind):
    job = start(launcher, "12", "mismatched", kind, 1, seconds=4)
    result = launcher.wait(job)
    assert result.status != 0
    assert "got data" not in result.out


def test_a_mismatch_within_a_node_names_the_ranks_of_the_whole_communicator(launcher):
    result = launcher.wait(start(launcher, "122", "mismatched", "operator", 1))
    assert "rank 1 called Allreduce (MPI_SUM)" in result.err
    assert "rank 2 called Allreduce (MPI_MAX)" in result.err


@pytest.mark.parametrize("settings", [{}, {"network": "off"}, {"enable": "off"}], ids=str)
def test_jobs_end(launcher, settings):
    """Over TCP, MPICH 4.0 alone often hangs in MPI_Finalize. From four ranks on, its barrier uses links one way."""
    for hosts in ["123", "1212", "1122", "121212", "11222"]:
        counts = run(launcher, hosts, "one_of_each", seconds=15, **settings).paths()
        assert counts["ibarrier", "host"] == (0 if "enable" in settings else len(hosts))


def test_the_mpi_wins_a_race_between_nodes(launcher):
    assert winners(run(launcher, "12", "raced", "long", race="on", brake=200)) == {"allgather": "mpi"}


def test_a_race_between_nodes_holds_up_no_root_that_runs_ahead(launcher):
    result = run(launcher, "12", "raced", "ahead", race="on")
    assert "(trial of a race)" in result.err
    assert winners(result) == {}


def test_a_race_between_nodes_keeps_out_of_the_order_of_nonblocking_calls(launcher):
    assert "barrier" in winners(run(launcher, "12", "raced", "order", race="on"))


def test_no_sum_goes_to_an_mpi_that_would_get_it_wrong(launcher):
    assert "reduce" not in run(launcher, "12", "raced", "wide", race="on").calls(on_host=True)


def test_a_communicator_may_end_after_a_trial_that_was_given_up(launcher):
    assert "(trial of a race)" in run(launcher, "123", "raced", "late", race="on").err


def test_a_count_that_splits_the_ranks_between_tutti_and_the_mpi_never_becomes_data(launcher):
    result = launcher.wait(start(launcher, "12", "raced", "once", race="on", brake=1000, seconds=4))
    assert result.status != 0
    assert "FAILED" not in result.err


def test_results_between_nodes_are_right_whoever_wins(launcher):
    options = ["--gtest_filter=Collectives.Are*:Division.*", "--largest=4000", "--any-path"]
    assert winners(run(launcher, "212", "binding_test", *options, race="on")) != {}


def test_sums_over_rdma_use_the_mpis_allreduce_among_the_leaders(launcher, tmp_path):
    sharp = shutil.copy(launcher.programs / "module.so", tmp_path / "libsharp_coll.so.5")
    result = run(launcher, "122", "raced", "sums", libraries=[launcher.library, sharp])
    assert "tutti: network: RDMA at 100 Gbit/s, with SHARP" in result.messages()
    assert ("allreduce", "leaders") in ways_between_nodes(result)


def test_a_tuning_file_brings_its_networks_shape(launcher, tmp_path):
    calls = ("bcast", "reduce", "allreduce", "allgather", "reduce_scatter_block", "alltoall")
    rules = "".join(f"{call} 0 max torus segment=4K\n" for call in calls)
    (tmp_path / "tuning").write_text(f"tutti-tuning 1\nteam ranks=4 nodes=4 network_shape=torus:2x2\n{rules}")
    selection = "--gtest_filter=Collectives.AreRight*Root*"
    result = run(launcher, "1234", "binding_test", selection, "--largest=10000", tuning=tmp_path / "tuning")
    assert {(call, "torus") for call in calls} <= ways_between_nodes(result)


def test_waiting_for_the_network_drives_the_host_and_matches_nothing_of_the_programs(launcher):
    # The others need windows, or count on nonblocking collectives staying with Tutti.
    selection = "--gtest_filter=*SynchronousSend:*ARootWaiting*:*ASlowReader*:*WildcardReceives*:Threads.*"
    result = run(launcher, "12", "binding_test", selection, "--threads", "--largest=40000")
    assert ("allreduce", "doubling") in ways_between_nodes(result)


@pytest.mark.parametrize(("hosts", "options"), [("121", []), ("1121", ["--threads"])])
def test_messages_within_and_between_nodes_keep_one_order(launcher, monkeypatch, hosts, options):
    monkeypatch.setenv("OMPI_MCA_osc", "pt2pt" if not options and launcher.programs.name == "openmpi" else "^none")
    left_out = ["*Fence"] if options else []
    if launcher.programs.name == "mpich5":
        # Without Tutti too, its wildcards hang over UCX, and over OFI its probes can find the wrong message.
        use_ofi(monkeypatch)
        left_out.append("*OfAllModes*")
    selection = "--gtest_filter=Traffic.*-" + ":".join(left_out)
    paths = run(launcher, hosts, "binding_test", selection, *options).paths()
    assert min(paths["message", way] for way in ("eager", "rendezvous", "host")) > 0
    assert paths["thread", "woken"] > 0


def test_the_hosts_own_collective_can_run_among_the_leaders(launcher):
    selection = "--gtest_filter=Collectives.*:Operators.One*:Operators.Vector*"
    result = run(launcher, "121", "binding_test", selection, "--largest=5000", schedule="leaders")
    assert {(name, "leaders") for name in ("bcast", "allreduce")} <= ways_between_nodes(result)


def test_reproducible_sums_have_the_same_bits_on_any_placement_and_under_any_setting(launcher):
    on_one_node = launcher.run(5, "cancelling_sum", 0, reproducible="on", allreduce="tree").lines()
    for hosts, schedule in (("12121", "auto"), ("11233", "bruck")):
        result = run(launcher, hosts, "cancelling_sum", 1, reproducible="on", schedule=schedule)
        assert result.lines() == on_one_node == on_one_node[:1] * 5
        assert ways_between_nodes(result) == {("allreduce", "one_pass")}
    assert run(launcher, "12121", "cancelling_sum", 0).lines() != on_one_node


@pytest.mark.parametrize(("hosts", "case"), [("121312", "random"), ("12", "containers"), ("122", "mistakes")])
def test_regions_work_across_uneven_hosts(launcher, hosts, case):
    # Debian's Open MPI has windows between nodes only with this.
    result = run(launcher, hosts, "regions", case, 150, before=("env", "OMPI_MCA_osc=sm,pt2pt"))
    assert result.lines() == ["passed"] * len(hosts)


@pytest.mark.parametrize("case", ["time_limit", "event_loop", "cancel"])
def test_a_service_hears_clients_on_its_host_and_on_others(launcher, case):
    assert run(launcher, "112", "services", case).lines() == ["passed"] * 3


def test_a_collective_works_in_a_handler_of_exit(launcher):
    assert run(launcher, "12", "sum_at_exit").calls(on_host=False) == {"allreduce": 6}


def test_the_network_can_be_left_to_the_host(launcher):
    assert run(launcher, "12", "one_of_each", network="off").calls(on_host=False) == {}


def test_a_links_file_chooses_the_groups_and_the_leaders(launcher, tmp_path):
    links = tmp_path / "Links.txt"
    links.write_text("* * 10gbit\nnode[2,7] * 1gbit\nrank:0 * 1gbit\nnode[10-16] * 1gbit\n")
    result = run(launcher, "1123", "one_of_each", links_file=links)
    assert result.messages().count(f"tutti: {links}: line 4 matches no host or rank of this job") == 1
    assert "tutti: leaders round the ring: (1 2) (3); slow ranks: 0" in result.messages()


def test_timing_the_links_finds_the_slow_one(launcher):
    result = run(launcher, "123", "one_of_each", rates="none,10mbit,none", links="adapt")
    assert "tutti: leaders round the ring: (0 1) (2)" in result.messages()


def test_killing_a_rank_on_one_host_ends_the_job_on_all(launcher, tmp_path):
    # The cluster has process ids of its own, and would end what is left as it goes. So this looks from inside.
    script = """
        "$@" | { read -r _ victim; read -r _; read -r _; kill -9 "$victim"; cat; }
        status=${PIPESTATUS[0]}
        for _ in {1..300}; do grep -qs memfd:tutti /proc/[0-9]*/maps || break; sleep 0.1; done
        echo "failed: $((status != 0)), left: $(grep -ls memfd:tutti /proc/[0-9]*/maps | wc -l)"
    """
    result = run(launcher, "122", "sum_until_stopped", tmp_path / "never", 1, before=["bash", "-c", script, "job"])
    assert result.lines()[-1] == "failed: 1, left: 0"


@pytest.mark.parametrize("mistake", ["collective", "counts", "nonblocking", "finalize", "second_idup", "cycle"])
def test_a_mistake_across_hosts_gets_one_report(launcher, mistake):
    text = report_of(launcher.wait(start(launcher, "121", "mistakes", mistake, check="on")))
    assert CAUSES[mistake] in text
    assert "tutti:   rank 1: MPI_" in text


def test_a_slow_rank_on_another_host_gets_one_warning(launcher):
    messages = run(launcher, "121", "mistakes", "slow", check="on", hang_after=1).messages()
    assert messages.count("tutti: not arrived: rank 1") == 1


def test_correct_calls_across_hosts_raise_no_alarm(launcher):
    assert run(launcher, "121", "mistakes", "none", 300, check="on").lines() == ["finished"] * 3


@pytest.mark.parametrize("case", ["long_sends", "waits", "taken_by_wildcard", "against_file"])
def test_a_deadlock_between_hosts_is_stopped(launcher, case):
    assert_names_deadlock(report_of(launcher.wait(start(launcher, "123", "deadlocks", case, check="on"))), case)


def test_messages_between_hosts_are_compared_at_the_end(launcher):
    warnings = warnings_of(run(launcher, "121", "deadlocks", "leftovers", check="on"))
    assert warnings.keys() >= LEFTOVERS.keys()


def test_checked_messages_between_hosts_keep_their_meaning(launcher, monkeypatch):
    if launcher.programs.name == "mpich5":
        # Without Tutti too, its wildcards hang over UCX.
        use_ofi(monkeypatch)
    selection = "--gtest_filter=Messages.OfEverySize*:Messages.Sendrecv*:Messages.GoBetween*:Probes.*"
    assert run(launcher, "12", "binding_test", selection, "--any-path", check="on").paths()["message", "host"] > 50


def test_a_profile_names_late_ranks_on_other_hosts(launcher, tmp_path):
    path = tmp_path / "profile.json"
    run(launcher, "123", "late", "lateness", profile=path)
    profile = json.loads(path.read_text())
    assert (profile["nodes"], [rank["host"] for rank in profile["ranks"]]) == (3, ["node1", "node2", "node3"])
    assert_collectives_blame_the_late_ranks(profile)
    assert entry_at(profile, "sum")["between_nodes"]
    assert entry_at(profile, "receive")["compared_seconds"] == 0


def test_a_tune_across_hosts_writes_rules_that_jobs_then_follow(launcher, library, tmp_path):
    path = tmp_path / "tuning.txt"
    tune = [library.parents[1] / "bin/tutti", "tune", "-n", 4, "--ops", "allreduce", "--seconds", 4, "--output", path]
    launcher.finish(launcher.spawn(["env", "-u", "OMPI_MCA_btl_tcp_if_include", CLUSTER, 3, "none", *tune]))
    text = path.read_text()
    assert re.search(r"^team ranks=4 nodes=3 .*\n#.*\nallreduce +0 ", text, re.MULTILINE)
    # Which further terms the model has depends on the times.
    assert {"latency", "overhead", "gap"} <= set(re.findall(r"^model network +(\w+)", text, re.MULTILINE))
    for method, way in (("knomial radix=2 segment=1K", "knomial"), ("host", "host")):
        path.write_text(f"tutti-tuning 1\nteam ranks=4 nodes=3\nallreduce 0 max {method}\n")
        assert run(launcher, "1231", "sum", tuning=path).paths() == {("allreduce", way): 12}
