"""Tutti beside another tool on the profiling interface, and in programs that probe for functions."""

from collections import Counter

import pytest

PASSED_ON = ["Init", "Comm_dup", "Ibarrier", "Comm_free", "Finalize"]


def run_with(launcher, libraries, **settings):
    ranks = launcher.ranks(2, "one_of_each", libraries=libraries, summary="on", **settings)
    result = launcher.finish(launcher.start(ranks))
    return result, Counter(line.removeprefix("the tool saw MPI_") for line in result.lines())


def test_a_tool_behind_tutti_sees_all_that_is_passed_on(launcher):
    result, seen = run_with(launcher, [launcher.library, launcher.programs / "tool.so"], barrier="host")
    assert seen == dict.fromkeys([*PASSED_ON, "Barrier"], 2)
    assert result.calls(on_host=False) == {"allreduce": 2}


def test_a_tool_that_takes_init_from_tutti_is_explained(launcher):
    ranks = launcher.ranks(2, "sum", libraries=[launcher.programs / "scarce.so", launcher.library])
    result = launcher.finish(launcher.start(ranks))
    assert result.lines() == ["on the host: 3"] * 2
    [message] = result.messages()
    assert "another library took the call of MPI_Init" in message


@pytest.mark.parametrize("on_host", [False, True])
def test_weak_references_to_large_count_calls_work(launcher, on_host):
    settings = {"allreduce": "host", "gatherv": "host", "reduce": "host"} if on_host else {}
    result = launcher.run(2, "weak_large_count", summary="on", **settings)
    assert result.lines() == ["21: 11 0 10"]
    assert result.calls(on_host=on_host) == {"allreduce": 2, "gatherv": 2, "reduce": 2}
