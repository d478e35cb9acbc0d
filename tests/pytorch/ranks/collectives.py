import os
import threading
from functools import reduce

import pytest
import torch
import torch.distributed as dist
import tutti
from samples import FLOATS, INTEGERS, LAYOUTS, TYPES, calls, same, sample
from torch.distributed import ReduceOp

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
shapes = pytest.mark.parametrize(
    ("count", "dtype", "layout"),
    [(count, torch.float32, layout) for count in (0, 1, 3001, 300_007) for layout in LAYOUTS]
    + [(37, dtype, torch.clone) for dtype in TYPES[1:]],
)
FOLDS = {
    "SUM": (torch.add, TYPES),
    "PRODUCT": (torch.mul, [*FLOATS, *INTEGERS, torch.bool]),
    "MIN": (torch.minimum, [*FLOATS, *INTEGERS, torch.bool]),
    "MAX": (torch.maximum, [*FLOATS, *INTEGERS, torch.bool]),
    "BAND": (torch.bitwise_and, [*INTEGERS, torch.bool]),
    "BOR": (torch.bitwise_or, [*INTEGERS, torch.bool]),
    "BXOR": (torch.bitwise_xor, [*INTEGERS, torch.bool]),
}


def total(size, count, dtype=torch.float32, seed=0):
    return reduce(torch.add, (sample(seed + each, count, dtype) for each in range(size)))


def blanks(counts, dtype, layout=torch.clone):
    return [layout(torch.ones(count, dtype=dtype)) for count in counts]


@pytest.mark.parametrize("name", FOLDS)
def test_operators(rank, size, name):
    fold, dtypes = FOLDS[name]
    for dtype in dtypes:
        tensor = sample(rank, 131, dtype)
        before = calls("allreduce")
        dist.all_reduce(tensor, getattr(ReduceOp, name))
        same(tensor, reduce(fold, (sample(each, 131, dtype) for each in range(size))))
        assert calls("allreduce") == before + 1


@pytest.mark.parametrize("dtype", [*FLOATS, torch.int64])
def test_means(rank, size, dtype):
    mean = total(size, 6 * size, dtype).div(size, rounding_mode=None if dtype in FLOATS else "trunc")
    everywhere, at_root, part = (
        sample(rank, 6 * size, dtype),
        sample(rank, 6 * size, dtype),
        torch.empty(6, dtype=dtype),
    )
    dist.reduce_scatter_tensor(part, everywhere, ReduceOp.AVG)
    dist.all_reduce(everywhere, ReduceOp.AVG)
    dist.reduce(at_root, 0, ReduceOp.AVG)
    same(part, mean.chunk(size)[rank])
    same(everywhere, mean)
    same(at_root, mean if rank == 0 else sample(rank, 6 * size, dtype))


def test_a_mean_of_halves_does_not_overflow_on_the_way():
    tensor = torch.full((5,), 49152, dtype=torch.float16)
    dist.all_reduce(tensor, ReduceOp.AVG)
    same(tensor, torch.full((5,), 49152, dtype=torch.float16))


@pytest.mark.skipif(os.environ["EXPECTED_NETWORK"] != "shared memory", reason="partial sums travel between nodes")
@pytest.mark.parametrize("count", [3, 200_000])
def test_short_floats_are_rounded_once(rank, size, count):
    """256 + 1 would round to 256 again."""
    for heavy in range(size):
        tensor = torch.full((count,), 256 if rank == heavy else 1, dtype=torch.bfloat16)
        dist.all_reduce(tensor)
        same(tensor, torch.full((count,), 255 + size, dtype=torch.bfloat16))


def test_sums_with_a_factor(rank, size):
    tensor = sample(rank, 50)
    dist.all_reduce(tensor, dist._make_nccl_premul_sum(0.5))
    same(tensor, total(size, 50) / 2)


