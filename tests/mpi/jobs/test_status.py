"""What can be learnt of a job that is stuck, and has no `--check`."""

import json
import os
import re
import signal
import subprocess
import time

from test_deadlocks import at


def tutti(launcher, *words):
    command = [launcher.library.parents[1] / "bin/tutti", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def eventually(attempt):
    deadline = time.monotonic() + 60
    while not (found := attempt()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def test_status_says_where_each_rank_is_and_for_whom_it_waits(launcher):
    process = int(launcher.start(launcher.ranks(3, "deadlocks", "asleep")).stdout.readline())

    def settled_lines():
        text = tutti(launcher, "status", "--job", process).stdout
        return text.count("waiting") == 2 and re.sub(r"waiting \S+ m?s", "waiting", text).splitlines()

    heading, first, second, third = eventually(settled_lines)
    assert heading.endswith("deadlocks asleep (3 of 3 ranks on this node)")
    assert first == f"  rank 0: waiting in MPI_Allreduce, for ranks 1-2, in asleep at {at('sum')}"
    assert second == f"  rank 1: waiting in MPI_Recv, for rank 2, tag 7, in receive_from at {at('receive')}"
    # Only where the kernel lets the command trace a rank does it learn more.
    assert third in {f"  rank 2: outside MPI, in asleep at {at('pause')}", "  rank 2: in no long wait of Tutti's"}


def test_status_refuses_a_process_that_is_no_rank(launcher):
    assert "is no rank of yours" in tutti(launcher, "status", "--job", os.getpid()).stderr


def test_a_job_that_is_killed_leaves_its_profile_so_far(launcher, tmp_path):
    job = launcher.start(launcher.ranks(3, "deadlocks", "asleep", profile=tmp_path / "run.json"))
    process = int(job.stdout.readline())

    def unfinished_calls():
        parts = (json.loads(path.read_text()) for path in (tmp_path / "run.json.partial").glob("rank-*"))
        return {entry["function"] for part in parts for entry in part["entries"] if entry["algorithm"] == "unfinished"}

    eventually(lambda: unfinished_calls() == {"MPI_Allreduce", "MPI_Recv"})
    os.kill(process, signal.SIGKILL)
    assert launcher.wait(job).status != 0
    assert "has not come to its end" in tutti(launcher, "report", tmp_path / "run.json").stderr
    assert f"{at('receive').rpartition('/')[2]} in receive_from" in (tmp_path / "run.html").read_text()
