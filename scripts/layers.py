"""Checks that includes point down the table of layers in docs/architecture.md, and where libraries are used."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The drivers of bench and tune are MPI programs.
HOMES = {
    r"mpi\.h": ("src/mpi/abi/", "tools/bench/", "tools/tune/"),
    r"cuda|nvml": ("src/gpu/cuda/",),
    r"hwloc": ("src/topology/",),
    r"hwy/": ("src/kernels/",),
    r"clang/[A-Z]|llvm/": ("tools/analysis/clang/",),
    r"simgrid/": ("tools/simulator/simgrid.cpp",),
    r"torch/|c10/|ATen/|pybind11/": ("python/",),
    r"CLI/": ("tools/command_line.cpp",),
}


def layer_of(path: str, order: list[str]) -> int:
    """The row of the innermost folder that holds the file, or -1. The tools may use each other."""
    folder = max((folder for folder in order if path.startswith(folder)), key=len, default="")
    return order.index("tools/" if folder.startswith("tools/") else folder) if folder else -1


def faults_in(root: Path) -> Iterator[str]:
    table = (root / "docs/architecture.md").read_text().split("## Layers")[1].split("\n## ")[0]
    order = re.findall(r"^\| `(\S+/)` \|", table, re.MULTILINE)
    for source in sorted(path for top in ("src", "tools", "python") for path in (root / top).rglob("*.[ch]*")):
        if source.suffix not in {".c", ".h", ".cpp", ".hpp", ".cu"}:
            continue
        name = source.relative_to(root).as_posix()
        if layer_of(name, order) < 0:
            yield f"{name} is in no layer of the table"
            continue
        for header in re.findall(r'^\s*#\s*include [<"](.*?)[>"]', source.read_text(), re.MULTILINE):
            is_ours = (root / "src" / header).is_file()
            if ".." in header or (is_ours and layer_of(f"src/{header}", order) < layer_of(name, order)):
                yield f"{name} includes {header}, which is not below it"
            if not is_ours and any(
                re.match(kind, header) and not name.startswith(homes) for kind, homes in HOMES.items()
            ):
                yield f"{name} includes {header}, which belongs elsewhere"


if __name__ == "__main__":
    sys.exit("\n".join(faults_in(Path(sys.argv[1] if sys.argv[1:] else "."))) or None)
