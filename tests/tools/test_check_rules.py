"""What `tutti check` finds. A line that must get a warning ends in `//! RULE`, and no other line may get one."""

import re
from pathlib import Path

import pytest

PRELUDE = """#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define W MPI_COMM_WORLD
#define SUM(p, c) MPI_Allreduce(MPI_IN_PLACE, p, 1, MPI_INT, MPI_SUM, c)
#define SHARE(p) MPI_Bcast(p, 1, MPI_INT, 0, W)
"""
START = """int main(int argc, char** argv) {
int rank, size, n = 0, x = 0, i;
MPI_Comm sub, other;
MPI_Init(&argc, &argv);
MPI_Comm_rank(W, &rank);
MPI_Comm_size(W, &size);
"""
END = "\nMPI_Finalize();\nreturn 0;\n}\n"


def cases(*topics):
    """Each case starts with `== name`. What stands before a line `--` is outside `main`."""
    text = "".join((Path(__file__).parent / f"check_rules/{topic}.txt").read_text() for topic in topics)
    parts = re.split(r"^== (.*)\n", text, flags=re.MULTILINE)[1:]
    return [pytest.param(body, id=name) for name, body in zip(parts[::2], parts[1::2], strict=True)]


def assert_findings(tutti, case, name, *flags):
    outside, _, inside = case.rpartition("--\n")
    source = PRELUDE + outside + START + inside + END
    Path(name).write_text(source)
    lines = enumerate(source.splitlines(), 1)
    expected = {(str(number), line.split("//! ")[1]) for number, line in lines if "//! " in line}
    done = tutti("check", "--all", name, "--", *flags)
    found = re.findall(r"^\S+?:(\d+):\d+: warning: .* \[(?:collective-)?([\w-]+)\]$", done.stdout, re.MULTILINE)
    assert (sorted(found), done.returncode) == (sorted(expected), int(bool(expected))), done.stdout + done.stderr


@pytest.mark.parametrize("case", cases("branches", "values", "communicators", "arguments", "threads", "suppressions"))
def test_c(tutti, case):
    assert_findings(tutti, case, "case.c")


@pytest.mark.parametrize("case", cases("classes"))
def test_cpp(tutti, case):
    assert_findings(tutti, case, "case.cpp")


def test_the_handles_of_each_mpi_are_told_apart(tutti, host, build):
    commands = (build / "compile_commands.json").read_text()
    command = re.search(rf'"command": ".*witness_{host}\.dir.*', commands)[0]
    flags = [f"-I{folder}" for folder in re.findall(r"(?:-isystem |-I)(\S+)", command)]
    for case in cases("arguments", "communicators"):
        if case.id in ("operator", "datatype", "self", "colour by a branch"):
            assert_findings(tutti, case.values[0], "case.c", *flags)


def test_a_field_that_only_some_ranks_set_gives_a_doubtful_finding(tutti):
    body = "if (rank == 0) flag = 1;\ncopy = rank + 1;\nmaybe();\nsurely();"
    functions = """int flag, copy;
void maybe(void) { if (flag) MPI_Barrier(W); }
void surely(void) { if (copy) MPI_Barrier(W); }
"""
    Path("case.c").write_text(PRELUDE + functions + START + body + END)
    usual, whole = tutti("check", "case.c"), tutti("check", "--all", "case.c")
    assert re.findall(r"warning: (doubtful)?.*depending on '(\w+)'", usual.stdout) == [("", "copy")]
    assert usual.stderr == "tutti: doubtful findings: 1; --all shows them\n"
    assert re.findall(r"warning: (doubtful)?.*depending on '(\w+)'", whole.stdout) == [
        ("", "copy"),
        ("doubtful", "flag"),
    ]


def test_a_sum_of_ten_thousand_terms(tutti):
    assert_findings(tutti, "x = rank" + " + n" * 10_000 + ";\nif (x) MPI_Barrier(W); //! order", "case.c")
