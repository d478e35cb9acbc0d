"""The last rank fails its peers in each way in turn, each in a group of its own. They print what they are told."""

import os
import signal
import sys
from datetime import timedelta

import torch
import torch.distributed as dist
import tutti

dist.init_process_group("tutti", timeout=timedelta(seconds=60))
rank, last = dist.get_rank(), dist.get_world_size() - 1


def attempt(name, call):
    try:
        call()
    except RuntimeError as error:
        sys.stdout.write(f"{name} on {rank}: {type(error).__name__}: {str(error).splitlines()[0]}\n")
        sys.stdout.flush()


def impatient_group():
    group = dist.new_group()
    group.set_timeout(timedelta(seconds=0.5))
    return group


def coalesced(group):
    with dist._coalescing_manager(group, torch.device("cpu")):
        dist.all_reduce(torch.ones(4), group=group)


absent, silent, late, confused = impatient_group(), impatient_group(), impatient_group(), dist.new_group()
monitored = dist.new_group()
if rank != last:
    attempt("absence", lambda: dist.all_reduce(torch.ones(4), group=absent))
    attempt("afterwards", lambda: dist.barrier(absent))
    assert dist.barrier(absent, async_op=True).get_future_result().wait() != 0
    attempt("coalesced", lambda: coalesced(absent))
    attempt("silence", lambda: dist.recv(torch.ones(4), last, group=silent))
dist.barrier()
if rank == 0:
    attempt("monitored", lambda: monitored.monitored_barrier(timedelta(seconds=0.5), wait_all_ranks=True))
dist.barrier()
attempt("mismatch", lambda: dist.broadcast(torch.ones(4 if rank == last else 8), last, group=confused))
if tutti.describe().nodes == 1:
    tensor = torch.full((1 << 20,), float(rank))
    if rank != last:
        attempt("impatience", lambda: dist.broadcast(tensor, last, group=late))
    dist.barrier()
    if rank == last:
        attempt("lateness", lambda: dist.broadcast(tensor, last, group=late))
    dist.barrier()
    assert tensor.unique().tolist() == [rank]
if rank == last:
    os.kill(os.getpid(), signal.SIGKILL)
attempt("death", lambda: dist.all_reduce(torch.ones(1 << 18), async_op=True).wait())
attempt("orphan", lambda: dist.recv(torch.ones(4), last))
sys.stdout.write(f"rank {rank} ends\n")
