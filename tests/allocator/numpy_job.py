"""NumPy arrays in collectives and in forked workers. Rank 0 prints whether they are in the shared heap."""

import multiprocessing
from pathlib import Path

import numpy as np

early = np.ones(1 << 20)


def in_shared_heap(array):
    for line in Path("/proc/self/maps").read_text().splitlines():
        begin, end = (int(address, 16) for address in line.split()[0].split("-"))
        if begin <= array.ctypes.data < end:
            return "memfd:tutti-heap" in line
    return False


def work(value):
    inherited = early.sum()
    early[:] = value
    return inherited, (early + np.zeros(early.size)).sum()


def main():
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        assert pool.map(work, [2, 3, 4], chunksize=1) == [(early.size, value * early.size) for value in (2, 3, 4)]
    late = np.empty_like(early)
    world.Allreduce(early, late)
    assert (late == world.size).all()
    lent = MPI.Alloc_mem(1 << 16)
    if world.rank == 0:
        print(*(in_shared_heap(array) for array in (early, late, np.frombuffer(lent))))
    MPI.Free_mem(lent)


if __name__ == "__main__":
    main()
