"""`tutti tune`, and what `tutti info` says of one call."""

import os
import re
from pathlib import Path

import pytest
from harness import SOURCE, assert_refused, output

QUICK = ("tune", "-n", 2, "--seconds", 3)
SAMPLES = SOURCE / "tests/formats"


def rules_in(path):
    return [
        line.split("#")[0].split()
        for line in Path(path).read_text().splitlines()
        if re.match(r"[a-z_]+ +\d+\w* +\w+ ", line)
    ]


def test_a_tune_saves_a_file_that_runs_find_and_later_tunes_add_to(tutti, host, witness):
    env = {"XDG_CONFIG_HOME": Path("config").absolute()}
    done = tutti(*QUICK, "--mpi", host, "--ops", "allreduce,gatherv", env=env)
    assert "which every run finds by itself" in output(done)
    assert "measuring allreduce" in done.stderr
    path = Path("config/tutti/tuning.txt")
    assert os.listdir(path.parent) == [path.name]
    rules = rules_in(path)
    sums = [rule for rule in rules if rule[0] == "allreduce"]
    assert [rule[1] for rule in sums] == ["0", *(rule[2] for rule in sums[:-1])]
    assert rules[len(sums)][:3] == ["gatherv", "0", "max"]
    assert f"mpi={host}-" in path.read_text()

    assert re.search(r"LogGP, \w+ +L \d.*per KiB", output(tutti("info", "--all", env=env)))
    assert "The model expects" in output(tutti("info", "alltoall", "64K", "-n", 2, env=env))
    done = tutti("run", "-n", 2, witness, env=env)
    assert (output(done), done.stderr) == ("ranks 2\n", "")

    output(tutti(*QUICK, "--mpi", host, "--ops", "barrier", env=env))
    assert rules_in(path)[1:] == rules


def test_a_profile_limits_a_tune_to_its_calls(tutti):
    done = tutti("tune", "--profile", SAMPLES / "profile-1.json", "-n", 2, "--seconds", 3, "--output", "t.txt")
    assert "pass it to --tuning" in output(done)
    assert [rule[:3] for rule in rules_in("t.txt")] == [["bcast", "16K", "32K"], ["allreduce", "8", "16"]]


def test_settings_that_fix_a_choice_do_not_decide_the_trials(tutti):
    done = tutti(*QUICK, "--ops", "barrier", "--set", "summary=on", "--output", "t.txt", env={"TUTTI_BCAST": "host"})
    assert set(re.findall(r"tutti: bcast +(\w+)", done.stderr)) >= {"flag", "staged"}


@pytest.mark.parametrize(
    ("text", "part"), [("my notes\n", "must come first"), ("tutti-tuning 1\nmachine abacus\n", "another machine")]
)
def test_a_tune_replaces_no_file_that_it_cannot_add_to(tutti, text, part):
    Path("t.txt").write_text(text)
    assert_refused(tutti(*QUICK, "--output", "t.txt"), 2, "t.txt", part)
    assert Path("t.txt").read_text() == text


@pytest.mark.parametrize(
    ("words", "status", "part"),
    [
        (("tune", "-n", 1), 2, "-n cannot be 1"),
        (("tune", "--ops", "bcast", "--set", "bcast=tree"), 2, "no collective is left"),
        (("tune", "--profile", "absent.json"), 2, "absent.json"),
        (("tune", "--output", "absent/t.txt"), 1, "cannot write"),
        (("run", "--tuning", "absent.txt", "-n", 2, "true"), 2, "absent.txt: it cannot be read"),
        (("info", "bcast"), 2, "missing"),
        (("info", "bcast", "huge"), 2, "'huge'"),
        (("info", "-n", 4), 2, "describe a call"),
        (("info", "bcast", 8, "-n", 2, "--nodes", 3), 2, "more nodes than ranks"),
    ],
)
def test_bad_usage(tutti, words, status, part):
    assert_refused(tutti(*words), status, part)


@pytest.mark.parametrize(
    ("words", "method", "reason"),
    [
        (("allreduce", 8, "-n", 2), "flag", "default in a"),
        (("allreduce", "1M", "-n", 2, "--set", "allreduce=tree"), "tree", "allreduce=tree is set"),
        (("MPI_Bcast", "1M", "--set", "collectives=off"), "host", "switch it off"),
        (("bcast", "4M", "-n", 8, "--nodes", 8), "chain", "assumed without a tuning"),
        (
            ("allreduce", "1M", "-n", 8, "--nodes", 4, "--tuning", SAMPLES / "tuning-1.txt"),
            "ring segment=32K leaders=2",
            "line 13 of",
        ),
        (("alltoall", 8, "-n", 8, "--nodes", 4, "--tuning", SAMPLES / "tuning-1.txt"), "host", "line 14 of"),
        (
            ("bcast", "4M", "-n", 6, "--nodes", 6, "--tuning", SAMPLES / "tuning-1.txt"),
            "chain",
            "the tuning file's model",
        ),
    ],
)
def test_info_says_which_algorithm_a_call_gets_and_why(tutti, words, method, reason):
    assert re.search(rf"\n\n  {method} .*\n +because .*{reason}", output(tutti("info", *words)))
