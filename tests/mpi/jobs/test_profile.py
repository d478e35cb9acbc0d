"""What `profile=FILE` records. The delays are 30 ms, so no assertion hangs on the speed of a call."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from test_fortran import expected_calls, run_fortran

SOURCE = (Path(__file__).parents[1] / "programs/late.c").read_text().splitlines()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "Profile.json"


def entry_at(profile, mark):
    """The one entry of the call on the line with this mark."""
    (line,) = [number for number, text in enumerate(SOURCE, 1) if text.endswith(f"  // {mark}")]
    (entry,) = [entry for entry in profile["entries"] if entry["site"]["place"].endswith(f"late.c:{line}")]
    return entry


def calls_by_function(profile):
    calls = Counter()
    for entry in profile["entries"]:
        calls[entry["function"]] += entry["calls"]
    return calls


def assert_waits_for(entry, rank, seconds):
    assert entry["late_ranks"][0]["rank"] == rank
    assert 0.7 * seconds < entry["late_ranks"][0]["seconds"] <= entry["waiting_seconds"] * 1.001
    assert entry["waiting_seconds"] <= entry["seconds"]


def assert_collectives_blame_the_late_ranks(profile):
    assert_waits_for(entry_at(profile, "sum"), 2, 2 * 8 * 0.03)
    assert_waits_for(entry_at(profile, "bcast"), 0, 2 * 3 * 0.03)
    assert profile["ranks"][2]["compared_calls"] == 14
    assert profile["ranks"][2]["late_calls"] >= 8


def test_calls_are_told_apart_and_the_late_ranks_are_named(launcher, path):
    result = launcher.run(3, "late", "lateness", profile=path)
    profile = json.loads(path.read_text())
    assert (profile["format"], profile["format_version"], profile["nodes"]) == ("tutti-profile", 1, 1)
    assert profile["command"][1:] == ["lateness"]

    fields = ("function", "kind", "calls", "min_bytes", "max_bytes", "communicator_ranks", "algorithm", "reason")
    assert {mark: [entry_at(profile, mark)[name] for name in fields] for mark in ("sum", "bcast", "send", "wait")} == {
        "sum": ["MPI_Allreduce", "collective", 30, 8, 15, 3, "flag", ""],
        "bcast": ["MPI_Bcast", "collective", 9, 16384, 32767, 3, "staged", ""],
        "send": ["MPI_Send", "message", 3, 4, 7, 3, "eager", ""],
        "wait": ["MPI_Wait", "completion", 3, 0, 0, 0, "", ""],
    }
    assert entry_at(profile, "sum")["site"]["caller"] == "lateness"
    assert_collectives_blame_the_late_ranks(profile)
    assert_waits_for(entry_at(profile, "receive"), 1, 3 * 0.03)
    assert_waits_for(entry_at(profile, "wait"), 1, 3 * 0.03)

    ranks = profile["ranks"]
    assert sum(rank["mpi_seconds"] for rank in ranks) == pytest.approx(sum(e["seconds"] for e in profile["entries"]))
    outside = max(rank["run_seconds"] - rank["mpi_seconds"] for rank in ranks)
    assert outside >= 8 * 0.03
    assert profile["most_gain"] == pytest.approx(profile["elapsed_seconds"] / outside)
    summary = "\n".join(result.messages())
    assert "rank 2 is late in" in summary
    assert "MPI_Allreduce" in summary
    assert str(path) in summary


def test_what_goes_to_the_host_has_its_reason_and_its_late_ranks(launcher, path):
    launcher.run(3, "late", "lateness", profile=path, collectives="off")
    profile = json.loads(path.read_text())
    paths = {
        mark: (entry_at(profile, mark)["algorithm"], entry_at(profile, mark)["reason"][:12])
        for mark in ("sum", "send", "long send")
    }
    assert paths == {"sum": ("host", "switched off"), "send": ("eager", ""), "long send": ("rendezvous", "")}
    assert profile["settings"] == {"collectives": "off", "race": "off"}
    assert_collectives_blame_the_late_ranks(profile)


def test_memory_does_not_grow_with_the_run(launcher, path):
    result = launcher.run(2, "late", "long_run", profile=path)
    # A word for each call would be 360,000 bytes.
    assert [int(line.split()[-1]) < 50_000 for line in result.lines()] == [True, True]
    profile = json.loads(path.read_text())
    assert calls_by_function(profile)["MPI_Bcast"] == 40000
    for entry in profile["entries"]:
        if entry["function"] == "MPI_Allreduce":
            assert entry["compared_seconds"] == pytest.approx(entry["seconds"])
        if entry["function"] in ("MPI_Bcast", "MPI_Barrier"):
            assert 0 < entry["compared_seconds"] < entry["seconds"]


def test_no_rank_waits_where_it_did_not_before(launcher, path):
    launcher.run(2, "late", "lax", profile=path)
    assert [rank["compared_calls"] for rank in json.loads(path.read_text())["ranks"]] == [1024 + 1499] * 2


def test_a_rank_that_is_out_of_step_spoils_no_sum_and_hangs_nobody(launcher, path):
    launcher.run(2, "late", "slips", profile=path, barrier="host")
    profile = json.loads(path.read_text())
    assert calls_by_function(profile)["MPI_Allreduce"] == 2400
    assert [rank["compared_calls"] for rank in profile["ranks"]] == [512] * 2


@pytest.mark.parametrize("setting", ["profile", "check"])
def test_an_error_handler_may_throw_through_an_observer(launcher, path, setting):
    assert (
        launcher.run(1, "throwing_handler", **{setting: path if setting == "profile" else "on"}).lines()
        == ["caught"] * 2
    )


def test_the_calls_of_all_threads_count(launcher, path):
    launcher.run(2, "late", "threads", profile=path)
    profile = json.loads(path.read_text())
    assert calls_by_function(profile)["MPI_Allreduce"] == 2 * 1800
    assert [rank["compared_calls"] for rank in profile["ranks"]] == [1800] * 2


@pytest.mark.parametrize("binding", ["mpifh", "f08"])
def test_each_fortran_call_counts_once_at_its_own_site(launcher, path, binding):
    run_fortran(launcher, binding, "served", 2, profile=path, check="on")
    profile = json.loads(path.read_text())
    served = [entry for entry in profile["entries"] if entry["kind"] == "collective"]
    calls = calls_by_function({"entries": served})
    assert {name[4:].lower(): count for name, count in calls.items()} == expected_calls(binding, "served", 2)
    assert {Path(entry["site"]["module"]).name for entry in served} == {f"fortran_{binding}"}


def test_a_file_that_cannot_be_written_is_said_at_the_start(launcher, path):
    result = launcher.run(2, "sum", profile=path / "below")
    assert result.lines() == ["on the host: 0"] * 2
    (message,) = result.messages()
    assert "nothing is profiled" in message


def test_a_profile_has_each_ranks_traffic_threads_and_timeline(launcher, path):
    launcher.run(3, "late", "lateness", profile=path)
    ranks = json.loads(path.read_text())["ranks"]
    long_sends = {"rank": 2, "messages": 3, "bytes": 3 * 16384}
    assert [rank["sent"] for rank in ranks] == [[], [long_sends, {"rank": 0, "messages": 3, "bytes": 12}], []]
    # On MVAPICH, which has a thread of its own, a rank at times counts one more.
    most_threads = 2 if launcher.programs.name == "mvapich" else 1
    for rank in ranks:
        assert 1 <= rank["threads"] <= most_threads
        assert rank["cpus"] != ""
        in_mpi = sum(rank["mpi_percentages"]) / 100 * rank["interval_seconds"]
        assert abs(in_mpi - rank["mpi_seconds"]) < 2 * rank["interval_seconds"]
    assert list(path.parent.iterdir()) == [path]


def test_a_name_may_hold_the_batch_job(launcher, tmp_path, monkeypatch):
    monkeypatch.setenv("PBS_JOBID", "77.head")
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    launcher.run(1, "sum", profile=tmp_path / "%j-100%%-%p.json")
    (written,) = tmp_path.iterdir()
    assert re.fullmatch(r"77\.head-100%-\d+\.json", written.name)


def test_a_trace_has_the_calls_of_all_ranks_on_one_clock(launcher, path):
    launcher.run(3, "late", "lateness", trace=path)
    calls = [event for event in json.loads(path.read_text())["traceEvents"] if event["name"] == "MPI_Allreduce"]
    assert Counter(call["pid"] for call in calls) == {1: 10, 2: 10, 3: 10}
    assert {call["args"]["site"].partition(":")[0] for call in calls} == {"late.c"}
    first = [min((call for call in calls if call["pid"] == pid), key=lambda call: call["ts"]) for pid in (1, 2, 3)]
    assert max(call["ts"] for call in first) <= min(call["ts"] + call["dur"] for call in first) + 1000


def test_a_site_in_a_stripped_library_gets_no_other_functions_name(launcher, tmp_path):
    source = (
        "static void hidden(void) {}\nvoid before(void) {}\nstatic void after(void) { hidden(); }\nvoid* kept = after;"
    )
    library = tmp_path / "library.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, text=True, check=True)
    symbols = subprocess.run(["nm", library], capture_output=True, text=True, check=True).stdout
    offsets = [re.search(rf"(\w+) [tT] {name}", symbols)[1] for name in ("before", "after")]
    subprocess.run(["strip", library], check=True)
    command = [launcher.library.parent / "tutti/locate", library, *(f"0x{offset}" for offset in offsets)]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split("\n")[1::3] == [
        "before",
        "",
    ]
