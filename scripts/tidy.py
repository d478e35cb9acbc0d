"""Runs clang-tidy on every C++ file of a build, in parallel, and once even if it is compiled for several MPIs."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def first_commands(build: Path) -> dict[str, dict[str, str]]:
    """The first compile command of each C++ source, by its path."""
    commands: dict[str, dict[str, str]] = {}
    for command in json.loads((build / "compile_commands.json").read_text()):
        source = Path(command["file"])
        if source.suffix == ".cpp" and not source.is_relative_to(build):
            commands.setdefault(command["file"], command)
    return commands


def is_clean(clang_tidy: str, database: str, source: str) -> bool:
    # The commands are GCC's, and Clang does not know all of its flags.
    lenient = ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-ignored-optimization-argument"]
    command = [clang_tidy, "--quiet", "-p", database, *lenient, source]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clang_tidy", help="the program to run")
    parser.add_argument("build", type=Path, help="the folder of compile_commands.json")
    parser.add_argument("under", type=Path, nargs="*", help="check only these files and folders")
    arguments = parser.parse_args()

    commands = first_commands(arguments.build.resolve())
    roots = [path.resolve() for path in arguments.under]
    sources = [source for source in commands if not roots or any(map(Path(source).is_relative_to, roots))]
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        clean = list(pool.map(lambda source: is_clean(arguments.clang_tidy, database, source), sources))
    print(f"{sum(clean)} of {len(clean)} files are clean")
    return 0 if clean and all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
