"""`tutti simulate`, against times that are worked out here."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree as ET

import pytest
from harness import SOURCE, assert_refused, output

SAMPLES = SOURCE / "tests/formats"
# Links on which a MiB takes a second, and nothing else takes any time to speak of.
SLOW = "--rate 1048576byte --latency 0s --overhead 0s --sizes 1M"
# Links on which only their number counts.
FAR = "--rate 100tbit --latency 1s --overhead 0s --sizes 8"


@pytest.fixture
def simulate(tutti):
    def run(words):
        assert "Simulated" in output(tutti("simulate", *words.split(), "--json", "results.json"))
        return json.loads(Path("results.json").read_text())

    return run


def seconds(results, network=0):
    return [cell["simulated_seconds"] for cell in results["networks"][network]["cells"]]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (f"{SLOW} --networks switch:8 --workloads pingpong", 1),
        (f"{SLOW} --networks switch:8 --workloads allreduce --algorithms ring", 2 * 7 / 8),
        (f"{SLOW} --networks switch:8 --workloads allreduce --algorithms doubling", 3),
        (f"{SLOW} --networks switch:4 --workloads bcast --algorithms knomial", 3),
        (f"{SLOW} --networks switch:8 --workloads allgatherv --ranks-per-node 2", 14),
        (f"{SLOW} --networks switch:8 --workloads gather --ranks-per-node 3", 21),
        (f"{SLOW} --networks switch:8 --workloads scatterv", 7),
        (f"{SLOW} --networks switch:2 --workloads alltoall --ranks-per-node 4", 16),
        (f"{SLOW} --networks switch:3 --workloads bandwidth --ranks-per-node 6", 12),
        (f"{SLOW} --networks switch:27 --workloads halo", 6),
        (f"{SLOW} --networks torus:3x3x3 --workloads halo --ranks-per-node 8", 4),
        (f"{SLOW} --networks switch:16 --workloads fft", 2 * 3 / 4),
        # Sixteen blocks cross the one link between the two switches.
        (f"{SLOW} --networks fattree:4x2:4 --workloads alltoall --algorithms pairwise", 16),
        # All four links of a node work at once.
        (f"{SLOW} --networks torus:4x4 --workloads allreduce --algorithms torus --sizes 4M", 4 * 2 * 15 / 16 / 4),
        (f"{FAR} --networks hypercube:64 --workloads barrier", 6),
        (f"{FAR} --networks fattree:4x4 --workloads allreduce --algorithms doubling", 2 + 2 + 4 + 4),
        (f"{FAR} --networks ring:9 --workloads bcast --algorithms chain", 8),
        (f"{FAR} --networks torus:4x6 --workloads reduce --algorithms torus", 2 + 3),
        (f"{FAR} --networks switch:2 --workloads reduce --ranks-per-node 2", 2),
        (f"{FAR} --networks switch:4 --workloads pingpong --overhead 1s", 4),
        # A long message waits for a round trip.
        (f"{FAR} --networks switch:4 --workloads pingpong --sizes 65K", 6),
    ],
)
def test_times_are_those_of_the_links(simulate, words, expected):
    given = dict(zip(words.split()[::2], words.split()[1::2], strict=True))
    results = simulate(" ".join(f"{flag} {value}" for flag, value in given.items()))
    assert seconds(results)[-1] == pytest.approx(expected, rel=0.07)
    assert results["networks"][0]["cells"][-1]["method"] == given.get("--algorithms", "auto")


@pytest.mark.parametrize(
    "words",
    [
        "--networks fattree:8x12 --workloads allreduce --algorithms ring --sizes 64K",
        "--networks fattree:8x8 --workloads alltoall --algorithms pairwise --sizes 1K",
        "--networks fattree:8x8 --workloads alltoall --sizes 64K",
        "--networks torus:8x8 --workloads allgather --algorithms torus --sizes 16K",
        "--networks fattree:4x4 --workloads bcast --algorithms double --sizes 16M",
    ],
)
def test_extrapolation_agrees_with_playing_every_step(simulate, words):
    whole, part = (simulate(f"{words} --messages {most}")["networks"][0]["cells"][-1] for most in (10**6, 3000))
    assert (whole["extrapolated"], part["extrapolated"]) == (False, True)
    assert part["simulated_seconds"] == pytest.approx(whole["simulated_seconds"], rel=0.15)


@pytest.mark.parametrize(("nodes", "ranks", "size"), [(100, 12, 8), (36, 32, 1), (100, 1, 8), (100, 2, 8)])
def test_the_default_for_a_short_alltoall_is_near_the_best(simulate, nodes, ranks, size):
    words = f"--networks switch:{nodes} --ranks-per-node {ranks} --workloads alltoall --sizes {size}"
    times = seconds(simulate(f"{words} --algorithms pairwise,bruck,grouped"))
    assert times[0] <= 1.2 * min(times)


def test_every_workload_ends_by_every_algorithm(simulate, tutti):
    names = re.search(r"use some of (.*)", tutti("simulate", "--workloads", "none").stderr)[1].replace(" ", "")
    words = f"--workloads {names} --algorithms all --sizes 5000 --ranks-per-node 2 --messages 100"
    results = simulate(f"--networks torus:3x2,fattree:3x2 {words}")
    assert len({cell["workload"] for cell in results["networks"][0]["cells"]}) == 22
    assert min(seconds(results) + seconds(results, 1)) > 0
    for network, name in zip(results["networks"], ("torus", "grouped"), strict=True):
        assert all(cell["method"] in {"auto", cell["algorithm"]} for cell in network["cells"])
        assert ("bcast", name) in {(cell["workload"], cell["method"]) for cell in network["cells"]}


def test_networks_are_compared_with_their_mean_path_lengths(simulate):
    networks = f"ring,torus:4x4,{SAMPLES / 'graph-1.txt'}"
    results = simulate(f"{FAR} --nodes 16 --networks {networks} --workloads pingpong --plot plot.svg")
    for network, mean in zip(results["networks"], (64 / 15, 32 / 15, 1.75), strict=True):
        assert network["mean_path_length"] == pytest.approx(mean)
        assert network["speed"] == pytest.approx(64 / 15 / mean, rel=0.05)
    assert results["correlation"] == pytest.approx(-1, abs=0.01)
    assert "Simulated" in "".join(ET.parse("plot.svg").getroot().itertext())


def test_an_exported_platform_simulates_like_its_network(simulate, tutti):
    output(tutti("topology", "show", "ring:11", "--platform", "ring.xml", "--rate", "1gbit", "--latency", "5us"))
    words = "--workloads bandwidth,pingpong --sizes 8,1M"
    expected = seconds(simulate(f"--networks ring:11 --rate 1gbit --latency 5us {words}"))
    assert seconds(simulate(f"--networks ring.xml {words}")) == pytest.approx(expected, rel=0.01)


def test_a_profile_costs_what_its_collectives_do(simulate):
    results = simulate(
        f"--nodes 12 --profile {SAMPLES / 'profile-1.json'} --workloads allreduce,bcast --sizes 12,16389"
    )
    small_sum, _, _, long_bcast, whole = seconds(results)
    assert whole == pytest.approx(10 * small_sum + 3 * long_bcast, rel=0.01)


def test_a_tuning_file_gets_the_winners_and_keeps_what_it_had(simulate, tutti):
    Path("tuning.txt").write_text((SAMPLES / "tuning-1.txt").read_text())
    results = simulate("--networks dragonfly:2x2x4 --workloads alltoall --sizes 8,16K --output tuning.txt")
    text = Path("tuning.txt").read_text()
    assert "ring segment=32K leaders=2" in text
    assert "team ranks=16 nodes=16 network_shape=groups:4x4" in text
    cells = [cell for cell in results["networks"][0]["cells"] if cell["bytes"] > 8]
    winner = min(cells, key=lambda cell: cell["simulated_seconds"])["method"]
    explained = output(tutti("info", "alltoall", "16K", "-n", 16, "--nodes", 16, "--tuning", "tuning.txt"))
    assert re.search(rf"{winner} .*\n.*tuning file says so: simulated", explained)
    assert_refused(tutti("simulate", "--networks", "ring:16", "--output", "tuning.txt"), 2, "is for groups:4x4")

    Path("tuning.txt").write_text(f"{text}team ranks=16 nodes=16 mpi=mpich-4\nalltoall 0 max bruck # measured\n")
    words = ("alltoall", "16K", "-n", 16, "--nodes", 16, "--tuning", "tuning.txt", "--mpi", "mpich")
    assert "says so: measured" in output(tutti("info", *words))


@pytest.mark.parametrize(
    "words",
    [
        "--networks switch:128 --messages 100 --workloads graph --sizes 8",
        "--networks switch:2 --ranks-per-node 2048 --workloads alltoall --sizes 512M",
    ],
)
def test_calls_at_the_limits(simulate, words):
    assert seconds(simulate(words))[0] > 0


@pytest.mark.parametrize(
    ("words", "part"),
    [
        ("", "--nodes"),
        ("--nodes 1", "--nodes"),
        ("--nodes 20 --networks torus:4x4", "16 nodes, not 20"),
        ("--networks ring:4,ring:5", "5 nodes, not 4"),
        ("--nodes 16384 --ranks-per-node 128", "ranks"),
        ("--nodes 4 --workloads gossip", "no workload 'gossip'"),
        ("--nodes 4 --algorithms leaders", "cannot have 'leaders'"),
        ("--nodes 4 --sizes 8,0", "cannot have '0'"),
        ("--nodes 4 --latency 5", "--latency"),
        ("--nodes 4 --rate nangbit", "--rate"),
        ("--nodes 4 --profile absent.json", "absent.json"),
        ("--nodes 4 --networks ring,torus --output t", "one network"),
        ("--nodes 4 --workloads halo --output t", "nothing to tune"),
        ("--nodes 4 --output broken.xml", "mend or remove"),
        ("--networks absent.xml", "absent.xml"),
        ("--networks broken.xml", "broken.xml cannot be simulated"),
    ],
)
def test_a_bad_request_is_refused(tutti, words, part):
    Path("broken.xml").write_text("<platform")
    assert_refused(tutti("simulate", *words.split()), 2, part)


def test_without_simgrid_only_the_simulator_is_missing(copy_of_tutti):
    tutti = copy_of_tutti()
    (tutti.lib / "tutti/simgrid.so").unlink()
    assert_refused(tutti("simulate", "--nodes", 4), 1, "libsimgrid-dev")
    assert re.search(r"tutti simulate +no: ", output(tutti("info", "--all")))
    assert "diameter" in output(tutti("topology", "show", "wagner"))
