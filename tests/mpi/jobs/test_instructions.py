"""The length of the path of a small collective, counted by callgrind."""

import re

# With GCC 12 it is 469 on Open MPI and 467 on MPICH.
MOST_INSTRUCTIONS = 480


def test_an_allreduce_of_8_bytes_stays_short(launcher, tmp_path):
    callgrind = ["valgrind", "--tool=callgrind", "--trace-children=yes", f"--callgrind-out-file={tmp_path}/call"]
    callgrind += ["--toggle-collect=counted", "--dump-after=counted"]
    # A GPU's driver would add the filter.
    settings = {"summary": "on", "simd": "baseline", "gpu": "off"}
    groups = [launcher.ranks(1, "counted_sum", under=under, **settings) for under in (callgrind, ())]
    assert launcher.finish(launcher.start(*groups)).paths() == {("allreduce", "flag"): 160}
    # From the second lap of the slots on, each has had a reader.
    dumps = [(tmp_path / f"call.{number}").read_text() for number in range(41, 81)]
    count = min(int(re.search(r"^summary: (\d+)", dump, re.MULTILINE)[1]) for dump in dumps)
    print(f"{count} instructions")
    assert 50 < count <= MOST_INSTRUCTIONS
