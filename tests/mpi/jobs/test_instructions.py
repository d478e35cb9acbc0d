"""The paths of a small collective and of a poll, as callgrind sees them."""

import re

import pytest

# With GCC 12 it is 478 on Open MPI and 476 on MPICH.
MOST_INSTRUCTIONS = 480


def instructions_in(dump):
    return int(re.search(r"^summary: (\d+)", dump.read_text(), re.MULTILINE)[1])


@pytest.fixture
def callgrind(tmp_path):
    """Writes call.N after the Nth call of `counted`."""
    words = ["valgrind", "--tool=callgrind", "--trace-children=yes", f"--callgrind-out-file={tmp_path}/call"]
    return [*words, "--toggle-collect=counted", "--dump-after=counted", "--compress-strings=no"]


def test_an_allreduce_of_8_bytes_stays_short(launcher, callgrind, tmp_path):
    # A GPU's driver would send the call the general way.
    settings = {"summary": "on", "simd": "baseline", "gpu": "off"}
    groups = [launcher.ranks(1, "counted_sum", under=under, **settings) for under in (callgrind, ())]
    assert launcher.finish(launcher.start(*groups)).paths() == {("allreduce", "flag"): 160}
    # From the second lap of the slots on, each has had a reader.
    count = min(instructions_in(tmp_path / f"call.{number}") for number in range(41, 81))
    print(f"{count} instructions")
    assert 50 < count <= MOST_INSTRUCTIONS


def test_a_poll_of_the_mpis_requests_takes_a_few_instructions_more(launcher, callgrind, tmp_path):
    launcher.finish(launcher.start(["-n", 1, *callgrind, launcher.programs / "counted_poll"]))
    bare = instructions_in(tmp_path / "call.2")
    launcher.finish(launcher.start(launcher.ranks(1, "counted_poll", under=callgrind, gpu="off")))
    assert 0 < instructions_in(tmp_path / "call.2") - bare <= 16
