"""Programs under AddressSanitizer and valgrind."""

import pytest


@pytest.mark.parametrize("settings", [{}, {"shared_heap": "on"}], ids=["plain", "shared_heap"])
def test_a_program_with_address_sanitizer_is_served(launcher, monkeypatch, settings):
    # The MPIs leak.
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    if launcher.programs.name.startswith("mpich5"):
        # Over UCX its own MPI_Init reads past a buffer.
        monkeypatch.setenv("MPIR_CVAR_CH4_NETMOD", "ofi")
    assert launcher.run(2, "sanitized", **settings).lines() == ["on the host: 0"] * 2


def test_memcheck_takes_received_bytes_for_defined(launcher):
    settings = {"gather": "cma", "summary": "on", "simd": "baseline"}
    valgrind = ["valgrind", "--quiet", "--trace-children=yes"]
    # With only one rank under valgrind, Intel MPI's own MPI_Reduce hangs.
    second = valgrind if launcher.programs.name.startswith("intel") else ()
    groups = [launcher.ranks(1, "received_bytes", under=under, **settings) for under in (valgrind, second)]
    result = launcher.finish(launcher.start(*groups))
    assert result.calls(on_host=False) == {"gather": 16}
    assert "look_at_received" not in result.err
