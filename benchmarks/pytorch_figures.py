#!/usr/bin/env python3
"""Times the PyTorch backend beside Gloo. Needs `OPTIMIZE=-O3 scripts/check-pytorch build-pytorch install`."""

import json
import re
import shutil
import tempfile
from pathlib import Path

from harness import ROOT, main, output, ratio, rounded, size_name, table

PYTHON = ROOT / "build-pytorch/environment/bin/python"
EXAMPLES = ROOT / "examples/pytorch"
WITH_HEAP = ("env", "TUTTI_SHARED_HEAP=on")


def job(processes: int, *script: object, layer: tuple[object, ...] = ()) -> str:
    launcher = [PYTHON, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", processes, "--no-python"]
    return output(*launcher, *layer, PYTHON, "-B", *script)


def allreduce() -> None:
    sizes = (8, 1 << 10, 64 << 10, 1 << 20, 25 << 20)

    def measure(*options: str, layer: tuple[object, ...] = ()) -> list[tuple[float, float]]:
        printed = job(2, ROOT / "benchmarks/pytorch_allreduce.py", *options, "--bytes", *sizes, layer=layer)
        return [
            (float(gloo), float(ours)) for gloo, ours in re.findall(r"\d+ +(\S+) +(\S+) +\S+x$", printed, re.MULTILINE)
        ]

    plain = measure()
    rows = [[name, *(rounded(pair[side], "µs") for pair in plain)] for side, name in enumerate(("Gloo", "Tutti"))]
    runs = {
        "Speed-up": plain,
        "With `async_op`": measure("--async-op"),
        "With the shared heap": measure(layer=WITH_HEAP),
    }
    rows += [[name, *(ratio(gloo / ours) for gloo, ours in pairs)] for name, pairs in runs.items()]
    table(["", *map(size_name, sizes)], rows)


def steps() -> None:
    def milliseconds(processes: int, *options: object, layer: tuple[object, ...] = ()) -> list[float]:
        lines = job(processes, EXAMPLES / "train.py", *options, layer=layer).splitlines()
        return [1000 * json.loads(line)["step_seconds"] for line in lines]

    def row(title: str, model: str, batch: int, count: int, layer: tuple[object, ...] = ()) -> list[object]:
        options = ["--model", model, "--steps", count]
        gloo, ours = milliseconds(2, *options, "--batch", batch, "--backends", "gloo", "tutti", layer=layer)
        (alone,) = milliseconds(1, *options, "--batch", 2 * batch, "--threads", 2, layer=layer)
        return [title, batch, rounded(gloo, "ms"), rounded(ours, "ms"), ratio(gloo / ours), rounded(alone, "ms")]

    rows = [
        row("Four linear layers, 2048 wide", "linear", 8, 21),
        row("The same, with the shared heap", "linear", 8, 21, WITH_HEAP),
        row("ResNet-50", "resnet50", 2, 9),
    ]
    table(["Model", "Batch per process", "Gloo", "Tutti", "Speed-up", "One process, two threads"], rows)


def sweep() -> None:
    with tempfile.TemporaryDirectory() as folder:
        output(PYTHON, "-B", EXAMPLES / "sweep.py", "--output", folder)
        shutil.copy(Path(folder, "sweep.svg"), ROOT / "docs/images/pytorch-sweep.svg")
    print("![Samples per second by batch size, for each split into processes and threads](images/pytorch-sweep.svg)")


if __name__ == "__main__":
    main(__doc__, allreduce, steps, sweep)
