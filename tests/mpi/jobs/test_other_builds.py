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


def test_a_query_that_does_not_know_a_kind_of_gpu_is_not_fatal(launcher):
    if launcher.programs.name not in ("openmpi", "openmpi5"):
        pytest.skip("the host has a query for Level Zero")
    libraries = [launcher.library, launcher.programs / "old_gpu_query.so"]
    result = launcher.finish(launcher.start(launcher.ranks(2, "sum", libraries=libraries, gpu="off")))
    assert sorted(result.lines()) == ["on the host: 0"] * 2 + ["unknown kind"] * 2
    assert result.messages() == []


def test_sums_of_8_byte_fortran_integers_are_right(launcher, ranks):
    if launcher.programs.name not in ("openmpi", "openmpi5"):
        pytest.skip("the mock knows only Open MPI's datatypes")
    result = launcher.finish(launcher.start(ranks(2, "fortran_types", "integer8", summary="on")))
    assert result.lines() == ["8 bytes: 1fffffffe"] * 2
    assert result.calls(on_host=False) == {"allreduce": 8}


def test_logicals_have_the_mpis_value_for_true(launcher):
    result = launcher.run(2, "fortran_types", summary="on")
    assert result.lines() == ["4 bytes: fffffffe"] * 2
    assert result.calls(on_host=False) == {"allreduce": 8}
