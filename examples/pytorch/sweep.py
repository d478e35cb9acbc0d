"""Finds the best split of this node into processes and threads, by running train.py with each and with each batch size.

It writes sweep.csv, a row at a time, and sweep.svg.
"""

import argparse
import csv
import itertools
import json
import os
import subprocess
import sys
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from matplotlib.figure import Figure
from train import MODELS, positive

TRAIN = Path(__file__).with_name("train.py")


@dataclass(frozen=True)
class Result:
    model: str
    processes: int
    threads: int
    batch: int
    backend: str
    step_seconds: float
    samples_per_second: float
    loss: float

    @property
    def split(self) -> str:
        return f"{self.processes} x {self.threads}" + (f", {self.backend}" if self.processes > 1 else "")


def measure(model: str, processes: int, threads: int, batch: int, arguments: argparse.Namespace) -> list[Result]:
    """Nothing if the run fails, as when it is out of memory."""
    launcher = [sys.executable, "-m", "torch.distributed.run", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    options = [
        f"--model={model}",
        f"--threads={threads}",
        f"--batch={batch // processes}",
        f"--steps={arguments.steps}",
    ]
    backends = arguments.backends if processes > 1 else arguments.backends[:1]
    done = subprocess.run(
        [*launcher, f"--nproc-per-node={processes}", str(TRAIN), *options, "--backends", *backends],
        env=os.environ | {"OMP_NUM_THREADS": str(threads)},
        stdout=subprocess.PIPE,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        print(f"{model} with {processes} x {threads} at batch {batch} has failed; see above", file=sys.stderr)
        return []
    lines = [line for line in done.stdout.splitlines() if line.startswith("{")]
    return [Result(model, processes, threads, batch, **json.loads(line)) for line in lines]


def plot(results: list[Result], path: Path) -> None:
    models = list(dict.fromkeys(result.model for result in results))
    splits = list(dict.fromkeys(result.split for result in results))
    figure = Figure(figsize=(2 + 3 * len(models), 3.2), layout="constrained")
    legend = {}
    for axes, model in zip(figure.subplots(1, len(models), squeeze=False)[0], models, strict=True):
        own = [result for result in results if result.model == model]
        batches = sorted({result.batch for result in own})
        for index, split in enumerate(splits):
            line = sorted((batches.index(each.batch), each.samples_per_second) for each in own if each.split == split)
            if line:
                (legend[split],) = axes.plot(*zip(*line, strict=True), f"C{index % 10}{'os^v'[index % 4]}-")
        axes.set_xticks(range(len(batches)), map(str, batches))
        axes.set(title=model, xlabel="Batch of the node", ylabel="Samples per second")
        axes.set_ylim(0, 1.1 * max(result.samples_per_second for result in own))
    figure.legend(legend.values(), legend.keys(), title="Processes x threads", loc="outside right upper")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    cpus = len(os.sched_getaffinity(0))
    parser.add_argument(
        "--models", choices=MODELS, nargs="+", default=[name for name in MODELS if name != "linear"], help=" "
    )
    parser.add_argument("--backends", choices=["tutti", "gloo"], nargs="+", default=["tutti"], help=" ")
    parser.add_argument("--cpus", type=positive, default=cpus, help="how many to use")
    parser.add_argument("--processes", type=positive, nargs="+", help="else each number that divides the CPUs")
    parser.add_argument("--threads", type=positive, nargs="+", help="of each process; else its share of the CPUs")
    parser.add_argument("--batches", type=positive, nargs="+", help="of the whole node; else 2, 4 and 8 for each CPU")
    parser.add_argument("--steps", type=positive, default=3, help="timed in each run")
    parser.add_argument("--output", type=Path, default=Path(), help="the folder for the results")
    arguments = parser.parse_args()
    cpus = arguments.cpus
    runs = [
        (model, processes, threads, batch)
        for model, processes, batch in itertools.product(
            arguments.models,
            arguments.processes or [count for count in range(1, cpus + 1) if cpus % count == 0],
            arguments.batches or [2 * cpus, 4 * cpus, 8 * cpus],
        )
        for threads in arguments.threads or [max(cpus // processes, 1)]
        if batch % processes == 0
    ]
    if not runs:
        parser.error("no batch divides among the processes; change --batches or --processes")

    arguments.output.mkdir(parents=True, exist_ok=True)
    results = []
    with (arguments.output / "sweep.csv").open("w", newline="", buffering=1) as file:
        table = csv.writer(file)
        table.writerow(field.name for field in fields(Result))
        for number, run in enumerate(runs, 1):
            for result in measure(*run, arguments):
                results.append(result)
                table.writerow(astuple(result))
                print(
                    f"{number}/{len(runs)} {result.model}, batch {result.batch}, {result.split}: "
                    f"{result.samples_per_second:.1f} samples/s",
                    flush=True,
                )
    if not results:
        return 1
    plot(results, arguments.output / "sweep.svg")
    for model, own in itertools.groupby(results, lambda result: result.model):
        best = max(own, key=lambda result: result.samples_per_second)
        print(f"Best for {model}: {best.split} at batch {best.batch}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
