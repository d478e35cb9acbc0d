"""Times all_reduce from Python on Tutti and on Gloo, in turns within one job. Start it with torchrun or mpiexec.

The tensor is rewritten before every call and checked after it. Only the call is timed, on the slowest rank.
"""

import argparse
import statistics
import time

import torch
import torch.distributed as dist
import tutti

ROUNDS = 7


def mean_seconds(group: dist.ProcessGroup, tensor: torch.Tensor, calls: int, is_async: bool) -> float:
    rank, size = dist.get_rank(), dist.get_world_size()
    seconds = 0.0
    for call in range(calls):
        tensor.fill_(rank + call)
        dist.barrier(group)
        start = time.perf_counter()
        if work := dist.all_reduce(tensor, group=group, async_op=is_async):
            work.wait()
        seconds += time.perf_counter() - start
        if {bound.item() for bound in tensor.aminmax()} != {size * call + size * (size - 1) // 2}:
            raise RuntimeError(f"{dist.get_backend(group)} gives a wrong sum of {tensor.nbytes} bytes")
    slowest = torch.tensor(seconds / calls)
    dist.all_reduce(slowest, dist.ReduceOp.MAX)
    return slowest.item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bytes", type=int, nargs="+", default=[8, 1 << 10, 16 << 10, 64 << 10, 1 << 20, 25 << 20])
    parser.add_argument("--async-op", action="store_true", help="start each call with async_op, and wait for it")
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    dist.init_process_group("tutti")
    groups = [dist.new_group(backend=backend) for backend in ("gloo", "tutti")]
    lines = [
        f"Tutti over {tutti.describe().network}",
        f"{'bytes':>10} {'Gloo, us':>10} {'Tutti, us':>10} {'speed-up':>9}",
    ]
    for size in arguments.bytes:
        tensor = torch.empty(max(size // 4, 1))
        calls = max(min(200, (64 << 20) // tensor.nbytes), 4)
        rounds = [[mean_seconds(group, tensor, calls, arguments.async_op) for group in groups] for _ in range(ROUNDS)]
        gloo, ours = (statistics.median(column) for column in zip(*rounds, strict=True))
        lines.append(f"{tensor.nbytes:10} {gloo * 1e6:10.1f} {ours * 1e6:10.1f} {gloo / ours:8.1f}x")
    if dist.get_rank() == 0:
        print("\n".join(lines))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
