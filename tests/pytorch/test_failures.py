"""A rank that waits in vain gets an exception that names the rank at fault, and can then end."""

import re

import pytest
from launches import CLUSTER, RANKS, by_hand, mpiexec, run, torchrun

across_nodes = pytest.mark.parametrize(
    "launch",
    [lambda *job: by_hand(*job, hosts=2), lambda *job: CLUSTER + mpiexec("openmpi", *job)],
    ids=["gloo", "mpi"],
)


@pytest.mark.parametrize(("ranks", "hosts"), [(3, 1), (4, 2)])
def test_the_rank_at_fault_is_named(ranks, hosts):
    output = run(by_hand(ranks, RANKS / "mishaps.py", hosts=hosts), check=False)
    culprit = f"rank {ranks - 1}"
    expected = {
        "absence": f"{culprit} did not come to allreduce",
        "afterwards": f"{culprit} did not come to allreduce",
        "coalesced": f"{culprit} did not come to allreduce",
        "silence": f"{culprit} has not sent a message within",
        "death": f"{culprit} has died",
        "orphan": f"{culprit} has died",
        "mismatch": "has called bcast (16|32) B where",
    }
    assert re.search(f"monitored on 0: DistBackendError: tutti: ranks 1-{ranks - 1} did not", output), output
    for rank in range(ranks - 1):
        for mishap, cause in expected.items():
            assert re.search(f"{mishap} on {rank}: DistBackendError: tutti: .*{cause}", output), output
        assert f"rank {rank} ends" in output
    assert hosts > 1 or f"lateness on {ranks - 1}: DistBackendError" in output


def test_a_job_restarts_after_a_rank_has_missed_its_start(tmp_path):
    (tmp_path / "job.py").write_text(
        "import os, time, torch, torch.distributed as dist, tutti\n"
        "if (os.environ['TORCHELASTIC_RESTART_COUNT'], os.environ['RANK']) == ('0', '0'):\n"
        "    time.sleep(1)\n"
        "    raise SystemExit(1)\n"
        "dist.init_process_group('tutti')\n"
        "tensor = torch.ones(1)\n"
        "dist.all_reduce(tensor)\n"
        "print(f'sum {tensor.item()};')\n"
    )
    assert run(torchrun(2, "--max-restarts=1", tmp_path / "job.py")).count("sum 2.0;") == 2


def test_a_rank_that_exits_with_an_error_ends_a_job_under_mpiexec():
    program = (
        "import os, sys, torch.distributed as dist, tutti\n"
        "sys.exit(3) if os.environ['RANK'] == '1' else dist.init_process_group('tutti')"
    )
    assert "Exit code:    3" in run(mpiexec("openmpi", 2, "-c", program), check=False)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("dist.reduce(ones, 0) if dist.get_rank() else dist.all_reduce(ones)", "has called (all)?reduce"),
        ("dist.broadcast(ones, dist.get_rank())", "bcast 1 MiB with another root"),
    ],
)
@pytest.mark.parametrize(
    "settings",
    [
        {"TUTTI_SHARED_HEAP": "on"},
        dict.fromkeys(["TUTTI_ALLREDUCE", "TUTTI_REDUCE"], "gated") | {"TUTTI_BCAST": "tree"},
    ],
    ids=["roll call", "gate"],
)
def test_different_calls_that_open_without_a_stamp_are_an_error(call, cause, settings):
    program = (
        "import torch, torch.distributed as dist, tutti\n"
        f"dist.init_process_group('tutti'); ones = torch.ones(1 << 18); {call}"
    )
    output = run(by_hand(2, "-c", program), check=False, **settings)
    assert re.search(f"DistBackendError: tutti: .*{cause}", output), output


MISMATCHES = {
    "collective": "has called (all)?reduce",
    "root": "another root",
    "size": "has called allreduce",
    "empty": "has called allreduce 32 B",
    "type": "another type or operator",
    "operator": "another type or operator",
    "mean": "another type or operator",
    "fused": "has called allreduce (64|128) B",
    "sparse": "differ in shape",
    "barrier": "barrier",
}


@across_nodes
def test_different_calls_across_nodes_are_an_error_on_all_ranks(launch):
    output = run(launch(2, RANKS / "mismatches.py", 2), check=False)
    for name, cause in MISMATCHES.items():
        assert len(re.findall(f"{name}: tutti: .*{cause}", output)) == 2, output


def test_different_calls_on_one_node_are_an_error():
    output = run(by_hand(2, RANKS / "mismatches.py", 1), check=False)
    # Two roots of a short broadcast neither wait nor receive.
    for name in MISMATCHES.keys() - {"root"}:
        assert re.search(f"{name}: tutti: .*{MISMATCHES[name]}", output), output


@across_nodes
def test_blocks_that_do_not_fit_are_an_error_on_all_ranks_across_nodes(launch):
    output = run(launch(3, RANKS / "lengths.py", 2), check=False)
    for call in ("all_gather", "gather", "scatter", "all_to_all", "reduce_scatter"):
        misfit = r"tutti: rank \d sends .* where rank \d expects"
        for kind, outcome in {"longer": misfit, "shorter": misfit if call == "reduce_scatter" else "arrived"}.items():
            assert len(re.findall(rf"\b{call} {kind} on \d: {outcome}", output)) == 2 * 3, output


def test_blocks_that_do_not_fit_are_an_error_on_one_node():
    output = run(by_hand(3, RANKS / "lengths.py", 1))
    for call in ("all_gather", "gather", "scatter", "all_to_all", "reduce_scatter"):
        assert len(re.findall(rf"\b{call} longer on 0: tutti: .*do not match", output)) == 2, output
        if call != "reduce_scatter":
            assert len(re.findall(rf"\b{call} shorter on \d: arrived", output)) == 2 * 3, output
    assert len(re.findall("reduce_scatter shorter on 0: tutti: .*do not match", output)) == 2, output


def test_a_group_outlives_the_rank_that_serves_the_store():
    assert run(by_hand(3, RANKS / "lost_store.py", hosts=2)).count("sum 2.0;") == 2


def test_describe_sees_through_pytorchs_debugging_wrapper():
    program = "import torch.distributed as dist, tutti; dist.init_process_group('tutti'); print(tutti.describe())"
    assert run(by_hand(2, "-c", program), TORCH_DISTRIBUTED_DEBUG="DETAIL").count("network='shared memory'") == 2


def test_a_bad_setting_is_named():
    program = "import torch.distributed as dist, tutti; dist.init_process_group('tutti')"
    output = run(by_hand(1, "-c", program), check=False, TUTTI_ALLREDUCE="fastest")
    assert re.search("DistBackendError: tutti: .*fastest", output), output


def test_a_job_may_start_twice_and_end_without_destroying(tmp_path):
    (tmp_path / "job.py").write_text(
        "import torch, torch.distributed as dist, tutti\n"
        "for last in (False, True):\n"
        "    dist.init_process_group('tutti')\n"
        "    tensor = torch.ones(1)\n"
        "    dist.all_reduce(tensor, async_op=True).wait()\n"
        "    print(f'sum {tensor.item()};')\n"
        "    last or dist.destroy_process_group()\n"
    )
    assert run(torchrun(2, tmp_path / "job.py")).count("sum 2.0;") == 4
