"""Rank 0, which serves the store, ends early. The others go on in a group of their own."""

import sys
import time
from datetime import timedelta

import torch
import torch.distributed as dist
import tutti

dist.init_process_group("tutti", timeout=timedelta(seconds=60))
rank, store = dist.get_rank(), dist.distributed_c10d._get_default_store()
group = dist.new_group([1, 2])
dist.barrier()
if rank == 0:
    sys.exit()
assert tutti.describe(group).nodes == 2
try:
    while True:
        store.check(["any"])
        time.sleep(0.05)
except RuntimeError:
    pass
# The first write to a closed connection goes unnoticed.
for _ in range(3):
    group.monitored_barrier(timedelta(seconds=60))
    time.sleep(0.1)
tensor = torch.ones(1)
dist.all_reduce(tensor, group=group)
sys.stdout.write(f"sum {tensor.item()};\n")
