"""Jobs that outlive a rank, and revoked communicators."""

import pytest

STEPS_ASIDE = ["tutti: the MPI's fault tolerance is on, and Tutti would wait for failed ranks; running without Tutti"]


@pytest.fixture
def tolerant(launcher):
    if launcher.bare("--with-ft", "ulfm", "-n", 1, "true").status != 0:
        pytest.skip("the host is no Open MPI with fault tolerance")
    return launcher


@pytest.mark.parametrize(("case", "error"), [("peer_dies", "PROC_FAILED"), ("peer_revokes", "REVOKED")])
def test_a_wait_ends_when_the_peer_fails(tolerant, case, error):
    result = tolerant.wait(tolerant.start(["--with-ft", "ulfm", *tolerant.ranks(2, "failing_peer", case)]))
    assert f"barrier MPI_ERR_{error}" in result.out
    assert STEPS_ASIDE[0] in result.err


@pytest.mark.parametrize("settings", [{}, {"p2p": "off"}, {"check": "on"}])
def test_calls_on_a_revoked_communicator_fail(tolerant, settings):
    result = tolerant.run(2, "failing_peer", "all_revoke", summary="on", **settings)
    calls = ["barrier", "neighbours", "dup", "send", "recv", "probe"]
    assert sorted(result.lines()) == sorted(f"{call} MPI_ERR_REVOKED" for call in calls * 2)
    assert result.calls(on_host=False)["allreduce"] == 4
    assert "communicator revoked" in result.err


@pytest.mark.parametrize(("value", "on_host", "messages"), [("1", 3, STEPS_ASIDE), ("0", 0, [])])
def test_mpichs_variable_is_honoured(launcher, value, on_host, messages):
    under = ["env", f"MPIR_CVAR_ENABLE_FT={value}"]
    if "Open" in launcher.bare("--version").out:
        pytest.skip("the host is not of the MPICH family")
    if launcher.bare("-n", 2, *under, launcher.programs / "sum").status != 0:
        pytest.skip("the host fails with that value")
    result = launcher.run(2, "sum", under=under)
    assert (result.lines(), result.messages()) == ([f"on the host: {on_host}"] * 2, messages)
