import re
from pathlib import Path

from harness import output


def test_mpis_come_with_their_version_and_launcher(tutti, host):
    title = {"openmpi": "Open MPI", "mpich": "MPICH"}[host]
    assert re.search(rf"{title} \d+\.\d+\S* +/.*mpiexec", output(tutti("info")))


def test_it_fits_a_screen_and_shows_what_is_changed(tutti):
    text = output(tutti("info", env={"TUTTI_ARENA": "8m", "TUTTI_RACE": "off"}))
    assert len(text.splitlines()) <= 24
    assert max(map(len, text.splitlines())) <= 80
    assert re.search(r"settings +race=off, arena=8 MiB\n", text)


def test_the_longest_name_of_a_processor_fits_too(tutti, tmp_path):
    name = "Intel(R) Xeon(R) Platinum 8375C CPU @ 2.90GHz".ljust(48, "+")
    sets = 'cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"'
    machine = tmp_path / "machine.xml"
    machine.write_text(
        f"""<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
<object type="Machine" os_index="0" {sets} allowed_cpuset="0x1" allowed_nodeset="0x1">
<object type="NUMANode" os_index="0" {sets}/>
<object type="Package" os_index="0" {sets}>
<info name="CPUModel" value="{name}"/>
<object type="PU" os_index="0" {sets}/>
</object>
</object>
</topology>
"""
    )
    text = output(tutti("info", env={"HWLOC_XMLFILE": str(machine)}))
    assert name in text
    assert max(map(len, text.splitlines())) <= 80


def test_topology(tutti):
    machine = "package:2 [numa] l3:2(size=33554432) core:4 pu:2"
    text = " ".join(output(tutti("info", env={"HWLOC_SYNTHETIC": machine})).split())
    assert "2 sockets, 2 NUMA domains, 16 cores, 32 threads caches 4 L3 of 32 MiB" in text


def test_settings_show_their_value_variable_and_default(tutti):
    assert re.search(
        r"arena +8 MiB \(TUTTI_ARENA; default \d+ GiB", output(tutti("info", "--all", env={"TUTTI_ARENA": "8m"}))
    )


def test_listed_algorithms_can_be_chosen(tutti):
    algorithms = output(tutti("info", "--all")).split("\nAlgorithms")[1]
    name = re.search(r"^  allreduce +(\w+)", algorithms, re.MULTILINE).group(1)
    output(tutti("exec", "--set", f"allreduce={name}", "true"))


def test_bad_variable_does_not_hide_the_list(tutti):
    done = tutti("info", "--all", env={"TUTTI_SUMARY": "on"})
    assert done.returncode == 2
    assert "TUTTI_SUMMARY" in done.stdout
    assert "TUTTI_SUMARY" in done.stderr


def test_kernels_that_do_not_load_are_reported_with_the_drivers_reason(tutti, with_gpu):
    text = output(tutti("info", env=with_gpu | {"DOUBLE_REFUSES": "image"}))
    assert "only contiguous ones: cannot load the kernels: the double refuses" in text


def test_a_gpu_is_found(tutti, with_gpu):
    assert re.search(
        r"GPU buffers \(CUDA\) +yes, the first GPU is at 0000:00", output(tutti("info", "--all", env=with_gpu))
    )


def test_what_is_missing_is_explained(copy_of_tutti):
    tutti = copy_of_tutti()
    for library in list(tutti.lib.rglob("*.so")):
        library.unlink()
    text = output(tutti("info", "--all", env={"PATH": Path.cwd()}))
    assert "Tutti is not built for" in text
    assert re.search(r"GPU buffers \(CUDA\) +no: Tutti was built without", text)
    assert re.search(r"preloading +no: .*libtutti.so is missing", text)


def test_a_long_label_does_not_run_into_its_text(tutti):
    assert f"  barrier, bcast, allreduce\n{'':24}leaders " in tutti("info", "--all").stdout


def test_it_prints_what_a_links_file_gives(tutti):
    Path("links").write_text("from,to,rate\nNode[1,3];*;250 MByte/s;20us\n")
    rows = [line.split() for line in output(tutti("info", "--links", "links")).splitlines()]
    assert rows[1:] == [["1", "counts", "as", "a", "heading"], ["2", "node[1,3]", "*", "2", "20.0", "us"]]
    Path("links").write_text("node1 node2\nnode2 node1 1gbit\n")
    assert "line 1: it has no rate" in tutti("info", "--links", "links").stderr
