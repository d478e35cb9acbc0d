import pytest
import torch
import torch.distributed as dist
from samples import calls
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset

STEPS = 20


def network(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(48, 384), nn.Tanh(), nn.Linear(384, 384), nn.Tanh(), nn.Linear(384, 6))


def batch(rank, step):
    inputs = torch.randn(8, 48, generator=torch.Generator().manual_seed(1000 * rank + step))
    return inputs, inputs[:, :6].sin()


def train(model, ranks):
    """The losses, on the batches of these ranks together."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    losses = []
    for step in range(STEPS):
        inputs, targets = (torch.cat(parts) for parts in zip(*(batch(rank, step) for rank in ranks), strict=True))
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(inputs), targets)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return torch.tensor(losses)


def close(got, wanted):
    torch.testing.assert_close(got, wanted, rtol=1e-5, atol=0)


@pytest.mark.parametrize("options", [{"bucket_cap_mb": 0.05}, {"find_unused_parameters": True}])
def test_data_parallel_losses_match_gloos(rank, options):
    gloo = dist.new_group(backend="gloo")
    before = calls("allreduce")
    losses = train(DistributedDataParallel(network(rank), **options), [rank])
    assert calls("allreduce") >= before + STEPS
    close(losses, train(DistributedDataParallel(network(rank), process_group=gloo, **options), [rank]))
    assert losses[-1] < losses[0] / 2
    dist.destroy_process_group(gloo)


def test_a_hook_whose_callbacks_make_calls_keeps_the_ranks_in_step():
    def trained(bucket_cap_mb):
        torch.manual_seed(0)
        model = DistributedDataParallel(
            nn.Sequential(*(nn.Linear(48, 48) for _ in range(6)), network()), bucket_cap_mb=bucket_cap_mb
        )
        model.register_comm_hook(None, in_two_steps)
        return train(model, [dist.get_rank()])

    def in_two_steps(_, bucket):
        def mean(future):
            dist.all_reduce(future.value()[0], dist.ReduceOp.AVG)
            return future.value()[0].div_(dist.get_world_size())

        return dist.all_reduce(bucket.buffer(), async_op=True).get_future().then(mean)

    close(trained(0.005), trained(100))


def test_fully_sharded_losses_match_one_process(rank, size):
    model = network()
    mesh = init_device_mesh("cpu", (size,))
    for layer in [*model[::2], model]:
        fully_shard(layer, mesh=mesh)
    losses = train(model, [rank])
    dist.all_reduce(losses, dist.ReduceOp.AVG)
    close(losses, train(network(), range(size)))
    assert calls("reduce_scatter_block", group=mesh.get_group()) >= 3 * STEPS


def test_tensor_parallel_losses_match_one_process(size):
    mesh = init_device_mesh("cpu", (size,))
    before = calls("allreduce", group=mesh.get_group())
    model = parallelize_module(network(), mesh, {"0": ColwiseParallel(), "2": RowwiseParallel()})
    close(train(model, [0]), train(network(), [0]))
    assert calls("allreduce", group=mesh.get_group()) >= before + STEPS


class Probes(Dataset):
    """Each item tells whether its worker was refused the group."""

    def __len__(self):
        return 4

    def __getitem__(self, index):
        try:
            dist.barrier()
        except dist.DistBackendError as error:
            return torch.full((5000,), float("forked process" in str(error)))
        return torch.zeros(5000)


def test_workers_load_data_while_collectives_run(size):
    for _ in range(2):
        busy = dist.all_reduce(torch.ones(1 << 20), async_op=True)
        for items in DataLoader(Probes(), batch_size=2, num_workers=2, multiprocessing_context="fork", timeout=40):
            dist.all_reduce(items)
            assert items.unique().tolist() == [size]
        assert busy.get_future().wait()[0].unique().tolist() == [size]
