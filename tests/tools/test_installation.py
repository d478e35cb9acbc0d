"""`cmake --install`, and the files with which programs link to Tutti."""

import re
import shutil
from pathlib import Path

import pytest
from harness import SOURCE, Tutti, assert_demo_runs, output, run, served

WITNESS = SOURCE / "tests/tools/witness.cpp"
EXAMPLES = ("barnes_hut", "key_value")


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """An installation that was moved afterwards."""
    folder = tmp_path_factory.mktemp("installed")
    output(run("cmake", "--install", build, "--prefix", folder / "first"))
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def compiler(host):
    return shutil.which(f"mpicxx.{host}") or pytest.skip("there is no compiler wrapper of that name")


def assert_served_without_preloading(program):
    done = run(program, env={"TUTTI_SUMMARY": "on"})
    assert output(done) == "ranks 1\n"
    assert served(done)["allreduce"] == 1


def test_the_demo_runs(prefix):
    assert_demo_runs(Tutti(prefix))


def test_linking_with_pkg_config(prefix, compiler):
    flags = output(run("pkg-config", "--libs", "tutti", env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}))
    output(run(compiler, WITNESS, *flags.split(), "-o", "linked"))
    assert_served_without_preloading("./linked")


def test_linking_with_cmake(prefix, compiler):
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(User CXX)
        find_package(Tutti 0.1 REQUIRED)
        add_executable(linked "{WITNESS}")
        target_link_libraries(linked Tutti::tutti)""")
    output(run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_COMPILER={compiler}"))
    output(run("cmake", "--build", "out"))
    assert_served_without_preloading("out/linked")


def assert_examples_run(prefix, folder):
    def lines(*words):
        return output(Tutti(prefix)("run", "-n", 3, *words)).splitlines()

    results = [lines(f"{folder}/barnes_hut", 500, 2, flattens)[0] for flattens in (0, 1)]
    assert results[0] == results[1]
    assert results[0].startswith("result ")
    assert lines(f"{folder}/key_value") == ["2 clients, 400 right answers, 2 time-outs, 400 keys expired"]


def test_the_examples_build_with_pkg_config(prefix, compiler):
    flags = output(run("pkg-config", "--cflags", "--libs", "tutti", env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}))
    for name in EXAMPLES:
        output(run(compiler, "-std=c++17", prefix / f"share/doc/tutti/examples/{name}.cpp", *flags.split(), "-o", name))
    assert_examples_run(prefix, ".")


def test_the_examples_build_with_cmake(prefix, compiler):
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(User CXX)
        find_package(Tutti 0.1 REQUIRED)
        foreach(name {" ".join(EXAMPLES)})
          add_executable(${{name}} "{prefix}/share/doc/tutti/examples/${{name}}.cpp")
          target_link_libraries(${{name}} Tutti::tutti)
        endforeach()""")
    output(run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_COMPILER={compiler}"))
    output(run("cmake", "--build", "out", "--parallel", 2))
    assert_examples_run(prefix, "out")


def test_the_headers_are_c(prefix, host, compiler):
    Path("both.c").write_text("#include <tutti/regions.h>\n#include <tutti/wait.h>\n")
    output(run(f"mpicc.{host}", "-std=c99", "-Wall", "-Wextra", "-Werror", f"-I{prefix}/include", "-c", "both.c"))


def test_the_manual_page_names_every_command_and_option(prefix, tutti):
    page = (prefix / "share/man/man1/tutti.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  (\w+) ", output(tutti("--help")).split("Subcommands:")[1], re.MULTILINE)
    assert {"run", "exec", "demo"} <= set(commands)
    for command in commands:
        assert f"tutti {command}" in page
        for option in set(re.findall(r"(?<!\w)--[a-z][a-z-]+", output(tutti(command, "--help")))):
            assert option in page
