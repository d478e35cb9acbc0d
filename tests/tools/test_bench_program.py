"""`tutti bench -- PROGRAM`."""

import json
import math
import statistics
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import assert_refused, output, write_script

BENCH = ("bench", "-n", 1, "--rounds", 3)
# Student's t for two degrees of freedom.
QUANTILE = 4.303


def test_all_modes_take_turns_and_the_interval_follows_from_the_runs(tutti):
    log = 'echo "$(echo $LD_PRELOAD | grep -o libtutti | wc -l) $1" >> log'
    table = output(tutti(*BENCH, "--json", "out.json", "--plot", "out.svg", "--", write_script("app", log), "<:>"))
    runs = [line.split() for line in Path("log").read_text().splitlines()]
    assert {argument for _, argument in runs} == {"<:>"}
    assert " ".join(mode for mode, _ in runs) == "0 0 1 2 1 2 0 2 0 1"

    results = json.loads(Path("out.json").read_text())
    assert (results["format"], results["format_version"]) == ("tutti-bench-program", 1)
    bare, *modes = results["modes"]
    assert [mode["flags"] for mode in modes] == [[], ["--shared-heap"]]
    for mode in modes:
        logs = [math.log(theirs / ours) for theirs, ours in zip(bare["seconds"], mode["seconds"], strict=True)]
        assert mode["speedup"] == pytest.approx(math.exp(statistics.mean(logs)))
        margin = QUANTILE * statistics.stdev(logs) / math.sqrt(3)
        assert math.log(mode["speedup_high"] / mode["speedup"]) == pytest.approx(margin, rel=0.01)
        assert f"{mode['speedup_low']:.2f} to {mode['speedup_high']:.2f}" in table
    assert "tutti --shared-heap" in set(ElementTree.parse("out.svg").getroot().itertext())


def test_a_mode_that_fails_is_shown_and_never_advised(tutti):
    program = write_script("app", '[ -z "$TUTTI_SHARED_HEAP" ] || { echo broken; exit 5; }')
    done = tutti(*BENCH, "--json", "out.json", program)
    assert "failed with status 5" in output(done)
    assert "broken" in done.stderr
    results = json.loads(Path("out.json").read_text())
    assert ([mode["status"] for mode in results["modes"]], results["flags"]) == ([0, 0, 5], [])


def test_a_program_that_fails_without_tutti_ends_the_benchmark(tutti):
    done = tutti(*BENCH, "--json", "out.json", "--", write_script("app", "echo no input; exit 4"))
    assert done.returncode == 1
    assert "no input" in done.stderr
    assert "status 4 without Tutti" in done.stderr
    assert not Path("out.json").exists()


@pytest.mark.parametrize(
    ("words", "part"),
    [
        (("--", "true"), "number of ranks"),
        (("-n", 2, "--ops", "bcast", "--", "true"), "--ops is for collectives"),
        (("-n", 2, "--rounds", 4), "--rounds is for a program"),
        (("-n", 2, "--rounds", 2, "--", "true"), "3 to 1000"),
    ],
)
def test_bad_usage(tutti, words, part):
    assert_refused(tutti("bench", *words), 2, part)
