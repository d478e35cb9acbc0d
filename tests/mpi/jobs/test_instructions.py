"""The paths of a small collective, a small message and a poll, as callgrind sees them."""

import re
from pathlib import Path

import pytest

# With GCC 12 it is 525, of which 29 count down to the next race.
MOST_INSTRUCTIONS = 530


def instructions_in(dump):
    return int(re.search(r"^summary: (\d+)", dump.read_text(), re.MULTILINE)[1])


@pytest.fixture
def callgrind(tmp_path):
    """Writes call.N after the Nth call of `counted`."""
    words = ["valgrind", "--tool=callgrind", "--trace-children=yes", f"--callgrind-out-file={tmp_path}/call"]
    return [*words, "--toggle-collect=counted", "--dump-after=counted", "--compress-strings=no"]


def count_sum(launcher, callgrind, tmp_path, under=(), **settings):
    settings |= {"summary": "on", "simd": "baseline", "race": "on"}
    groups = [launcher.ranks(1, "counted_sum", under=[*under, *tool], **settings) for tool in (callgrind, ())]
    assert launcher.finish(launcher.start(*groups)).paths()["allreduce", "flag"] == 120
    # From the second lap of the slots on, each has had a reader.
    count = min(instructions_in(tmp_path / f"call.{number}") for number in range(41, 61))
    print(f"{count} instructions")
    return count


def test_an_allreduce_of_8_bytes_stays_short(launcher, callgrind, tmp_path):
    assert 50 < count_sum(launcher, callgrind, tmp_path, gpu="off") <= MOST_INSTRUCTIONS


def test_a_gpus_driver_adds_few_to_a_sum_in_host_memory(launcher, callgrind, tmp_path, request):
    double = Path(request.config.getoption("--double"))
    if not (double / "libcuda.so.1").exists():
        pytest.skip("there is no CUDA toolkit")
    under = ["env", f"LD_LIBRARY_PATH={double}"]
    without, loaded = (count_sum(launcher, callgrind, tmp_path, under, gpu=gpu) for gpu in ("off", "on"))
    assert 0 < loaded - without <= 30


def count_messages(launcher, callgrind, tmp_path, ranks, *arguments):
    groups = [
        launcher.ranks(count, "counted_message", *arguments, under=under, simd="baseline", gpu="off")
        for count, under in ((1, callgrind), (ranks - 1, ()))
    ]
    launcher.finish(launcher.start(*groups))
    # The lower quartile, since some calls also poll the MPI.
    count = sorted(instructions_in(tmp_path / f"call.{number}") for number in range(41, 81))[10]
    print(f"{count} instructions")
    return count


@pytest.mark.parametrize(("form", "most"), [("blocking", 590), ("nonblocking", 1200)])
def test_a_message_of_8_bytes_each_way_stays_short(launcher, callgrind, tmp_path, form, most):
    assert 50 < count_messages(launcher, callgrind, tmp_path, 2, form) <= most


def test_a_poll_in_vain_does_not_grow_with_the_node(launcher, callgrind, tmp_path):
    if not launcher.programs.name.startswith("openmpi"):
        pytest.skip("MPICH takes seconds to start so many ranks on few cores")
    narrow, wide = (count_messages(launcher, callgrind, tmp_path, ranks, "poll", 6) for ranks in (8, 40))
    assert 50 < wide <= narrow


def test_a_poll_of_the_mpis_requests_takes_a_few_instructions_more(launcher, callgrind, tmp_path):
    launcher.finish(launcher.start(["-n", 1, *callgrind, launcher.programs / "counted_poll"]))
    bare = instructions_in(tmp_path / "call.2")
    launcher.finish(launcher.start(launcher.ranks(1, "counted_poll", under=callgrind, gpu="off")))
    assert 0 < instructions_in(tmp_path / "call.2") - bare <= 16
