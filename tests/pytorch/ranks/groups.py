"""Splitting, the monitored barrier and a call's result. Before 2.16, PyTorch offers the first two only as methods."""

from datetime import timedelta

import torch
import torch.distributed as dist
import tutti

IS_OFFERED = torch.__version__ >= "2.16"


def test_a_split_group_has_the_ranks_in_the_given_order(rank, size):
    parts = [list(range(parity, size, 2))[::-1] for parity in range(min(2, size))]
    own = parts[rank % 2]
    group = dist.split_group(split_ranks=parts) if IS_OFFERED else dist.group.WORLD.split_group(sorted(own))
    assert (group.rank(), group.size()) == ((own if IS_OFFERED else sorted(own)).index(rank), len(own))
    tensor = torch.tensor([float(rank)])
    group.allreduce([tensor]).wait()
    assert tensor.item() == sum(own)
    assert any(collective == "allreduce" for collective, _ in tutti.describe(group).calls)


def test_a_rank_outside_a_split_gets_no_group(rank):
    group = dist.group.WORLD.split_group([0], group_name="first")
    assert (group is None) == (rank != 0)


def test_a_monitored_barrier_runs_as_a_barrier():
    def barriers():
        return sum(count for (collective, _), count in tutti.describe().calls.items() if collective == "barrier")

    before = barriers()
    (dist if IS_OFFERED else dist.group.WORLD).monitored_barrier(timeout=timedelta(seconds=30))
    assert barriers() == before + 1


def test_a_calls_result_is_a_future(size):
    tensor = torch.ones(3)
    assert dist.all_reduce(tensor, async_op=True).get_future_result().wait() == 0
    assert tensor.tolist() == [size] * 3
