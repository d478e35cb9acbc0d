"""`cmake --install`, and the files with which programs link to Tutti."""

import re
import shutil
from pathlib import Path

import pytest
from harness import SOURCE, Tutti, assert_demo_runs, output, run, served

WITNESS = SOURCE / "tests/tools/witness.cpp"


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


def test_the_manual_page_names_every_command_and_option(prefix, tutti):
    page = (prefix / "share/man/man1/tutti.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  (\w+) ", output(tutti("--help")).split("Subcommands:")[1], re.MULTILINE)
    assert {"run", "exec", "demo"} <= set(commands)
    for command in commands:
        assert f"tutti {command}" in page
        for option in set(re.findall(r"(?<!\w)--[a-z][a-z-]+", output(tutti(command, "--help")))):
            assert option in page