@shapes
def test_reductions(rank, size, count, dtype, layout):
    everywhere, at_root = layout(sample(rank, count, dtype)), layout(sample(rank, count, dtype))
    dist.all_reduce(everywhere)
    dist.reduce(at_root, size - 1)
    same(everywhere, total(size, count, dtype))
    same(at_root, everywhere if rank == size - 1 else sample(rank, count, dtype))

    whole = layout(sample(rank, size * count, dtype))
    parts = blanks([count] * 2, dtype, layout)
    dist.reduce_scatter_tensor(parts[0], whole)
    dist.reduce_scatter(parts[1], list(whole.tensor_split(size)))
    same(parts, [total(size, size * count, dtype).tensor_split(size)[rank]] * 2)
    same(whole, sample(rank, size * count, dtype))


@shapes
def test_movements(rank, size, count, dtype, layout):
    root = size // 2
    everyones = [sample(each, count, dtype) for each in range(size)]
    own = layout(everyones[rank])

    row, (whole,) = blanks([count] * size, dtype, layout), blanks([size * count], dtype, layout)
    dist.all_gather(row, own)
    dist.all_gather_into_tensor(whole, own)
    same([*row, whole], [*everyones, torch.cat(everyones)])

    row = blanks([count] * size, dtype, layout) if rank == root else None
    dist.gather(own, row, root)
    same(row, everyones if rank == root else None)

    (part,) = blanks([count], dtype, layout)
    dist.scatter(part, row, root)
    dist.broadcast(own, root)
    same([part, own], [everyones[rank], everyones[root]])

    sent = [layout(sample(rank * size + each, count, dtype)) for each in range(size)]
    wanted = [sample(each * size + rank, count, dtype) for each in range(size)]
    row = blanks([count] * size, dtype, layout)
    dist.all_to_all(row, sent)
    dist.all_to_all_single(whole, layout(torch.cat(sent)))
    same([*row, whole], [*wanted, torch.cat(wanted)])


def test_blocks_of_uneven_size(rank, size):
    counts = [1000 * each for each in range(size)]
    row = blanks(counts, torch.float32)
    dist.all_gather(row, sample(rank, counts[rank]))
    same(row, [sample(each, counts[each]) for each in range(size)])

    part = torch.empty(counts[rank])
    dist.reduce_scatter(part, [sample(rank, count) for count in counts])
    same(part, total(size, counts[rank]))

    splits = [rank + each for each in range(size)]
    received = torch.empty(sum(splits), 2)
    sent = torch.cat([sample(rank * size + each, 2 * splits[each]) for each in range(size)]).view(-1, 2)
    dist.all_to_all_single(received, sent, splits, splits)
    same(received.view(-1), torch.cat([sample(each * size + rank, 2 * splits[each]) for each in range(size)]))


@pytest.mark.parametrize("count", [4, 100_003])
def test_an_input_may_be_part_of_the_output(rank, size, count):
    whole = sample(rank, size * count)
    dist.reduce_scatter_tensor(whole.chunk(size)[rank], whole)
    dist.all_gather_into_tensor(whole, whole.chunk(size)[rank])
    same(whole, total(size, size * count))
    dist.all_to_all_single(whole, whole)
    same(whole, total(size, size * count).chunk(size)[rank].repeat(size))


def test_ranks_may_lay_a_tensor_out_differently(rank, size):
    tensor = sample(rank, 120).view(2, 3, 4, 5)
    tensor = tensor.contiguous(memory_format=torch.channels_last) if rank % 2 else tensor
    dist.all_reduce(tensor)
    same(tensor, total(size, 120).view(2, 3, 4, 5))


