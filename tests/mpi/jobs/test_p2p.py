"""Whole jobs under p2p: the examples, and programs in whose way it must not get."""

import pytest


def test_a_message_arrives_although_the_kernel_refuses_late_and_its_sender_is_blocked(launcher):
    result = launcher.run(2, "refused_late", p2p="on", summary="on")
    assert result.lines() == ["0 wrong"] * 2
    assert result.paths()["message", "rendezvous"] == 1
    assert result.paths()["chunk", "cma"] == 0


def test_no_thread_of_tuttis_outlives_finalize(launcher):
    result = launcher.run(2, "threads_left", p2p="on", summary="on")
    assert result.paths()["message", "rendezvous"] == 2
    assert result.lines() == launcher.run(2, "threads_left").lines()


@pytest.mark.parametrize(
    "command", ["stencil 24 9 1.5 0", "stencil 24 9 1.5 1", "stencil 72 5 1.5 2", "adaptive_mesh 16 8 40", "fft 16 3"]
)
def test_an_example_gives_the_result_that_it_gives_without_p2p(launcher, library, command):
    name, *arguments = command.split()
    program = library.parents[1] / "examples" / f"{name}_{launcher.programs.name}"
    if not program.exists():
        pytest.skip("the examples are built for the system's MPIs only")
    plain = launcher.run(2, program, *arguments, alltoall="host")
    served = launcher.run(2, program, *arguments, p2p="on", shared_heap="on", summary="on")
    assert served.lines()[0].startswith("result ")
    assert served.lines()[0] == plain.lines()[0]
    assert served.calls(on_host=False)["alltoall" if name == "fft" else "message"] > 0
    assert served.calls(on_host=True) == {}
