"""Gives each group a part of the store that is its own."""

import time
import uuid
from collections.abc import Callable
from datetime import timedelta

import torch.distributed as dist
from torch._C._distributed_c10d import PrefixStore, Store

from tutti._native import name_ranks


def wait_for(missing: Callable[[], list[int]], timeout: timedelta) -> None:
    start = time.monotonic()
    while ranks := missing():
        waited = time.monotonic() - start
        if waited > timeout.total_seconds():
            cause = f"{name_ranks(ranks)} did not join the group within {timeout.total_seconds():g} s"
            raise dist.DistBackendError(f"tutti: {cause}")
        time.sleep(min(max(waited / 8, 1e-4), 0.02))


def private_store(store: Store, rank: int, size: int, timeout: timedelta) -> Store:
    """Collective. It has a connection of its own, since a program that waits for a key blocks the one that it uses.

    A store can hold the keys of an earlier group of this name, as when torchrun restarts a job. So each rank shows a
    fresh ticket, for which rank 0 tells it a fresh prefix.
    """
    store = PrefixStore("tutti", store.clone())  # type: ignore[attr-defined]  # its stub lacks it
    ticket = uuid.uuid4().hex
    if rank > 0:
        store.set(f"ticket/{rank}", ticket)
        wait_for(lambda: [] if store.check([f"prefix/{ticket}"]) else [0], timeout)
        prefix = store.get(f"prefix/{ticket}").decode()
        store.set(f"{prefix}/joined/{rank}", "yes")
        return PrefixStore(prefix, store)

    others = list(range(1, size))

    def invite() -> list[int]:
        others[:] = [other for other in others if not store.check([f"{ticket}/joined/{other}"])]
        for other in others:
            if store.check([f"ticket/{other}"]):
                store.set(f"prefix/{store.get(f'ticket/{other}').decode()}", ticket)
        return others

    wait_for(invite, timeout)
    return PrefixStore(ticket, store)
