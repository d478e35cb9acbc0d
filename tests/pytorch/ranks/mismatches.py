"""Two ranks make different calls, each pair in a group of its own, and print what they are told."""

import sys

import torch
import torch.distributed as dist
import tutti

dist.init_process_group("tutti")
assert tutti.describe().nodes == int(sys.argv[1])
rank, ones = dist.get_rank(), torch.ones(64)
sparse = torch.ones(2, 1) if rank else torch.zeros(2, 3)
second = ones.bool() if rank else ones.byte()
maximum = dist.AllreduceCoalescedOptions()
maximum.reduceOp = dist.ReduceOp.MAX
calls = {
    "collective": lambda group: dist.reduce(ones, 0, group=group) if rank else dist.all_reduce(ones, group=group),
    "root": lambda group: dist.broadcast(ones, rank, group=group),
    "size": lambda group: dist.all_reduce(ones[: 8 + rank], group=group),
    "empty": lambda group: dist.all_reduce(ones[: 8 * rank], group=group),
    "type": lambda group: dist.all_reduce(ones.view(torch.int32) if rank else ones, group=group),
    "operator": lambda group: dist.all_reduce(ones, dist.ReduceOp.MAX if rank else dist.ReduceOp.SUM, group=group),
    "mean": lambda group: dist.all_reduce(ones, dist.ReduceOp.AVG if rank else dist.ReduceOp.SUM, group=group),
    "fused": lambda group: group.allreduce_coalesced([ones.byte(), second], maximum).wait(),
    "sparse": lambda group: dist.all_reduce(sparse.to_sparse(1), group=group),
    "barrier": lambda group: dist.barrier(group) if rank else dist.all_reduce(ones, group=group),
}
for name, call in calls.items():
    try:
        call(dist.new_group())
    except dist.DistBackendError as error:
        sys.stdout.write(f"{name}: {str(error).splitlines()[0]}\n")
        sys.stdout.flush()
assert ones.unique().tolist() == [1]
dist.barrier()
