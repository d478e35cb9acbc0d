"""Jobs with mistakes, under `--check`."""

from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parents[1]
STOPPED = 3
# So many calls after the start, small ones go without a vote.
LATE = 1000
CAUSES = {
    "collective": "ranks disagree on the collective",
    "root": "ranks disagree on the root",
    "op": "ranks disagree on the operator",
    "type": "ranks disagree on the count or datatype",
    "count": "ranks disagree on the count or datatype",
    "signature": "ranks disagree on the count or datatype",
    "counts": "ranks disagree on the count or datatype",
    "nonblocking": "ranks disagree on the operator",
    "finalize": "a rank has finalized or freed the communicator",
    "freed": "a rank has finalized or freed the communicator",
    "disconnected": "a rank has finalized or freed the communicator",
    "second_idup": "a rank has finalized or freed the communicator",
    "cycle": "deadlock: collectives on different communicators wait for each other",
    "funneled": "the thread level is MPI_THREAD_FUNNELED",
    "serialized": "the thread level is MPI_THREAD_SERIALIZED",
    "multiple": "two threads are in collectives on one communicator",
}


def place(mark, source="programs/mistakes.c"):
    lines = enumerate((TESTS / source).read_text().splitlines(), 1)
    (number,) = (number for number, line in lines if line.endswith((f"// {mark}", f"! {mark}")))
    return f"{TESTS / source}:{number}"


def report_of(result):
    """The one report of a job that has been stopped."""
    assert result.status != 0
    assert "finished" not in result.out
    assert sum("error:" in line for line in result.messages()) == 1, result.err
    return "\n".join(result.messages())


def report(launcher, program, *arguments):
    result = launcher.wait(launcher.start(launcher.ranks(3, program, *arguments, check="on")))
    assert result.status == STOPPED, result.err
    return report_of(result)


@pytest.mark.parametrize("mistake", CAUSES)
def test_a_mistake_stops_the_job_with_one_report(launcher, mistake):
    assert CAUSES[mistake] in report(launcher, "mistakes", mistake).splitlines()[0]


@pytest.mark.parametrize("mistake", ["collective", "root", "op", "type", "count", "finalize"])
def test_a_mistake_is_found_in_a_call_that_has_no_vote(launcher, mistake):
    first_line = report(launcher, "mistakes", mistake, LATE).splitlines()[0]
    assert CAUSES[mistake] in first_line
    assert f"call {LATE + 1 + (mistake == 'collective')} on MPI_COMM_WORLD" in first_line


def test_a_report_says_who_called_what_and_where_and_after_what(launcher):
    background = [
        f"tutti:     called in main at {place('case')}",
        f"tutti:     after MPI_Allreduce(1 x MPI_INT, MPI_SUM) in sum at {place('sum')}",
    ]
    assert report(launcher, "mistakes", "collective").splitlines() == [
        "tutti: error: ranks disagree on the collective in collective call 2 on MPI_COMM_WORLD",
        f"tutti:   ranks 0, 2: MPI_Bcast(2 x MPI_INT, root 0) in collective at {place('bcast')}",
        *background,
        f"tutti:   rank 1: MPI_Barrier in collective at {place('barrier')}",
        *background,
        "tutti: stopping the job",
    ]


def test_a_report_names_the_pair_whose_counts_differ(launcher):
    text = report(launcher, "mistakes", "counts")
    assert "sends 3 x MPI_INT to rank 0" in text
    assert "expects 2 x MPI_INT from rank 1" in text


@pytest.mark.parametrize("binding", ["mpifh", "mpi", "f08"])
@pytest.mark.parametrize("form", ["blocking", "nonblocking"])
def test_a_report_has_the_line_of_a_fortran_call(launcher, binding, form):
    if not (launcher.programs / f"mistake_{binding}").exists():
        pytest.skip("the host has no such binding")
    text = report(launcher, f"mistake_{binding}", *[form] * (form == "nonblocking"))
    assert "(1 x MPI_INTEGER, MPI_MAX)" in text
    assert place(form, "fortran/mistake.F90") in text


def test_a_slow_job_gets_one_warning_and_goes_on(launcher):
    result = launcher.run(3, "mistakes", "slow", check="on", hang_after=1)
    assert result.lines() == ["finished"] * 3
    assert [line for line in result.messages() if not line.startswith("tutti:    ")] == [
        "tutti: warning: collective call 2 on MPI_COMM_WORLD has waited 1 s; the job goes on",
        "tutti: arrived: ranks 0, 2",
        f"tutti:   ranks 0, 2: MPI_Barrier in slow at {place('awaited')}",
        "tutti: not arrived: rank 1",
        f"tutti:   rank 1: outside MPI since MPI_Allreduce in sum at {place('sum')}",
    ]


@pytest.mark.parametrize(
    ("case", "before"),
    [("none", 0), ("none", LATE), ("namesakes", 0), ("freed_under_way", 0), ("empty_sum", LATE)],
)
def test_correct_calls_pass(launcher, case, before):
    result = launcher.run(3, "mistakes", case, before, check="on")
    assert (result.lines(), result.messages()) == (["finished"] * 3, [])


def test_calls_in_a_session_before_init_pass(launcher):
    if launcher.bare("-n", 3, launcher.programs / "mistakes", "session_first").status != 0:
        pytest.skip("the host cannot initialize after a session has begun")
    test_correct_calls_pass(launcher, "session_first", 0)


def test_checked_calls_take_their_usual_paths(launcher):
    plain, checked = (launcher.run(2, "one_of_each", summary="on", check=check) for check in ("off", "on"))
    assert checked.paths() == plain.paths()
    assert checked.calls(on_host=False)
