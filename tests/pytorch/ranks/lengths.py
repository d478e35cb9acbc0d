"""The last rank sends blocks of another length than the others expect. Each call has a group of its own."""

import sys

import torch
import torch.distributed as dist
import tutti

dist.init_process_group("tutti")
assert tutti.describe().nodes == int(sys.argv[1])
rank, size = dist.get_rank(), dist.get_world_size()
last = size - 1


def blocks(*lengths):
    return [torch.full((length,), float(rank)) for length in lengths]


# Each returns what this rank has received, by sender.
def all_gather(group, room, lengths):
    places = blocks(*(lengths if rank == last else [room] * size))
    dist.all_gather(places, *blocks(lengths[rank]), group=group)
    return dict(enumerate(places))


def gather(group, room, lengths):
    places = blocks(*[room] * size) if rank == 0 else None
    dist.gather(*blocks(lengths[rank]), places, 0, group=group)
    return dict(enumerate(places or []))


def scatter(group, room, lengths):
    [place] = blocks(lengths[rank])
    dist.scatter(place, blocks(*[lengths[last]] * size) if rank == last else None, last, group=group)
    return {last: place}


def all_to_all(group, room, lengths):
    places = blocks(*(lengths if rank == last else [room] * size))
    dist.all_to_all(places, blocks(*[lengths[rank]] * size), group=group)
    return dict(enumerate(places))


def reduce_scatter(group, room, lengths):
    dist.reduce_scatter(*blocks(lengths[rank]), blocks(*[lengths[rank]] * size), group=group)
    return {}


for call in (all_gather, gather, scatter, all_to_all, reduce_scatter):
    for room in (4, 100_000):
        for kind, length in {"shorter": room // 2, "longer": room + 1}.items():
            lengths = [room] * last + [length]
            try:
                received = call(dist.new_group(), room, lengths)
                assert all((place[: lengths[sender]] == sender).all() for sender, place in received.items())
                outcome = "arrived"
            except dist.DistBackendError as error:
                outcome = str(error).splitlines()[0]
            sys.stdout.write(f"{call.__name__} {kind} on {rank}: {outcome}\n")
            sys.stdout.flush()
dist.barrier()
