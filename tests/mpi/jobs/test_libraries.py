"""Tutti's libraries enter other people's programs, so they bring no dependencies and no names but MPI's and theirs."""

import os
import re
import subprocess

import pytest

GLIBC = re.compile(r"(libc|libm|libdl|libpthread|librt|ld-linux[\w-]*)\.so\.\d+")
OWN_NAME = re.compile(r"(P?MPIX?_|tutti_)\w+|__asan_default_options|__gmon_start__")


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=60).stdout


def exports(path):
    return {line.split()[-1] for line in output_of("nm", "--dynamic", "--defined-only", path).splitlines()}


@pytest.fixture
def libraries(library):
    bindings = sorted((library.parent / "tutti").glob("libtutti-*.so"))
    assert bindings
    return [library, *bindings]


def test_they_need_only_glibc(libraries):
    for path in libraries:
        needed = re.findall(r"NEEDED\s+(\S+)", output_of("objdump", "--private-headers", path))
        assert needed
        assert [name for name in needed if not GLIBC.fullmatch(name)] == [], path


def test_they_export_only_mpis_names_and_their_own(libraries):
    for path in libraries:
        assert sorted(name for name in exports(path) if not OWN_NAME.fullmatch(name)) == [], path


def test_they_destroy_nothing_when_the_program_exits(libraries):
    for path in libraries:
        assert "atexit" not in output_of("nm", "--dynamic", "--undefined-only", path), path


def test_the_preloaded_one_does_not_pass_for_an_mpi(library):
    # mpi4py looks for this name to learn whether an MPI is loaded already.
    assert "MPI_Get_version" not in exports(library)


def test_a_program_without_mpi_runs_undisturbed(library):
    environment = {**os.environ, "LD_PRELOAD": str(library), "LD_BIND_NOW": "1"}
    result = subprocess.run(
        ["cat", "/proc/self/maps"], env=environment, check=True, capture_output=True, text=True, timeout=60
    )
    assert result.stderr == ""
    assert library.name in result.stdout
    assert not re.search(r"libmpi|libstdc\+\+|libtutti-", result.stdout)
