import threading

import pytest
import torch
import torch.distributed as dist
from samples import LAYOUTS, TYPES, same, sample


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("count", "dtype"), [(0, TYPES[0]), (700_001, TYPES[0]), *((33, dtype) for dtype in TYPES)])
def test_a_ring(rank, size, count, dtype, layout):
    left, right = (rank - 1) % size, (rank + 1) % size
    received = layout(torch.ones(count, dtype=dtype))
    sent = layout(sample(rank, count, dtype))
    for work in dist.batch_isend_irecv([dist.P2POp(dist.isend, sent, right), dist.P2POp(dist.irecv, received, left)]):
        work.wait()
    same(received, sample(left, count, dtype))


def test_tags_choose_and_keep_their_order(rank, size):
    last = size - 1
    if rank == 0:
        for work in [dist.isend(sample(seed, 200_000), last, tag=seed % 2) for seed in range(4)]:
            work.wait()
    elif rank == last:
        for seed in (1, 3, 0, 2):
            tensor = torch.empty(200_000)
            dist.recv(tensor, 0, tag=seed % 2)
            same(tensor, sample(seed, 200_000))


def test_a_receive_from_any_rank_names_it(rank, size):
    if rank > 0:
        dist.send(sample(rank, 5), 0, tag=9)
        return
    senders = set()
    for tensor in torch.empty(size - 1, 5):
        sender = dist.recv(tensor, tag=9)
        senders.add(sender)
        same(tensor, sample(sender, 5))
    assert senders == set(range(1, size))


def test_messages_move_during_a_collective(rank, size):
    """The send cannot end before the receive has, and the receiver only waits for it after the barrier."""
    tensor = sample(rank, 2_000_000)
    work = dist.irecv(tensor, 0) if rank == size - 1 else None
    if rank == 0:
        dist.send(tensor, size - 1)
    dist.barrier()
    if work is not None:
        work.wait()
        same(tensor, sample(0, 2_000_000))


def test_threads_send_at_once(rank, size):
    results = {}

    def exchange(tag):
        for turn in range(30):
            received = torch.empty(1000)
            work = dist.irecv(received, (rank - 1) % size, tag=tag)
            dist.send(torch.full((1000,), float(rank + 10 * tag + 100 * turn)), (rank + 1) % size, tag=tag)
            work.wait()
            results[tag, turn] = received.unique().tolist()

    threads = [threading.Thread(target=exchange, args=(tag,)) for tag in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {
        (tag, turn): [(rank - 1) % size + 10 * tag + 100 * turn] for tag in range(3) for turn in range(30)
    }
