"""Runs clang-tidy on every C++ file of a build, in parallel, and once even if it is compiled for several MPIs."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Other versions warn differently.
CLANG_TIDY = shutil.which("clang-tidy-14") or "clang-tidy"


def sources_in(unit: Path) -> set[Path]:
    """The sources that a unit compiles: itself, or those that CMake has put in its batch."""
    if unit.parent.name != "Unity":
        return {unit}
    return {Path(name) for name in re.findall(r'^#include "(.*)"$', unit.read_text(), re.MULTILINE)}


def commands_for(build: Path, roots: list[Path]) -> dict[str, dict[str, str]]:
    """Compile commands that cover every C++ source under the roots, by the path of their unit."""
    commands: dict[str, dict[str, str]] = {}
    covered: set[Path] = set()
    for command in json.loads((build / "compile_commands.json").read_text()):
        sources = {path for path in sources_in(Path(command["file"])) if path.suffix == ".cpp"}
        wanted = {path for path in sources if not path.is_relative_to(build) and any(map(path.is_relative_to, roots))}
        if wanted - covered:
            # Clang has no way to ignore this flag of GCC's.
            commands[command["file"]] = command | {"command": re.sub(r"-mmemset-strategy=\S+", "", command["command"])}
            covered |= wanted
    return commands


def is_clean(database: str, source: str) -> bool:
    # The commands are GCC's, and Clang does not know all of its flags.
    lenient = ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-ignored-optimization-argument"]
    # Much of the time would go to the bodies of the libraries' templates that nothing uses.
    command = [CLANG_TIDY, "--quiet", "-p", database, *lenient, "--extra-arg=-fdelayed-template-parsing", source]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of compile_commands.json")
    parser.add_argument("under", type=Path, nargs="*", help="check only the units that have these files or folders")
    arguments = parser.parse_args()

    commands = commands_for(arguments.build.resolve(), [path.resolve() for path in arguments.under or [Path("/")]])
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        clean = list(pool.map(lambda source: is_clean(database, source), commands))
    print(f"{sum(clean)} of {len(clean)} units are clean")
    return 0 if clean and all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
