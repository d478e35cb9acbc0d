#!/usr/bin/env python3
"""Fails if the latest run of ctest has skipped a test for a reason that tests/expected_skips.txt does not list.

usage: check_skips.py BUILD_DIRECTORY...
"""

import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

# As pytest, the MPI tests and GoogleTest print them. The last gives a test's name in place of a reason.
SKIP = re.compile(r"SKIPPED \[\d+] \S+ (.*)|skipped \w+\.\w+: (.*)|\[  SKIPPED ] (\S+\.\S+) \(")


def unexpected_skips(build: Path, expected: list[list[str]]) -> Iterator[str]:
    test = ""
    for line in (build / "Testing/Temporary/LastTest.log").read_text(errors="replace").splitlines():
        if start := re.fullmatch(r"\d+/\d+ Test: (\S+)", line):
            test = start[1]
        elif skip := SKIP.match(line):
            reason = "".join(skip.groups(""))
            if not any(fnmatchcase(test, tests) and reason == allowed for tests, allowed in expected):
                yield f"{test} has skipped a test: {reason or line}"


def main(builds: list[str]) -> str | None:
    lines = (Path(__file__).parents[1] / "tests/expected_skips.txt").read_text().splitlines()
    expected = [line.split(maxsplit=1) for line in lines if line and not line.startswith("#")]
    return "\n".join(sorted({skip for build in builds for skip in unexpected_skips(Path(build), expected)})) or None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
