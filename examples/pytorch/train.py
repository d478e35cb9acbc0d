"""Times steps of data-parallel training on synthetic data. Start it with torchrun or mpiexec.

With several backends, their steps take turns in one job. Rank 0 prints a line of JSON for each.
"""

import argparse
import importlib.util
import json
import statistics
import time
from collections.abc import Callable
from datetime import timedelta

import torch
import torch.distributed as dist
import tutti  # noqa: F401
from torch import nn
from torch.nn.parallel import DistributedDataParallel

CLASSES = 1000
WIDTH = 2048


def torchvision_model(name: str, **options: bool) -> nn.Module:
    import torchvision

    model: nn.Module = torchvision.models.get_model(name, **options)
    return model


def timm_model(name: str) -> nn.Module:
    import timm

    model: nn.Module = timm.create_model(name)
    return model


# How to make each, and the shape of one sample.
MODELS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "resnet50": (lambda: torchvision_model("resnet50"), (3, 224, 224)),
    "inception_v3": (lambda: torchvision_model("inception_v3", aux_logits=False, init_weights=False), (3, 299, 299)),
    "linear": (lambda: nn.Sequential(*(nn.Linear(WIDTH, WIDTH) for _ in range(4))), (WIDTH,)),
}
if importlib.util.find_spec("timm"):
    MODELS["inception_v4"] = (lambda: timm_model("inception_v4"), (3, 299, 299))


def positive(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return value


class Trainer:
    def __init__(self, name: str, backend: str, batch: int) -> None:
        make, shape = MODELS[name]
        torch.manual_seed(0)
        self.model = make()
        self.group = dist.new_group(backend=backend)
        if dist.get_world_size() > 1:
            self.model = DistributedDataParallel(self.model, process_group=self.group, gradient_as_bucket_view=True)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.001)
        torch.manual_seed(1 + dist.get_rank())
        self.samples = torch.randn(batch, *shape)
        self.labels = torch.randint(CLASSES, (batch,))
        self.seconds: list[float] = []
        self.loss = 0.0

    def step(self) -> None:
        # Dropout then draws alike for every backend.
        torch.manual_seed(len(self.seconds))
        dist.barrier(self.group)
        start = time.perf_counter()
        self.optimizer.zero_grad()
        loss = nn.functional.cross_entropy(self.model(self.samples), self.labels)
        torch.autograd.backward(loss)
        self.optimizer.step()
        dist.barrier(self.group)
        self.seconds.append(time.perf_counter() - start)
        self.loss = loss.item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=MODELS, default="resnet50", help="linear is four layers, 2048 wide")
    parser.add_argument("--backends", choices=["tutti", "gloo"], nargs="+", default=["tutti"])
    parser.add_argument("--threads", type=positive, default=1, help="of each process")
    parser.add_argument("--batch", type=positive, default=8, help="of each process")
    parser.add_argument("--steps", type=positive, default=5, help="timed, after two that are not")
    arguments = parser.parse_args()

    torch.set_num_threads(arguments.threads)
    dist.init_process_group("tutti", timeout=timedelta(minutes=10))
    trainers = {backend: Trainer(arguments.model, backend, arguments.batch) for backend in arguments.backends}
    for _ in range(2 + arguments.steps):
        for trainer in trainers.values():
            trainer.step()
    for backend, trainer in trainers.items() if dist.get_rank() == 0 else ():
        seconds = statistics.median(trainer.seconds[2:])
        rate = dist.get_world_size() * arguments.batch / seconds
        print(
            json.dumps({"backend": backend, "step_seconds": seconds, "samples_per_second": rate, "loss": trainer.loss})
        )
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
