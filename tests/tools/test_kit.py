"""What is brought to a machine with a GPU."""

import re
from pathlib import Path

import pytest
from harness import SOURCE, output, run, write_script


@pytest.mark.usefixtures("with_gpu")
def test_the_kernels_are_built_for_the_gpus_that_the_toolkit_knows(build):
    command = output(run("ninja", "-C", build, "-t", "commands", "src/gpu/cuda/kernels.fatbin")).splitlines()[-1]
    release = re.search(r"release (\d+)\.(\d+)", output(run(re.search(r"\S*nvcc", command)[0], "--version")))
    version = int(release[1]), int(release[2])
    expected = [70] * (version < (13, 0)) + [75, 80, 90] + [100, 120] * (version >= (12, 8))
    assert list(map(int, re.findall(r"code=sm_(\d+)", command))) == expected


@pytest.mark.usefixtures("with_gpu")
def test_the_kit_times_its_own_mpi_and_has_no_library_of_glibcs(build):
    output(run(SOURCE / "scripts/gpu-kit", build, "kit.tar.gz"))
    output(run("tar", "-xf", "kit.tar.gz"))
    names = {path.name.split(".so")[0] for path in Path("system").iterdir()}
    assert "libmpich" in names
    assert not names & {"libc", "libm", "libdl", "libpthread", "librt", "libresolv", "ld-linux-x86-64"}
    env = {"PATH": f"{Path('bin').absolute()}:/usr/bin", "LD_LIBRARY_PATH": Path("system").absolute()}
    assert "Tutti against MPICH" in output(run("bin/tutti", "bench", "--mpi", "mpich", "--ops", "barrier", env=env))


def test_a_check_keeps_what_a_late_step_has_printed_and_skips_a_sanitizer_that_refuses():
    for program in ("bin/python3", "programs/gpu_test", "programs/gpu_pack"):
        write_script(f"kit/{program}", "true")
    write_script("kit/bin/tutti", 'echo "timed $8"; [ "$8" != bcast ] || exec sleep 60')
    write_script("kit/bin/compute-sanitizer", "echo Error: Device not supported; exit 1")
    # The limits of the steps, cut short.
    write_script("kit/bin/timeout", 'case $1 in --kill*) shift;; esac; shift; exec /usr/bin/timeout 2 "$@"')
    output(run("tar", "-czf", "kit.tar.gz", "-C", "kit", "."))
    done = run(SOURCE / "scripts/gpu-check", Path("kit.tar.gz").absolute())
    assert "timed bcast\n" in done.stdout
    assert "timed alltoall\n" in done.stdout
    assert "compute-sanitizer is skipped: Error: Device not supported" in done.stdout
    assert (done.returncode, re.findall("FAILED: (.*)", done.stdout)) == (1, ["speed of bcast"])
