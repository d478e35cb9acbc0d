"""Help, and the mistakes that are caught before anything starts."""

import re
from pathlib import Path

import pytest
from harness import assert_refused, output, write_script

STARTERS = [("exec",), ("run", "-n", 2)]
SUBCOMMANDS = ["run", "exec", "info", "bench", "tune", "report", "demo"]


def test_version(tutti):
    assert re.fullmatch(r"tutti \d+\.\d+\.\d+\n", output(tutti("--version")))


@pytest.mark.parametrize("words", [(), ("--help",), ("-h",)])
def test_help_names_the_subcommands(tutti, words):
    assert set(SUBCOMMANDS) <= set(output(tutti(*words)).split())


@pytest.mark.parametrize(
    ("words", "part"),
    [
        (("launch",), "no command 'launch'"),
        (("-n", 2, "true"), "expected a command"),
        (("run", "true"), "number of ranks"),
        (("run", "-n", 2), "no program"),
        (("run", "-n"), "-n"),
        (("run", "-n", 0, "true"), "-n cannot be '0'"),
        (("run", "-n", -1, "true"), "-n cannot be '-1'"),
        (("run", "-n", "two", "true"), "-n cannot be 'two'"),
        (("run", "-n", 10**12, "true"), "-n cannot be"),
        (("run", "--bind-to", "core", "-n", 2, "true"), "--mpi-flags"),
        (("run", "--mpi-flags", "-x 'A", "-n", 2, "true"), "unmatched"),
        (("exec",), "no program"),
        (("exec", "--"), "no program"),
        (("exec", "-n", 2, "true"), "no option '-n'"),
        (("info", "extra"), "extra"),
    ],
)
def test_bad_usage(tutti, words, part):
    assert_refused(tutti(*words), 2, part)


@pytest.mark.parametrize("starter", STARTERS)
@pytest.mark.parametrize(
    ("assignment", "part"),
    [
        ("colour=red", "no setting 'colour'"),
        ("summary=perhaps", "on or off"),
        ("summary=two\nlines", "on or off"),
        ("summary", "NAME=VALUE"),
        ("arena=", "arena"),
        ("allreduce=magic", "magic"),
        ("network_shape=mesh", "torus:8x8x4"),
    ],
)
def test_bad_setting(tutti, starter, assignment, part):
    assert_refused(tutti(*starter, "--set", assignment, "true"), 2, part)


@pytest.mark.parametrize("starter", STARTERS)
@pytest.mark.parametrize(
    ("variable", "value", "part"),
    [("TUTTI_COLOUR", "red", "TUTTI_COLOUR"), ("TUTTI_ARENA", "1", "TUTTI_ARENA"), ("TUTTI_BCAST", "magic", "magic")],
)
def test_bad_inherited_setting(tutti, starter, variable, value, part):
    assert_refused(tutti(*starter, "true", env={variable: value}), 2, part)


@pytest.mark.parametrize("starter", STARTERS)
def test_program_that_cannot_run(tutti, starter):
    Path("data").touch()
    write_script("local", "true")
    assert_refused(tutti(*starter, "./absent"), 127, "./absent")
    assert_refused(tutti(*starter, "absent-from-the-path"), 127, "PATH")
    assert_refused(tutti(*starter, ""), 127)
    assert_refused(tutti(*starter, "local", env={"PATH": "/usr/bin"}), 127, "write ./local")
    assert_refused(tutti(*starter, "./data"), 126, "chmod")
    assert_refused(tutti(*starter, Path.cwd()), 126, "directory")


@pytest.mark.parametrize("starter", STARTERS)
def test_missing_library(copy_of_tutti, starter):
    tutti = copy_of_tutti()
    (tutti.lib / "libtutti.so").unlink()
    assert_refused(tutti(*starter, "true"), 1, "libtutti.so is missing")


@pytest.mark.parametrize("starter", STARTERS)
def test_installation_under_a_colon(copy_of_tutti, starter):
    assert_refused(copy_of_tutti("a:b")(*starter, "true"), 1, "without ':'")