def test_small_tensors_are_fused(rank, size):
    counts = [3, 0, 17, 1, 400_000, 5, 9]
    tensors = [sample(rank + count, count) for count in counts]
    before = calls("allreduce")
    dist.all_reduce_coalesced(tensors)
    same(tensors, [total(size, count, seed=count) for count in counts])
    assert calls("allreduce") == before + 3

    parts, wholes = blanks(counts, torch.float32), blanks([size * count for count in counts], torch.float32)
    before = calls("reduce_scatter_block") + calls("allgather")
    with dist._coalescing_manager():
        for part in parts:
            dist.reduce_scatter_tensor(part, sample(rank, size * len(part)))
    with dist._coalescing_manager():
        for whole, part in zip(wholes, parts, strict=True):
            dist.all_gather_into_tensor(whole, part)
    same(wholes, [total(size, size * count) for count in counts])
    assert calls("reduce_scatter_block") + calls("allgather") == before + 6

    lists = [blanks(counts[:4], torch.float32) for _ in range(size)]
    dist.all_gather_coalesced(lists, [sample(rank, count) for count in counts[:4]])
    same(lists, [[sample(each, count) for count in counts[:4]] for each in range(size)])


def test_sparse_sums(rank, size):
    tensor = (sample(rank, 60).view(20, 3) * (rank > 0)).to_sparse(1)
    dist.all_reduce(tensor)
    same(tensor.to_dense(), (total(size, 60) - sample(0, 60)).view(20, 3))


def test_objects(rank, size):
    gathered = [None] * size
    dist.all_gather_object(gathered, {"rank": "x" * rank})
    assert gathered == [{"rank": "x" * each} for each in range(size)]


def test_calls_end_while_nobody_waits(rank, size):
    tensors = [sample(rank + count, count) for count in (200_000, 1, 5000) * 4]
    works = [dist.all_reduce(tensor, async_op=True) for tensor in tensors]
    has_ended = threading.Event()
    works[-1].get_future().then(lambda _: has_ended.set())
    assert has_ended.wait(40)
    same([work.get_future().wait()[0] for work in works], [total(size, len(t), seed=len(t)) for t in tensors])


def test_a_callback_may_call_and_wait(rank, size):
    def again(future):
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()[0]

    for _ in range(20):
        work = dist.all_reduce(sample(rank, 9), async_op=True)
        same(work.get_future().then(again).wait(), size * total(size, 9))


def test_subgroups_run_side_by_side(rank, size):
    members = [list(range(size))[-2:], list(range(0, size, 2)), [0]]
    groups = [(dist.new_group(ranks), ranks, sample(rank, 70_000)) for ranks in members]
    own = [each for each in groups if rank in each[1]]
    for work in [dist.all_reduce(tensor, group=group, async_op=True) for group, _, tensor in own]:
        work.wait()
    for group, ranks, tensor in own:
        same(tensor, sum(sample(each, 70_000) for each in ranks))
        assert calls("allreduce", group=group) == 1
        dist.destroy_process_group(group)


def test_bad_arguments_are_refused_and_the_group_goes_on(rank, size):
    with pytest.raises(ValueError, match="not defined on Float"):
        dist.all_reduce(torch.ones(3), ReduceOp.BAND)
    with pytest.raises((ValueError, RuntimeError), match=r"elements|size"):
        dist.all_gather_into_tensor(torch.ones(3 * size + 1), torch.ones(3))
    with pytest.raises(ValueError, match="do not divide 4 rows"):
        dist.all_to_all_single(torch.ones(4), torch.ones(4), [5] * size, [5] * size)
    tensor = sample(rank, 3)
    dist.all_reduce(tensor)
    same(tensor, total(size, 3))


@pytest.mark.skipif("TUTTI_SHARED_HEAP" not in os.environ, reason="there is no shared heap")
def test_tensors_in_the_shared_heap_are_read_in_place(rank, size):
    before = calls("allreduce", "direct")
    for _ in range(40):
        tensor = sample(rank, 1 << 19)
        dist.all_reduce(tensor)
    same(tensor, total(size, 1 << 19))
    assert calls("allreduce", "direct") > before, tutti.describe()
