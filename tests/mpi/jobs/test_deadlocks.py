"""Messages, windows and files under `--check`."""

import pytest
from test_check import place, report

# What the report of each deadlock has to say.
DEADLOCKS = {
    "long_sends": ["rank 2: MPI_Send(1048576 x MPI_INT, to rank 0, tag 0)"],
    "no_sender": ["rank 1: MPI_Recv(1 x MPI_INT, from any rank, any tag)", "rank 0: MPI_Finalize"],
    "taken_by_wildcard": ["rank 1: MPI_Probe(from rank 0, tag 0)"],
    "waits": ["rank 0: MPI_Waitall in waits at", "for MPI_Irecv(1 x MPI_INT, from rank 1, tag 0)", "MPI_Waitany"],
    "against_collective": ["ranks 0, 2: MPI_Barrier", "rank 1: MPI_Recv"],
    "against_fence": ["ranks 0, 2: MPI_Win_fence on the window from MPI_Win_allocate", "rank 1: MPI_Recv"],
    "against_file": ["ranks 0, 2: MPI_File_write_all on the file from MPI_File_open", "rank 1: MPI_Recv"],
    # MPICH lets rank 1 end its epoch, and come to MPI_Finalize.
    "epochs": ["rank 0: MPI_Win_wait(needs MPI_Win_complete of rank 1)", "rank 1: MPI_"],
    "locks": ["rank 0: MPI_Recv", "(a shared lock on rank 0)"],
}
RIGHT = ["late_for_wildcard", "late_for_one_of_two", "late_thread", "paused_sender", "odd_but_right"]


def at(mark):
    return place(mark, "programs/deadlocks.c")


def assert_names_deadlock(text, case):
    assert text.startswith("tutti: error: deadlock")
    assert [part for part in DEADLOCKS[case] if part not in text] == [], text


@pytest.mark.parametrize("case", DEADLOCKS)
def test_a_deadlock_stops_the_job(launcher, case):
    assert_names_deadlock(report(launcher, "deadlocks", case), case)


def test_a_report_has_the_cycle_and_the_message_that_nearly_fits(launcher):
    lines = [line for line in report(launcher, "deadlocks", "wrong_tag").splitlines() if " called " not in line]
    receive = f"on MPI_COMM_WORLD, in receive_from at {at('receive')}"
    assert lines == [
        "tutti: error: deadlock: none of these calls can end",
        f"tutti:   rank 0: MPI_Recv(1 x MPI_INT, from rank 1, tag 0) {receive}",
        f"tutti:   rank 1: MPI_Recv(1 x MPI_INT, from rank 0, tag 8) {receive}",
        "tutti:   rank 0 sent tag 7; rank 1 waits for tag 8",
        f"tutti:     MPI_Send(1 x MPI_INT, to rank 1, tag 7) on MPI_COMM_WORLD, in send_to at {at('send')}",
        "tutti:   stuck as well: rank 2",
        "tutti: stopping the job",
    ]


@pytest.mark.parametrize("case", RIGHT)
def test_a_long_wait_that_can_end_is_no_deadlock(launcher, case):
    result = launcher.run(3, "deadlocks", case, check="on")
    assert (result.lines(), result.messages()) == (["finished"] * 3, [])


def warnings_of(result):
    """The lines that each warning names, by its cause."""
    assert result.lines().count("finished") == 3
    warnings = [part.splitlines() for part in "\n".join(result.messages()).split("tutti: warning: ")[1:]]
    return {cause: [call.split(" at ")[-1] for call in calls] for cause, *calls in warnings}


LEFTOVERS = {
    "a send and its receive differ in type": [at("send"), at("as float")],
    "a message was never received": [at("unreceived")],
    "a request was neither completed nor freed": [at("left")],
}


def test_what_is_left_at_the_end_gets_a_warning(launcher):
    warnings = warnings_of(launcher.run(3, "deadlocks", "leftovers", check="on"))
    assert {cause: warnings.get(cause) for cause in LEFTOVERS} == LEFTOVERS


def test_sends_that_end_only_by_buffering_get_a_warning(launcher):
    ((cause, lines),) = warnings_of(launcher.run(3, "deadlocks", "buffered", check="on")).items()
    assert "if the MPI buffered no message" in cause
    assert lines == [at("send")] * 2
