import json
import os
import pty
import re
import shutil
import statistics
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import assert_refused, output, run, write_script

QUICK = ("bench", "-n", 2, "--seconds", 0.001)
ONE_CELL = (*QUICK, "--ops", "scan", "--sizes", 8)
PATTERNS = {"pingpong", "exchange"}
CALLS = 17 + len(PATTERNS)


def mpi_library(build, host):
    return re.search(r"libmpi\S* => (\S+)", output(run("ldd", build / f"tests/tools/witness_{host}")))[1]


def test_every_collective_and_message_is_measured_on_tuttis_path(tutti, host):
    done = tutti(*QUICK, "--mpi", host, "--sizes", "5000,8", "--json", "out.json", "--plot", "out.svg")
    table = output(done)
    results = json.loads(Path("out.json").read_text())
    cells = results["cells"]
    names = {cell["collective"] for cell in cells}

    assert (results["format"], results["format_version"]) == ("tutti-bench", 1)
    assert (results["mpi"]["family"], results["ranks"]) == (host, 2)
    assert len(names) == CALLS
    assert [cell["bytes"] for cell in cells] == [0, *[8, 5000] * (CALLS - 1)]
    assert {path["collective"] for path in results["paths"]} == names - PATTERNS | {"message"}
    assert all(path["algorithm"] != "host" or "race" in path["reason"] for path in results["paths"])

    speedups = [cell["host_us"] / cell["tutti_us"] for cell in cells]
    assert results["geometric_mean"] == pytest.approx(statistics.geometric_mean(speedups))
    assert results["worst"]["speedup"] == pytest.approx(min(speedups))
    assert f"geometric mean {results['geometric_mean']:.2f}x over {len(cells)} cells; worst" in table
    assert names <= set(table.split())
    assert names <= set(ElementTree.parse("out.svg").getroot().itertext())

    assert done.stderr.count("measuring") == CALLS
    assert "tutti:" not in done.stderr
    assert "\033" not in done.stderr
    assert sorted(os.listdir()) == ["out.json", "out.svg"]


def test_odd_rank_count_with_skew(tutti, first_host):
    ops = "bcast,gatherv,alltoallw,reduce_scatter,exscan,Messages"
    done = tutti("bench", "-n", 3, "--mpi", first_host, "--seconds", 0.001, "--ops", ops, "--sizes", 12, "--skew", 20)
    assert "3 ranks, skew up to 20 us" in output(done)


def test_collective_that_is_switched_off_is_marked(tutti):
    assert "calls of scan to the MPI" in output(tutti(*ONE_CELL, "--set", "scan=host"))


def test_a_host_list_lifts_the_limit_of_this_machines_memory(tutti):
    words = ("bench", "-n", 2000, "--ops", "alltoall", "--sizes", "2M")
    assert_refused(tutti(*words), 2, "this machine's memory")
    assert_refused(tutti(*words, "--mpi-flags", "-hostfile hosts"), 2, "2 GiB or more")


def test_progress_rewrites_one_line_on_a_terminal(tutti):
    screen, terminal = pty.openpty()
    tutti(*ONE_CELL, stderr=terminal, env={"TERM": "xterm"})
    os.close(terminal)
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    assert "1/1 scan 8 B" in shown
    assert shown.endswith("\r\033[K")


def test_wrong_result_fails_and_keeps_the_old_file(tutti, build, host):
    Path("out.json").write_text("earlier")
    env = {"LD_PRELOAD": f"libbroken_scan.so:{mpi_library(build, host)}"}
    env["LD_LIBRARY_PATH"] = f"{build / 'tests/tools'}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    done = tutti(*ONE_CELL, "--mpi", host, "--json", "out.json", "--plot", "out.svg", env=env)
    assert (done.returncode, done.stdout) == (1, "")
    assert "WRONG RESULT" in done.stderr
    assert "scan 8 B" in done.stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"out.json": "earlier"}


def test_job_without_tutti_fails(copy_of_tutti, first_host):
    tutti = copy_of_tutti()
    (tutti.lib / "libtutti.so").write_text("damaged")
    done = tutti(*ONE_CELL, "--mpi", first_host)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Tutti was not active" in done.stderr


def site_mpi(build):
    """MPICH under another name of its library, as Intel MPI and MVAPICH have it."""
    Path("site/lib").mkdir(parents=True)
    shutil.copy(mpi_library(build, "mpich"), "site/lib/libmpi.so.0")
    write_script("site/bin/mpiexec", 'echo "$@" >started; exec mpiexec.mpich "$@"')
    return Path("site").absolute()


