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
    return Description(*_native.describe_backend(group._get_backend(torch.device("cpu"))))


def register() -> None:
    launch = Launch.of_this_process()
    if launch is not None:
        launch.fill_in_environment()

    def create(store: Store, rank: int, size: int, timeout: timedelta) -> Backend:
        store = private_store(store, rank, size, timeout)
        return _native.create_backend(
            store,
            rank,
            size,
            timeout,
            lambda: launch.mpi_for_group(size) if launch is not None else None,
            lambda: ProcessGroupGloo(PrefixStore("gloo", store), rank, size, timeout),
        )

    dist.Backend.register_backend("tutti", create, devices=["cpu"])
    atexit.register(_native.close_backends)
