"""Whole jobs of messages: the examples, and programs in whose way Tutti must not get."""

import pytest


def test_a_message_arrives_although_the_kernel_refuses_late_and_its_sender_is_blocked(launcher):
    result = launcher.run(2, "refused_late", summary="on")
    assert result.lines() == ["0 wrong"] * 2
    assert result.paths()["message", "rendezvous"] == 1
    assert result.paths()["chunk", "cma"] == 0


def test_no_thread_of_tuttis_outlives_finalize(launcher):
    result = launcher.run(2, "threads_left", summary="on")
    assert result.paths()["message", "rendezvous"] == 2
    assert result.lines() == launcher.run(2, "threads_left", p2p="off").lines()


def test_sends_that_are_pending_in_finalize_arrive(launcher):
    result = launcher.run(2, "last_sends", "finalize", summary="on")
    assert result.lines() == ["400 right"]
    assert result.calls(on_host=False)["message"] == 400


def test_a_job_ends_whose_sender_is_killed_in_the_middle_of_a_message(launcher):
    result = launcher.wait(launcher.start(launcher.ranks(2, "last_sends", "kill")))
    assert result.status != 0
    assert "right" not in result.out


def test_the_summary_counts_the_messages_that_go_to_the_mpi(launcher):
    assert launcher.run(2, "threads_left", p2p="off", summary="on").calls(on_host=True) == {"message": 2}


@pytest.mark.parametrize(
    "command", ["stencil 24 9 1.5 0", "stencil 24 9 1.5 1", "stencil 72 5 1.5 2", "adaptive_mesh 16 8 40", "fft 16 3"]
)
def test_an_example_gives_the_result_that_it_gives_without_p2p(launcher, library, command):
    name, *arguments = command.split()
    program = library.parents[1] / "examples" / f"{name}_{launcher.programs.name}"
    if not program.exists():
        pytest.skip("the examples are built for the system's MPIs only")
    plain = launcher.run(2, program, *arguments, alltoall="host", p2p="off")
    served = launcher.run(2, program, *arguments, shared_heap="on", summary="on")
    assert served.lines()[0].startswith("result ")
    assert served.lines()[0] == plain.lines()[0]
    assert served.calls(on_host=False)["alltoall" if name == "fft" else "message"] > 0
    assert served.calls(on_host=True) == {}
