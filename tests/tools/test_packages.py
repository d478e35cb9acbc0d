"""The ways in which Tutti reaches a machine: as a Debian package, a clone, a tarball, and through pip."""

import os
import re
import sys
from pathlib import Path

import pytest
from harness import MPI4PY_SUM, SOURCE, TITLES, Tutti, assert_demo_runs, output, run, served, write_script

BUILD_SECONDS = 600


def test_the_package_runs_the_demo(build):
    output(run("cpack", "--config", build / "CPackConfig.cmake", "-B", Path.cwd()))
    [package] = Path().glob("tutti_*.deb")
    assert output(run("dpkg-deb", "--field", package, "Package")) == "tutti\n"
    output(run("dpkg-deb", "--extract", package, "root"))
    assert_demo_runs(Tutti(Path("root/usr").absolute()))


def test_an_installed_clone_runs_the_demo():
    output(run("git", "clone", SOURCE.as_uri(), "clone"))
    output(run("make", "-C", "clone", timeout=BUILD_SECONDS))
    output(run("cmake", "--install", "clone/build", "--prefix", "installed"))
    Path("clone").rename("gone")
    assert_demo_runs(Tutti(Path("installed").absolute()))


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    tarball = output(run(SOURCE / "scripts/dist", SOURCE / "build-dist", timeout=BUILD_SECONDS)).splitlines()[-1]
    folder = tmp_path_factory.mktemp("with a space")
    output(run("tar", "-xf", tarball, "-C", folder))
    [root] = folder.iterdir()
    return root


@pytest.mark.parametrize(("name", "title"), [("openmpi", "Open MPI 4"), ("mpich", "MPICH 4"), *TITLES.items()])
def test_the_tarball_runs_the_demo_on_every_mpi(unpacked, pytestconfig, name, title):
    path = f"{pytestconfig.getoption('more_hosts') / name}/bin:{os.environ['PATH']}"
    printed = output(Tutti(unpacked)("demo", *([] if name in TITLES else ["--mpi", name]), env={"PATH": path}))
    assert printed.startswith(title)
    assert "The same binary gave the same answer" in printed


def test_the_tarball_serves_the_standard_abi(unpacked, build):
    done = Tutti(unpacked)("run", "--set", "summary=on", "-n", 2, build / "tests/mpi/mpich5_abi/sum")
    assert served(done)["allreduce"] >= 2


def test_a_job_of_two_abis_runs_without_tutti(unpacked, build):
    programs = build / "tests/mpi"
    done = Tutti(unpacked)("run", "-n", 1, programs / "mpich5/sum", ":", "-n", 2, programs / "mpich5_abi/sum")
    assert output(done) == "on the host: 3\n" * 3
    assert "only some programs of the job use the standard ABI" in done.stderr


@pytest.mark.parametrize(("module", "start"), [("tutti", "tutti run"), ("tutti-preload", "mpiexec.mpich")])
def test_the_tarballs_modules_give_a_served_job(unpacked, build, module, start):
    script = f'. /usr/share/modules/init/bash; module use "$0"; module load {module}; {start} -n 2 "$1"'
    witness = build / "tests/tools/witness_mpich"
    done = run("bash", "-c", script, unpacked / "share/modulefiles", witness, env={"TUTTI_SUMMARY": "on"})
    assert output(done) == "ranks 2\n"
    assert served(done)["allreduce"] == 2


def test_the_preloading_module_runs_a_program_with_its_own_sanitizer_options(unpacked, tmp_path):
    source = tmp_path / "own.c"
    source.write_text('const char* __asan_default_options(void) { return "detect_leaks=0"; }\nint main(void) {}\n')
    output(run("cc", "-fsanitize=address", source, "-o", tmp_path / "own"))
    script = '. /usr/share/modules/init/bash; module use "$0"; module load tutti-preload; "$1" && echo ran'
    assert output(run("bash", "-c", script, unpacked / "share/modulefiles", tmp_path / "own")) == "ran\n"


@pytest.mark.parametrize("name", ["openmpi", "openmpi5"])
def test_the_preloading_module_reaches_open_mpis_ranks_on_other_nodes(build, pytestconfig, name):
    output(run("cmake", "--install", build, "--prefix", "installed"))
    # As ssh does, it drops the variable.
    agent = write_script(
        "agent", 'exec env -u LD_PRELOAD -u OMPI_MCA_orte_fork_agent -u PRTE_MCA_odls_base_exec_agent /run/enter "$@"'
    )
    launcher = (
        pytestconfig.getoption("more_hosts") / "openmpi5/bin/mpiexec" if name == "openmpi5" else "mpiexec.openmpi"
    )
    script = (
        ". /usr/share/modules/init/bash; module use installed/share/modulefiles; module load tutti-preload; "
        'OMPI_MCA_plm_rsh_agent=$0 PRTE_MCA_plm_ssh_agent=$0 "$1" -H node1,node2 -n 2 "$2"'
    )
    done = run(
        SOURCE / "scripts/cluster",
        2,
        "none",
        "bash",
        "-c",
        script,
        agent,
        launcher,
        build / f"tests/mpi/{name}/sum",
        env={"TUTTI_SUMMARY": "on"},
    )
    output(done)
    assert served(done)["allreduce"] >= 2


def test_pip_gives_the_command_without_pytorch():
    output(run(sys.executable, "-m", "venv", "environment"))
    flags = "cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O1"
    output(run("environment/bin/pip", "install", "--config-settings", flags, SOURCE, "mpi4py", timeout=BUILD_SECONDS))
    assert re.findall(r"^(tutti|torch)(\S*)", output(run("environment/bin/pip", "list")), re.MULTILINE) == [
        ("tutti", "-mpi")
    ]
    tutti = Tutti(Path("environment").absolute())
    done = tutti("run", "--set", "summary=on", "-n", 2, "environment/bin/python", "-c", MPI4PY_SUM)
    assert (output(done), served(done)["allreduce"]) == ("ranks 2\n", 2)
    assert "PyTorch was not installed" in run("environment/bin/python", "-c", "import tutti").stderr
