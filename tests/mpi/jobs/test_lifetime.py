"""How a job starts, ends, dies and lives beside another."""

import os
import select
import signal
import tempfile
import time
from pathlib import Path

import pytest


def read_process_ids(job, ranks):
    """Waits until every rank of sum_until_stopped runs."""
    return dict(tuple(map(int, job.stdout.readline().split())) for _ in range(ranks))


def is_running(process_id):
    try:
        state = Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return False
    return state not in "ZX"


def files_named_after_tutti():
    return {path for folder in ("/dev/shm", tempfile.gettempdir()) for path in Path(folder).glob("*tutti*")}


def test_an_mpi_opened_privately_by_dlopen_is_served(launcher):
    result = launcher.run(2, "load_module", launcher.programs / "module.so", summary="on")
    assert result.calls(on_host=False) == {"allreduce": 2, "barrier": 2}
    assert result.calls(on_host=True) == {}


def test_collectives_work_in_a_callback_of_finalize(launcher):
    result = launcher.run(2, "finalize_callback")
    assert result.lines() == ["sums in the callback: 4"] * 2
    assert result.messages() == []


def test_collectives_work_in_a_handler_of_exit(launcher):
    assert launcher.run(2, "sum_at_exit", summary="on").calls(on_host=False) == {"allreduce": 6}


@pytest.mark.parametrize("threads", [[], ["threads"]], ids=["alone", "with_threads"])
def test_a_session_outlives_the_world_and_stays_with_the_mpi(launcher, threads):
    if threads and launcher.programs.name == "mpich":
        pytest.skip("MPICH 4.0 keeps the world's thread level, and aborts by itself")
    if threads and launcher.programs.name.startswith("intel"):
        pytest.skip("Intel MPI crashes or hangs by itself with these threads")
    result = launcher.run(2, "sessions", *threads, summary="on")
    if "no sessions" in result.out:
        pytest.skip("the host has no sessions")
    if "no threads" in result.out:
        pytest.skip("the host gives a session the world's thread level")
    assert result.lines() == ["sum after MPI_Finalize: 2"] * 2
    assert result.calls(on_host=False)["allreduce"] == 2 <= result.calls(on_host=True)["allreduce"]
    assert result.paths()["iallreduce", "nonblocking"] == result.paths()["iallreduce", "host"]


def test_a_rank_may_initialize_late_after_a_session(launcher):
    alone = launcher.bare("-n", 2, launcher.programs / "session_first", 0)
    if "no sessions" in alone.out:
        pytest.skip("the host has no sessions")
    if alone.status != 0:
        pytest.skip("the host cannot initialize after a session has begun")
    result = launcher.run(2, "session_first", 8)
    assert result.lines() == ["ended"] * 2
    # Open MPI's own MPI_Init does the waiting.
    expected = [] if launcher.programs.name == "openmpi5" else ["still waiting"]
    assert [message.split("; ")[-1] for message in result.messages()] == expected


@pytest.mark.parametrize("place", ["none", "copy"])
def test_an_error_reaches_the_worlds_handler_as_it_does_without_tutti(launcher, place):
    alone = launcher.bare("-n", 1, launcher.programs / "fallback_handler", place)
    assert "returned" in alone.out or launcher.programs.name.startswith("openmpi") or place == "copy"
    result = launcher.wait(launcher.start(launcher.ranks(1, "fallback_handler", place)))
    assert ("returned" in result.out) == ("returned" in alone.out), result.err


def test_a_job_ends_after_many_freed_sends(launcher):
    assert launcher.run(2, "freed_sends", summary="on").calls(on_host=False)["message"] == 300


@pytest.mark.parametrize("messages", [1, 1000, 17000])
def test_messages_that_both_sides_have_freed_have_arrived_when_the_job_ends(launcher, messages):
    assert launcher.run(2, "freed_both", messages, summary="on").calls(on_host=False)["message"] == messages


def test_a_program_that_runs_without_tutti_is_named_as_the_cause(launcher):
    job = launcher.start(launcher.ranks(1, "sum"), ["-n", 1, launcher.programs / "sum"])
    assert select.select([job.stderr], [], [], 60)[0]
    assert "without Tutti" in next(line for line in job.stderr if line.startswith("tutti:"))


@pytest.mark.parametrize("child_has_tutti", [False, True])
def test_a_communicator_with_a_spawned_process_goes_to_the_host(launcher, child_has_tutti):
    preload = launcher.library if child_has_tutti else ""
    result = launcher.run(2, "spawn", "env", f"LD_PRELOAD={preload}", launcher.programs / "spawn")
    if "the host cannot spawn" in result.out:
        pytest.skip("the host cannot spawn")
    assert result.lines() == ["on the host: 2 with the child, 0 without"] * 2


def test_cancelling_sums_have_the_same_bits_on_every_rank_and_run(launcher):
    digests = [digest for late in (0, 5) for digest in launcher.run(7, "cancelling_sum", late).lines()]
    assert digests == [digests[0]] * 14


def test_two_jobs_at_once_do_not_see_each_other(launcher, tmp_path):
    stop = tmp_path / "stop"
    jobs = [launcher.start(launcher.ranks(2, "sum_until_stopped", stop, seed, summary="on")) for seed in (1, 50_000)]
    for job in jobs:
        read_process_ids(job, 2)
    stop.touch()
    for job in jobs:
        result = launcher.finish(job)
        assert result.calls(on_host=False)["allreduce"] >= 400
        assert result.calls(on_host=True) == {}


@pytest.mark.parametrize(("victim", "mode"), [(0, []), (1, ["stall"])], ids=["in_a_collective", "during_set_up"])
def test_killing_a_rank_ends_the_job_and_leaves_nothing(launcher, tmp_path, victim, mode):
    files_before = files_named_after_tutti()
    job = launcher.start(launcher.ranks(2, "sum_until_stopped", tmp_path / "never", 1, *mode))
    process_ids = read_process_ids(job, 2)
    assert "memfd:tutti" in Path(f"/proc/{process_ids[victim]}/maps").read_text()
    os.kill(process_ids[victim], signal.SIGKILL)

    assert launcher.wait(job).status != 0
    deadline = time.monotonic() + 30
    while any(map(is_running, process_ids.values())):
        assert time.monotonic() < deadline, "a rank outlived its job"
        time.sleep(0.01)
    assert files_named_after_tutti() <= files_before
