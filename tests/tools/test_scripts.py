"""The scripts behind `make demo`, `make test`, `make lint` and `make figures`. The package manager is a mock."""

import shutil
import sys
from pathlib import Path

import pytest
from harness import SOURCE, output, run, served, write_script


def install(*groups):
    path = Path("mock").absolute()
    path.mkdir(exist_ok=True)
    for tool in ("bash", "env", "true"):
        (path / tool).symlink_to(shutil.which(tool))
    return run(SOURCE / "scripts/install-packages", *groups, env={"PATH": path})


def mock_debian(missing):
    write_script("mock/dpkg-query", f'[ "$3" != "{missing}" ] && echo "install ok installed"')
    write_script("mock/apt-get", 'echo "$*"')
    write_script("mock/sudo", 'exec "$@"')


def test_an_include_against_the_layers_is_found():
    shutil.copytree(SOURCE / "docs", "docs")
    sources = {
        "src/coll/hier/a.hpp": '"coll/shm/b.hpp"',
        "src/coll/shm/b.hpp": '"coll/hier/a.hpp"',
        "src/native/c.hpp": "<mpi.h>",
    }
    for path, header in sources.items():
        Path(path).parent.mkdir(parents=True)
        Path(path).write_text(f"#include {header}\n")
    done = run(sys.executable, SOURCE / "scripts/layers.py")
    assert (done.returncode, [line.split()[0] for line in done.stderr.splitlines()]) == (1, list(sources)[1:])


def test_only_missing_packages_are_installed_after_an_update():
    mock_debian(missing="cmake")
    update, installation = output(install("product", "test")).splitlines()
    assert update.endswith("update")
    assert installation.endswith("install --yes --no-install-recommends cmake")


def test_apt_is_left_alone_when_nothing_is_missing():
    mock_debian(missing="libgtest-dev")
    assert output(install("product")) == ""


def test_other_systems_are_told_the_packages():
    done = install("product")
    assert done.returncode == 0
    assert "libhwy-dev" in done.stderr


def test_example_gives_one_answer_with_and_without_tuttis_algorithms(tutti, build, host):
    example = (build / f"examples/diffusion_{host}", 101, 2)
    alone = tutti("run", "-n", 1, "--set", "allreduce=host", "--set", "allgatherv=host", *example)
    together = tutti("run", "-n", 2, "--set", "summary=on", *example)
    assert output(alone).splitlines()[1] == output(together).splitlines()[1]
    assert {"allreduce", "allgatherv"} <= served(together).keys()


@pytest.mark.parametrize(("answer", "status", "part"), [(42, 0, "0.50x as fast"), (43, 1, "answers differ")])
def test_demo_reports_what_happened(tutti, answer, status, part):
    launcher = write_script(
        "start", f'case "$*" in *--bare*) printf "answer 42\\ntime 1 s";; *) printf "answer {answer}\\ntime 2 s";; esac'
    )
    done = tutti("demo", "--launcher", launcher)
    assert done.returncode == status
    assert part in done.stdout + done.stderr


def test_figures_are_replaced_only_by_a_run_that_succeeds():
    Path("benchmarks").mkdir()
    Path("benchmarks/say.py").write_text("import sys\nprint('| new \\\\1 |')\nsys.exit(int(sys.argv[1]))\n")
    Path("docs").mkdir()
    page = Path("docs/page.md")
    page.write_text(
        "".join(f"<!-- benchmarks/say.py {status} -->\nold\n<!-- end -->\nprose\n" for status in (1, 0, 77))
    )
    done = run(sys.executable, "-B", SOURCE / "benchmarks/figures.py", "--root", ".")
    assert (done.returncode, done.stderr) == (1, "FAILED: benchmarks/say.py 1\n")
    failed, measured, skipped, _ = page.read_text().split("prose\n")
    assert ("old" in failed, "old" in measured, "old" in skipped) == (True, False, True)
    assert "| new \\1 |\n\n`benchmarks/say.py 0`, on " in measured


def test_cmake_names_all_that_is_missing_and_where_to_get_it():
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("CLI11", "fmt")]
    done = run("cmake", "-S", SOURCE, "-B", "out", *hidden, "-DTUTTI_openmpi_MPICC=false", "-DTUTTI_mpich_MPICC=false")
    assert done.stderr.count("CMake Error") == 1
    for part in ("libcli11-dev", "fmt-devel", "mpicc on the PATH", "packaging/environment.yml"):
        assert part in done.stderr
