"""The Fortran programs check their own results; the summary shows that each call was seen exactly once."""

import pytest

pytestmark = pytest.mark.parametrize("binding", ["mpifh", "mpi", "f08"])

CALLED_ONCE = [
    "barrier",
    "reduce",
    "gather",
    "gatherv",
    "scatter",
    "scatterv",
    "allgather",
    "allgatherv",
    "alltoall",
    "alltoallv",
    "reduce_scatter",
    "reduce_scatter_block",
    "scan",
    "exscan",
]


def expected_calls(binding, mode, ranks):
    calls = dict.fromkeys(CALLED_ONCE, 1)
    calls["alltoallw"] = 2
    calls["allreduce"] = 7 + (mode == "served")
    calls["bcast"] = 4 + (binding == "f08")
    return {collective: count * ranks for collective, count in calls.items()}


def run_fortran(launcher, binding, mode, ranks, **settings):
    if not (launcher.programs / f"fortran_{binding}").exists():
        pytest.skip("the host has no working Fortran compiler for this binding")
    return launcher.run(ranks, f"fortran_{binding}", mode, summary="on", **settings)


def test_every_collective_is_served(launcher, binding):
    result = run_fortran(launcher, binding, "served", 3)
    assert result.calls(on_host=True) == {}
    assert result.calls(on_host=False) == expected_calls(binding, "served", 3)


def test_every_collective_reaches_the_host_intact_when_switched_off(launcher, binding):
    expected = expected_calls(binding, "host", 2)
    result = run_fortran(launcher, binding, "host", 2, **dict.fromkeys(expected, "host"))
    assert result.calls(on_host=False) == {}
    assert result.calls(on_host=True) == expected


def test_messages_and_requests_are_served(launcher, binding):
    paths = run_fortran(launcher, binding, "requests", 2).paths()
    assert paths["message", "rendezvous"] == 2 * 8
    assert paths["iallreduce", "nonblocking"] == paths["ibarrier", "nonblocking"] == 2 * 3
    assert paths["neighbourhood", "messages"] == 2
