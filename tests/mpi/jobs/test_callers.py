"""Whoever calls, and by whichever name, reaches the same engine."""

from collections import Counter

import pytest


@pytest.mark.parametrize("tool", ["tool.so", "pmpi_tool.so"])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_profiling_tool_sees_every_call_and_tutti_serves_them(launcher, tool, is_first):
    libraries = [launcher.programs / tool, launcher.library][:: 1 if is_first else -1]
    result = launcher.finish(launcher.start(launcher.ranks(2, "one_of_each", libraries=libraries, summary="on")))
    seen = Counter(line.removeprefix("the tool saw MPI_") for line in result.lines())
    assert seen == dict.fromkeys(["Init", "Comm_dup", "Barrier", "Ibarrier", "Allreduce", "Comm_free", "Finalize"], 2)
    assert result.calls(on_host=False).keys() >= {"allreduce", "barrier"}


def test_a_program_may_define_its_own_wait(launcher):
    result = launcher.run(2, "own_wait", summary="on")
    assert result.lines() == ["2", "2"]
    assert result.paths()["iallreduce", "nonblocking"] == 2


def test_functions_that_are_looked_up_in_the_mpis_handle_are_tuttis(launcher):
    result = launcher.run(2, "looked_up", launcher.programs / "module.so", summary="on")
    assert result.lines() == ["42", "42"]
    assert result.calls(on_host=False) == {"barrier": 2, "iallreduce": 2}


def test_a_module_with_serial_stubs_gets_its_own(launcher):
    assert launcher.run(1, "load_module", launcher.programs / "serial_stubs.so").lines() == ["stubs 1 2 3"]


def test_a_request_that_goes_round_tutti_is_not_complete_too_early(launcher):
    result = launcher.run(2, "around_tutti", summary="on")
    assert result.lines() == ["42"] * 6
    assert result.paths()["iallreduce", "nonblocking"] == 6


@pytest.mark.parametrize("p2p", ["off", "on"])
@pytest.mark.parametrize("layer", ["default", "romio"])
def test_collective_io_is_right(launcher, tmp_path, monkeypatch, p2p, layer):
    options = []
    if layer == "romio" and launcher.programs.name.startswith("openmpi"):
        monkeypatch.setenv("OMPI_MCA_io", "^ompio")
        # Open MPI's copy of ROMIO has no nonblocking collectives.
        options = ["independent"]
    result = launcher.run(2, "collective_io", tmp_path / "file", *options, p2p=p2p, summary="on")
    assert result.lines() == ["0 wrong"] * 2
    assert result.paths()["ibarrier", "nonblocking"] >= 6


@pytest.mark.parametrize("on_host", [False, True])
def test_weak_references_find_the_functions_that_the_mpi_has(launcher, on_host):
    settings = {"allreduce": "host", "gatherv": "host", "reduce": "host"} if on_host else {}
    expected = launcher.bare("-n", 2, launcher.programs / "weak_large_count").lines()
    result = launcher.run(2, "weak_large_count", summary="on", **settings)
    assert result.lines() == expected
    assert expected in ([], ["21: 11 0 10"])
    assert result.calls(on_host=on_host) == ({"allreduce": 2, "gatherv": 2, "reduce": 2} if expected else {})
