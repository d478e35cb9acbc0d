"""MPIs that were built for GPUs that Tutti cannot see, or with other Fortran options."""

import pytest


@pytest.fixture
def ranks(launcher):
    def make(count, program, build, **settings):
        libraries = [launcher.library, launcher.programs / "other_build.so"]
        return launcher.ranks(count, program, libraries=libraries, under=["env", f"OTHER_BUILD={build}"], **settings)

    return make


@pytest.mark.parametrize(("build", "name"), [("cuda", "CUDA"), ("rocm", "ROCm"), ("level_zero", "Level Zero")])
def test_calls_stay_with_an_mpi_that_takes_gpu_buffers_on_any_rank(launcher, ranks, build, name):
    result = launcher.finish(launcher.start(ranks(1, "sum", "plain", gpu="off"), ranks(2, "sum", build, gpu="off")))
    assert result.lines() == ["on the host: 3"] * 3
    [message] = result.messages()
    assert f"takes {name} buffers" in message
    assert "gpu_aware=off" in message


def test_the_setting_overrules_that(launcher, ranks):
    result = launcher.finish(launcher.start(ranks(2, "sum", "rocm", gpu_aware="off")))
    assert result.lines() == ["on the host: 0"] * 2
    assert result.messages() == []


def test_tutti_stays_out_of_an_open_mpi_with_8_byte_integers(launcher, ranks):
    if not launcher.programs.name.startswith("openmpi"):
        pytest.skip("only Open MPI's Fortran bindings are read by Tutti")
    result = launcher.finish(launcher.start(ranks(2, "sum", "integer8")))
    assert result.lines() == ["on the host: 3"] * 2
    [message] = result.messages()
    assert "Fortran integers" in message


@pytest.mark.parametrize(("build", "flag"), [("plain", 1), ("negative_true", -1)])
def test_logicals_have_the_mpis_value_for_true(launcher, ranks, build, flag):
    result = launcher.finish(launcher.start(ranks(2, "logicals", build, summary="on")))
    assert result.calls(on_host=False)["allreduce"] == 6
    # The standard ABI has no Fortran symbols.
    assert result.lines() == ([] if launcher.programs.name.endswith("_abi") else [f"flag {flag}"] * 2)