@pytest.mark.parametrize(("variable", "folder"), [("PATH", "bin"), ("LD_LIBRARY_PATH", "lib")])
def test_the_loaded_mpi_is_timed(tutti, build, variable, folder):
    site = site_mpi(build)
    done = tutti(*ONE_CELL, env={variable: f"{site / folder}:{os.environ.get(variable, '')}"})
    assert "Tutti against MPICH" in output(done)
    assert str(site / "lib/libmpi.so.0") in Path("started").read_text()


def test_a_wrapper_does_not_get_the_systems_mpi_timed_in_its_place(tutti):
    wrapper = write_script("site/bin/mpiexec", "true")
    assert_refused(tutti(*ONE_CELL, env={"PATH": f"{wrapper.parent}:{os.environ['PATH']}"}), 1, "LD_LIBRARY_PATH")


@pytest.mark.parametrize(("libraries", "binding"), [("hwloc", "core"), ("", "")])
def test_only_a_launcher_with_hwloc_is_told_to_bind(tutti, libraries, binding):
    launcher = write_script(
        "mpiexec.hydra", f'echo "Topology libraries available: {libraries}"; echo "<$HYDRA_BINDING>"'
    )
    assert f"<{binding}>" in tutti("bench", "-n", 1, "--launcher", launcher).stderr


def test_a_launcher_of_an_mpi_chooses_that_mpi(tutti, host):
    output(tutti(*ONE_CELL, "--launcher", f"mpiexec.{host}", "--json", "out.json"))
    assert json.loads(Path("out.json").read_text())["mpi"]["family"] == host
    other = "mpich" if host == "openmpi" else "openmpi"
    assert_refused(tutti(*ONE_CELL, "--launcher", f"mpiexec.{host}", "--mpi", other), 2, "drop one")


@pytest.mark.parametrize("words", [ONE_CELL, ("tune", "-n", 2, "--output", "t.txt"), ("demo",)])
def test_a_launcher_that_starts_separate_jobs_gives_no_figures(tutti, words):
    launcher = write_script("start", 'exec mpiexec.openmpi --allow-run-as-root --oversubscribe "$@"')
    done = tutti(*words, "--mpi", "mpich", "--launcher", launcher)
    assert done.returncode == 1
    assert "the launcher does not fit" in done.stderr.splitlines()[-1]
    assert os.listdir() == ["start"]


def test_failed_launch_is_reported(tutti):
    done = tutti(*ONE_CELL, "--mpi-flags", "--no-such-flag")
    assert (done.returncode, done.stdout) == (1, "")
    assert "no-such-flag" in done.stderr
    assert "before finishing scan 8 B" in done.stderr


@pytest.mark.parametrize(
    ("words", "status", "part"),
    [
        (("-n", 0), 2, "-n cannot be"),
        (("-n", 100000), 2, "-n 4096 or less"),
        (("--mpi", "lam"), 2, "openmpi or mpich"),
        (("--ops", "allreduce,sort"), 2, "no collective 'sort'"),
        (("--ops", ",", "--sizes", 8), 2, "no collective ''"),
        (("--sizes", "big"), 2, "'big'"),
        (("--sizes", "0"), 2, "'0'"),
        (("--sizes", "6"), 2, "multiples of 4"),
        (("--sizes", "8,1T"), 2, "use sizes up to"),
        (("--seconds", "nan"), 2, "--seconds"),
        (("--seconds", 0), 2, "--seconds"),
        (("--skew", -1), 2, "--skew"),
        (("--json", "absent/out.json"), 1, "cannot write"),
        (("--json", "."), 1, "cannot write"),
        (("--json", ""), 2, "empty"),
        (("--plot", "out.png"), 2, ".svg"),
        (("--json", "out.svg", "--plot", "./out.svg"), 2, "same file"),
        (("--set", "colour=red"), 2, "no setting"),
    ],
)
def test_refused_before_measuring(tutti, words, status, part):
    assert_refused(tutti("bench", *words), status, part)
    assert os.listdir() == []


def test_buffers_on_a_gpu_are_checked_on_both_sides(tutti, first_host, with_gpu):
    done = tutti(*QUICK, "--mpi", first_host, "--gpu", "--sizes", "8,64K", "--json", "out.json", env=with_gpu)
    assert "buffers on GPUs" in output(done)
    results = json.loads(Path("out.json").read_text())
    assert results["gpu"]
    assert len({path["collective"] for path in results["paths"] if path["algorithm"] == "ipc"}) == 6


def test_without_the_plug_in_a_gpu_is_refused_with_the_cause(copy_of_tutti, first_host):
    tutti = copy_of_tutti()
    (tutti.lib / "tutti/cuda.so").unlink(missing_ok=True)
    done = tutti(*ONE_CELL, "--mpi", first_host, "--gpu")
    assert done.returncode == 1
    assert "there is no GPU to use" in done.stderr
