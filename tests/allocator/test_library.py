"""libtutti-heap.so in processes without MPI, and how the command preloads it."""

import re

import pytest
from harness import assert_refused, output, run, variables_in

FAMILY = (
    "aligned_alloc calloc free malloc malloc_usable_size memalign posix_memalign pvalloc realloc reallocarray valloc"
)


@pytest.fixture
def library(tutti):
    return tutti.lib / "libtutti-heap.so"


def heap_bytes(maps):
    ranges = re.findall(r"^(\w+)-(\w+) .*memfd:tutti-heap", maps, re.MULTILINE)
    return sum(int(end, 16) - int(begin, 16) for begin, end in ranges)


def test_it_needs_only_glibc_and_exports_only_the_malloc_family(library):
    needed = re.findall(r"NEEDED\s+(\S+)", output(run("objdump", "--private-headers", library)))
    assert all(re.match(r"(libc|libdl|libpthread)\.so|ld-linux", name) for name in needed), needed
    exports = output(run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library)).split()
    assert sorted(exports) == sorted([*FAMILY.split(), "tutti_shared_heap"])


def test_the_malloc_family_and_fork(tutti, build):
    output(tutti("exec", "--shared-heap", "--set", "heap_size=256M", build / "tests/allocator/malloc_test"))


@pytest.mark.parametrize(
    ("variables", "mebibytes"),
    [
        ({"TUTTI_HEAP_SIZE": "3145728"}, 3),
        ({"TUTTI_HEAP_SIZE": "4096kb"}, 4),
        ({"TUTTI_HEAP_SIZE": "64 MiB", "TUTTI_SHARED_HEAP": "On"}, 64),
        ({"TUTTI_HEAP_SIZE": "1g"}, 1024),
        ({"TUTTI_SHARED_HEAP": "Off"}, 0),
    ],
)
def test_plain_preloading_reads_the_variables(library, variables, mebibytes):
    assert heap_bytes(output(run("cat", "/proc/self/maps", env={"LD_PRELOAD": library} | variables))) == mebibytes << 20


@pytest.mark.parametrize(
    ("limit", "mebibytes"), [("-v 65536", 4), ("-d 65536", 4), ("-f 2048", 2), ("-f 0", 0), ("-n 5", 8)]
)
def test_the_heap_shrinks_to_the_limits(tutti, limit, mebibytes):
    command = [tutti.path, "exec", "--shared-heap", "--set", "heap_size=8M", "cat", "/proc/self/maps"]
    assert heap_bytes(output(run("bash", "-c", f'ulimit {limit}; exec "$@"', "-", *command))) == mebibytes << 20


def test_it_does_not_take_the_place_of_a_closed_stream(tutti):
    script = '"$0" exec --shared-heap sh -c "test ! -e /proc/self/fd/1 && ! echo text" >&-'
    output(run("sh", "-c", script, tutti.path))


def test_a_shell_forks_as_ever(tutti):
    script = 'text=$(seq 20000); (text=other); echo "$text" | tail -n 1'
    assert output(tutti("exec", "--shared-heap", "bash", "-c", script)) == "20000\n"


@pytest.mark.parametrize(("mode", "expected"), [("bistro", "heap=1 heard=1"), ("reloc", "heard=1")])
def test_ucx_hears_of_pages_that_go_back(tutti, build, mode, expected):
    program = build / "tests/allocator/ucx_events"
    if not program.exists():
        pytest.skip("UCX's headers are not installed")
    assert expected in output(tutti("exec", "--shared-heap", program, env={"UCX_MEM_MMAP_HOOK_MODE": mode}))


@pytest.mark.parametrize("words", [["--shared-heap"], ["--set", "shared_heap=on"]])
def test_exec_preloads_it_once_and_keeps_the_users(tutti, library, words):
    done = tutti("exec", *words, tutti.path, "exec", "env", env={"LD_PRELOAD": "libm.so.6"})
    variables = variables_in(output(done))
    assert variables["LD_PRELOAD"] == f"{tutti.lib}/libtutti.so:{library}:libm.so.6"
    assert variables["TUTTI_SHARED_HEAP"] == "on"


def test_it_is_not_loaded_unasked(tutti):
    assert "tutti-heap" not in output(tutti("exec", "cat", "/proc/self/maps"))


def test_a_path_with_a_space_and_a_missing_library(copy_of_tutti):
    tutti = copy_of_tutti("with space")
    assert heap_bytes(output(tutti("exec", "--shared-heap", "cat", "/proc/self/maps"))) > 0
    assert re.search(r"shared heap +yes, up to \d+ MiB", output(tutti("info", "--all")))
    (tutti.lib / "libtutti-heap.so").unlink()
    assert_refused(tutti("exec", "--shared-heap", "true"), 1, "libtutti-heap.so is missing")
    assert_refused(tutti("run", "--shared-heap", "-n", "2", "true"), 1, "libtutti-heap.so is missing")
    assert re.search(r"shared heap +no: .*is missing", output(tutti("info", "--all")))
