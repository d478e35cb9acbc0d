"""The paths of a small collective and of a poll, as callgrind sees them."""

import re

import pytest

# With GCC 12 it is 478 on Open MPI and 476 on MPICH.
MOST_INSTRUCTIONS = 480


@pytest.fixture
def callgrind(tmp_path):
    """Writes call.N after the Nth call of `counted`."""
    words = ["valgrind", "--tool=callgrind", "--trace-children=yes", f"--callgrind-out-file={tmp_path}/call"]
    return [*words, "--toggle-collect=counted", "--dump-after=counted", "--compress-strings=no"]


def test_an_allreduce_of_8_bytes_stays_short(launcher, callgrind, tmp_path):
    # A GPU's driver would add the filter.
    settings = {"summary": "on", "simd": "baseline", "gpu": "off"}
    groups = [launcher.ranks(1, "counted_sum", under=under, **settings) for under in (callgrind, ())]
    assert launcher.finish(launcher.start(*groups)).paths() == {("allreduce", "flag"): 160}
    # From the second lap of the slots on, each has had a reader.
    dumps = [(tmp_path / f"call.{number}").read_text() for number in range(41, 81)]
    count = min(int(re.search(r"^summary: (\d+)", dump, re.MULTILINE)[1]) for dump in dumps)
    print(f"{count} instructions")
    assert 50 < count <= MOST_INSTRUCTIONS


def test_a_poll_in_vain_takes_its_short_cut(launcher, callgrind, tmp_path):
    groups = [launcher.ranks(1, "counted_poll", under=under, p2p="on", gpu="off") for under in (callgrind, ())]
    launcher.finish(launcher.start(*groups))
    dump = (tmp_path / "call.1").read_text()
    assert "polls_in_vain" in dump
    assert "RequestList::test" not in dump
