"""The inputs and outputs of `tutti check`, and a checked run that uses its findings."""

import json
import shutil
from pathlib import Path

import pytest
from harness import assert_refused, output, run

MAIN = """#include <mpi.h>
void finish(int rank);
int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  finish(rank);
  return MPI_Finalize();
}
"""
FINISH = """#include <mpi.h>
void finish(int rank) {
  if (rank == LAST)
    MPI_Barrier(MPI_COMM_WORLD);
}
"""
WARNING = """\
finish.c:4:5: warning: only some ranks may call MPI_Barrier, depending on 'rank == LAST' [collective-order]
finish.c:3:7: note: 'rank == LAST' may differ between ranks
main.c:6:3: note: it comes from MPI_Comm_rank, whose result differs between ranks
"""
BOTH = ("main.c", "finish.c", "--", "-DLAST=1")


@pytest.fixture(autouse=True)
def _sources(_work_in_an_empty_folder):
    Path("main.c").write_text(MAIN)
    Path("finish.c").write_text(FINISH)


def write_database(*names, flags="-DLAST=1"):
    Path("build").mkdir(exist_ok=True)
    folder = str(Path("build").absolute())
    entries = [{"directory": folder, "file": f"../{n}", "command": f"gcc {flags} -o {n}.o -c ../{n}"} for n in names]
    Path("build/compile_commands.json").write_text(json.dumps(entries))


def test_a_call_is_followed_into_another_file(tutti):
    done = tutti("check", *BOTH)
    assert (done.returncode, done.stdout, done.stderr) == (1, WARNING, "")
    assert output(tutti("check", "finish.c", "--", "-DLAST=1")) == ""


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_comment_suppresses_with_any_line_ends(tutti, end):
    source = FINISH.replace("  if", "\n\n  // tutti: ignore\n  if")
    Path("finish.c").write_text(source, newline=end)
    assert output(tutti("check", *BOTH)) == ""


@pytest.mark.parametrize("words", [["build"], ["build/compile_commands.json"], ["-p", "build"]])
def test_a_build_gives_the_files_and_flags(tutti, words):
    write_database("main.c", "finish.c", "solver.f90", flags="-DLAST=1 -fconserve-stack -Wlogical-op -Werror -MD")
    done = tutti("check", *words)
    assert (done.returncode, done.stdout, done.stderr) == (1, WARNING, "")
    assert [path.name for path in Path("build").iterdir()] == ["compile_commands.json"]


@pytest.mark.parametrize(
    "flags", ["-std=c23", "-march=znver4 -mtune=znver4 -flto=8", "-xHost -fp-model precise", "-include common.h"]
)
def test_the_flags_of_other_compilers_do_not_stop_it(tutti, flags):
    write_database("main.c", "finish.c", flags=f"-DLAST=1 {flags}")
    Path("build/common.h").write_text("")
    Path("build/common.h.gch").write_text("GCC's")
    done = tutti("check", "build")
    assert (done.returncode, done.stdout, done.stderr) == (1, WARNING, "")


def test_files_select_from_a_build(tutti):
    write_database("finish.c")
    assert output(tutti("check", "-p", "build", "finish.c")) == ""
    assert_refused(tutti("check", "-p", "build", "main.c"), 2, "no command for", "main.c")


def test_sarif_has_the_collective_and_the_condition(tutti):
    Path("finish.c").rename("a b#.c")
    assert tutti("check", "--sarif", "out.sarif", "main.c", "a b#.c", "--", "-DLAST=1").returncode == 1
    log = json.loads(Path("out.sarif").read_text())
    (result,) = log["runs"][0]["results"]
    assert log["version"] == "2.1.0"
    assert (
        result["ruleId"] == log["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == "collective-order"
    )
    collective, condition = (result[key][0]["physicalLocation"] for key in ("locations", "relatedLocations"))
    assert collective["artifactLocation"]["uri"] == Path("a b#.c").resolve().as_uri()
    assert (collective["region"]["startLine"], condition["region"]["startLine"]) == (4, 3)


def test_source_that_does_not_parse_gives_status_2_and_keeps_the_old_findings(tutti):
    Path("out.sarif").write_text("old")
    done = tutti("check", "--sarif", "out.sarif", "main.c", "finish.c")
    assert (done.returncode, done.stdout, Path("out.sarif").read_text()) == (2, "", "old")
    assert "undeclared identifier 'LAST'" in done.stderr
    assert "tutti: cannot parse 1 of 2 files" in done.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "nothing to check"),
        (["absent.c"], "no file 'absent.c'"),
        (["solver.f90"], "not named like a C or C++ source"),
        (["."], "compile_commands.json"),
        (["broken.json"], "cannot read 'broken.json'"),
        (["--sarif", "main.c", "finish.c"], "would overwrite 'main.c'"),
        (["--sarif", "absent/out.sarif", "main.c"], "cannot write"),
        (["-Iinclude", "main.c"], "no option '-Iinclude'"),
    ],
)
def test_bad_input_is_refused(tutti, words, cause):
    Path("solver.f90").write_text("end\n")
    Path("broken.json").write_text('{"file": 1}')
    assert_refused(tutti("check", *words), 2, cause)
    assert Path("main.c").read_text() == MAIN


def test_without_clang_the_command_says_what_is_missing(copy_of_tutti):
    tutti = copy_of_tutti()
    (tutti.lib / "tutti/check").unlink()
    assert_refused(tutti("check", "main.c"), 2, "Clang")


def test_a_checked_run_names_the_condition(tutti, host):
    output(run(shutil.which(f"mpicc.{host}") or "mpicc", "-g", "-DLAST=1", "main.c", "finish.c", "-o", "app"))
    tutti("check", "--sarif", "out.sarif", *BOTH)
    done = tutti("run", "--check", "--findings", "out.sarif", "-n", 2, "./app")
    assert done.returncode == 3
    assert f"likely cause: 'rank == LAST' may differ between ranks, at {Path('finish.c').resolve()}:3\n" in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        (WARNING, "not JSON"),
        ("{}", "lacks a part"),
        ('{"runs": [{"tool": {"driver": {"name": "other"}}}]}', "another tool"),
    ],
)
def test_unfit_findings_are_refused_before_the_run(tutti, text, cause):
    if text is not None:
        Path("out.sarif").write_text(text)
    assert_refused(tutti("exec", "--check", "--findings", "out.sarif", "true"), 2, cause)


@pytest.mark.parametrize("option", ["--findings=out.sarif", "--set=hang_after=5"])
def test_options_of_a_checked_run_need_check(tutti, option):
    assert_refused(tutti("exec", option, "true"), 2, "add --check")
