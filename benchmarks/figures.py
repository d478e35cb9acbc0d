#!/usr/bin/env python3
"""Measures the manual's figures again, and writes them into its pages. `make figures` first builds what this needs.

In a page, what stands between `<!-- benchmarks/SCRIPT ARGUMENTS -->` and `<!-- end -->` is that command's output.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from harness import CANNOT_RUN_HERE, ROOT

FIGURE = re.compile(r"^<!-- (benchmarks/[^\n]*) -->\n.*?^<!-- end -->$", re.MULTILINE | re.DOTALL)


def machine() -> str:
    listing = subprocess.run(["lscpu"], env=os.environ | {"LC_ALL": "C"}, capture_output=True, text=True, check=True)
    facts = dict(re.findall(r"^ *(Model name|CPU family|Model): +(.*)", listing.stdout, re.MULTILINE))
    name = re.sub(r"[(](R|TM)[)]| Processor", "", facts.pop("Model name"))
    # A virtual machine's name for it may leave out the generation.
    numbers = ", ".join(f"{key.split()[-1].lower()} {value}" for key, value in facts.items())
    return f"{len(os.sched_getaffinity(0))} cores of {name} ({numbers})"


def enter(page: Path, command: str, printed: str) -> None:
    figure = f"<!-- {command} -->\n{printed.strip()}\n\n`{command}`, on {machine()}.\n<!-- end -->"
    page.write_text(FIGURE.sub(lambda found: figure if found[1] == command else found[0], page.read_text()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", help="only the figures whose command has one of these")
    parser.add_argument("--root", type=Path, default=ROOT, help="the folder that has docs/ and benchmarks/")
    arguments = parser.parse_args()
    figures = [
        (page, command)
        for page in sorted(arguments.root.glob("docs/*.md"))
        for command in FIGURE.findall(page.read_text())
        if any(word in command for word in arguments.words or [""])
    ]
    if not figures:
        parser.error("no figure's command has any of these words")

    failed = []
    for page, command in figures:
        print(f"{command}: ", end="", flush=True)
        start = time.monotonic()
        words = [sys.executable, "-B", *shlex.split(command)]
        done = subprocess.run(words, cwd=arguments.root, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode == 0:
            enter(page, command, done.stdout)
        elif done.returncode != CANNOT_RUN_HERE:
            failed.append(command)
        print(f"{time.monotonic() - start:.0f} s" if done.returncode == 0 else "left as it was", flush=True)
    for command in failed:
        print(f"FAILED: {command}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
