"""Calls that differ between ranks, without --check."""

import pytest

NAMES = {
    "collective": ("Allreduce (MPI_SUM)", "Bcast (root 0)", "MPI_Allreduce failed"),
    "operator": ("Allreduce (MPI_MAX)", "Allreduce (MPI_SUM)", "MPI_Allreduce failed"),
    "root": ("Bcast (root 1)", "Bcast (root 0)", "MPI_Bcast failed"),
    "nonblocking": ("nonblocking", "Allreduce (MPI_SUM)", "Bcast (root 0)", "MPI_Wait failed"),
}


def fail(launcher, ranks, *arguments):
    result = launcher.wait(launcher.start(launcher.ranks(ranks, "mismatched", *arguments)))
    assert result.status != 0
    assert "got data" not in result.out
    assert "call_errhandler" not in result.err
    return "\n".join(result.messages())


@pytest.mark.parametrize("kind", NAMES)
def test_both_calls_are_named_and_the_job_ends(launcher, kind):
    said = fail(launcher, 3, kind, 1)
    assert [part for part in (*NAMES[kind], "--check") if part not in said] == []


@pytest.mark.parametrize("kind", ["collective", "operator", "nonblocking"])
def test_a_handler_may_return_and_the_communicator_stays_usable(launcher, kind):
    assert launcher.run(2, "mismatched", kind, 500_000, "returns").lines() == ["MPI_ERR_OTHER"]


def test_a_fatal_error_names_the_programs_call(launcher):
    assert "MPI_Bcast failed on rank" in fail(launcher, 2, "invalid", 1)
