"""Registers the backend, and makes its groups."""

import atexit
from dataclasses import dataclass
from datetime import timedelta

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import Backend, PrefixStore, ProcessGroupGloo, Store

from tutti import _native
from tutti._launch import Launch
from tutti._rendezvous import private_store

LAUNCH = Launch.of_this_process()


@dataclass(frozen=True)
class Description:
    """How a group runs on this rank."""

    nodes: int
    network: str
    """What carries its messages: "shared memory" on one node, and else "gloo" or "mpi"."""
    calls: dict[tuple[str, str], int]
    """The engine's calls so far, by collective and algorithm."""


def describe(group: dist.ProcessGroup | None = None) -> Description:
    """Of a group with this backend, or the default group, once its earlier collectives have ended."""
    group = group or dist.group.WORLD
    if group is None:
        raise ValueError("there is no default group; call init_process_group first")
    backend = group._get_backend(torch.device("cpu"))
    # TORCH_DISTRIBUTED_DEBUG=DETAIL wraps it.
    return Description(*_native.describe_backend(getattr(backend, "wrapped_pg", backend)))


def create(store: Store, rank: int, size: int, timeout: timedelta) -> Backend:
    """Collective over the new group."""
    store = private_store(store, rank, size, timeout)
    return _native.create_backend(
        store,
        rank,
        size,
        timeout,
        lambda: LAUNCH.mpi_for_group(size) if LAUNCH is not None else None,
        lambda: ProcessGroupGloo(PrefixStore("gloo", store), rank, size, timeout),
    )


def register() -> None:
    if LAUNCH is not None:
        LAUNCH.fill_in_environment()
    dist.Backend.register_backend("tutti", create, devices=["cpu"])
    atexit.register(_native.close_backends)
