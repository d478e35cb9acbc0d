"""`tutti topology`, against figures that are worked out here."""

import itertools
import re
import signal
import subprocess
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree as ET

import pytest
from harness import SOURCE, TIMEOUT, assert_refused, output

SAMPLE = SOURCE / "tests/formats/graph-1.txt"


def figures(done):
    return dict(re.findall(r"^  (\w+(?: \w+)*)  +(.*)$", output(done), re.MULTILINE))


def edges_in(path):
    return [tuple(map(int, line.split(" "))) for line in Path(path).read_text().splitlines()]


def edges_in_dot(path):
    return re.findall(r'"(.*)" -- "(.*)"', Path(path).read_text())


def neighbours_in(edges):
    neighbours = defaultdict(set)
    for one, other in edges:
        neighbours[one].add(other)
        neighbours[other].add(one)
    return neighbours


def mean_path(edges):
    neighbours = neighbours_in(edges)
    total = 0
    for source in neighbours:
        seen = {source}
        for _ in neighbours:
            total += len(neighbours) - len(seen)
            seen = seen.union(*(neighbours[node] for node in seen)) if len(seen) < len(neighbours) else seen
    return total / len(neighbours) / (len(neighbours) - 1)


def design(tutti, nodes, degree, *options):
    return tutti("topology", "design", "--nodes", nodes, "--degree", degree, "--output", "graph.txt", *options)


@pytest.mark.parametrize(
    ("network", "nodes", "links", "diameter", "mean", "width"),
    [
        ("ring:16", 16, 16, 8, 64 / 15, "2 (exact)"),
        ("torus:4x8", 32, 64, 6, 96 / 31, "8 (exact)"),
        ("Torus:16x8x8", 1024, 3072, 16, 8 * 1024 / 1023, "128 (an estimate"),
        ("hypercube:16", 16, 32, 4, 32 / 15, "8 (exact)"),
        ("switch:7", 7, 7, 2, 2, "3 (exact)"),
        ("fattree:4x4", 16, 32, 4, (3 * 2 + 12 * 4) / 15, "8 (exact)"),
        ("fat-tree:8x4x4:2", 128, 256, 6, (7 * 2 + 24 * 4 + 96 * 6) / 127, "32 (an estimate"),
        ("dragonfly:1x2x3", 6, 6, 3, 9 / 5, "2 (exact)"),
        ("dragonfly:2x1x4", 8, 14, 3, (2 + 6 * 3) / 7, "4 (exact)"),
        ("wagner", 8, 12, 2, 11 / 7, "4 (exact)"),
        ("wagner:16", 16, 24, 4, 39 / 15, "4 (exact)"),
        ("bidiakis", 12, 18, 3, 67 / 33, "4 (exact)"),
        ("Chvátal", 12, 24, 2, 18 / 11, "8 (exact)"),
    ],
)
def test_named_networks(tutti, network, nodes, links, diameter, mean, width):
    shown = figures(tutti("topology", "show", network))
    first = {name: float(text.split()[0]) for name, text in shown.items()}
    assert (first["nodes"], first["links"], first["diameter"]) == (nodes, links, diameter)
    assert first["mean path length"] == pytest.approx(mean, abs=1e-4)
    assert shown["bisection width"].startswith(width)


def test_chvatals_graph_has_no_triangle_and_needs_four_colours(tutti):
    output(tutti("topology", "show", "chvatal", "--dot", "graph.dot"))
    neighbours = neighbours_in(edges_in_dot("graph.dot"))
    assert not any(neighbours[one] & neighbours[other] for one in neighbours for other in neighbours[one])
    colourings = [{}]
    for node, others in neighbours.items():
        colourings = [old | {node: new} for old in colourings for new in range(3) if new not in map(old.get, others)]
    assert colourings == []


def test_a_released_edge_list_opens_whole(tutti):
    shown = figures(tutti("topology", "show", SAMPLE, "--dot", "graph.dot"))
    edges = edges_in(SAMPLE)
    assert [tuple(map(int, edge)) for edge in edges_in_dot("graph.dot")] == edges
    assert shown["mean path length"] == f"{mean_path(edges):.4f} (0.96% above the Cerf bound of 1.7333)"
    cuts = (sum((a in half) != (b in half) for a, b in edges) for half in itertools.combinations(range(1, 16), 8))
    assert shown["bisection width"] == f"{min(cuts)} (exact)"


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("\ufeffSource,Target\r\n", "{a},{b}\r\n"),
        ("16 nodes, designed\n\nfrom\tto\t\n", "{a}\t{b}\t\n"),
        ("Links\nnode;node\n;\n", '"{a:02}";"{b:02}"\r'),
        ("# comment\n", " {b}  {a} {{}} # a link\n"),
        ("", "{a} {b}\n{b} {a}\n"),
        ("u v\n", "{c} {d}\n"),
        ("Host A,Host B\n", "Node{a}.lan, node{b}.LAN\n"),
        ("", '"Rack {a}","Rack {b}"\n'),
        ("from;to\n", "Rack A {a};Rack A {b}\n"),
        ("", '"Rack {a}" "Rack {b}"\n'),
        ("", '"{a} {b}"\n'),
        ("", "0,{a} 0,{b}\n"),
        ("16 32\n", "{a} {b}\n"),
        ("%%MatrixMarket matrix\n16 16 32\n", "{c} {d}\n"),
        ("The cables of rack 4\nsrc dst\n", "n{b} n{a}\n"),
    ],
)
def test_edge_lists_read_alike_however_they_were_saved(tutti, head, line):
    edges = edges_in(SAMPLE)
    text = head + "".join(line.format(a=a, b=b, c=a + 1, d=b + 1) for a, b in reversed(edges))
    Path("saved.csv").write_bytes(text.encode())
    output(tutti("topology", "show", "saved.csv", "--dot", "graph.dot"))
    assert [tuple(int(re.sub(r"\D", "", end)) for end in edge) for edge in edges_in_dot("graph.dot")] == edges


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("", "no link"),
        ("from,to\n", "no link"),
        ("about 0,1\n1,2\n0,2\n", "line 1: it has 3 columns"),
        ("a 4 m long\na b\n", "line 1: it has 4 columns"),
        ("0 1\n2 3\n", "no path leads from 0 to 2"),
        ("0 1\n1 3\n", "node 2 has no link"),
        ("0,1\n1,2\n#DIV/0!,1\n2,0\n", "line 3: '#DIV/0!' is a spreadsheet's error"),
        ("0 1\t1.0\n1 2\t1.0\n", "line 1: it has 3 columns"),
        ("0 1 1.0,x\n1 2\n2 0\n", "line 1: it has 4 columns"),
        ('a b "ib"\nb c "ib"\n', "line 1: it has 3 columns"),
        ("a b\nb c\nc d,a\n", "line 3: it has 3 columns"),
        ("3 5\n0 1\n1 2\n", "line 1: it announces 5 links, and 2 follow"),
        ("0 1\n1 1\n", "line 2: it links 1 to itself"),
        ("0 1 5\n1 2 5\n", "line 1: it has 3 columns"),
        ("a b 5\nb c\n", "line 1: it has 3 columns"),
        ("0 l\n1 2\n0 2\n", "line 1: 'l' is a name"),
        ("0 1\n2\n1 2\n", "line 2: it has 1 column"),
        pytest.param("".join(f"{i} {i + 1}\n" for i in range(16384)), "over 16384 nodes", id="long"),
    ],
)
def test_a_broken_edge_list_is_refused(tutti, text, part):
    Path("broken.txt").write_text(text)
    assert_refused(tutti("topology", "show", "broken.txt"), 2, "broken.txt", part)


@pytest.mark.parametrize(
    ("words", "part"),
    [
        ("", "subcommand"),
        ("draw", "no command 'draw'"),
        ("show", "no network"),
        ("show mesh", "no such file or network"),
        ("show ring", "--nodes"),
        ("show /dev/zero", "over 16 MiB"),
        ("show torus:4x0", "no size"),
        ("show torus:4,4", "no size"),
        ("show torus:128x128x2", "at most 16384"),
        ("show ring:99999999999", "too large"),
        ("show hypercube:12", "power of two"),
        ("show fattree:6x4:4", "tapered"),
        ("show dragonfly:4x4", "wrong form"),
        ("show dragonfly:1x4096x2", "over 262144 links"),
        ("show chvatal:32", "12 nodes"),
        ("show wagner:7", "even"),
        ("show wagner --rate 10Mbps", "--rate"),
        ("show wagner --dot a --platform a", "the same file"),
        ("design --nodes 8 --degree 3", "--output"),
        ("design --nodes 7 --degree 3 --output a", "half a link"),
        ("design --nodes 8 --degree 8 --output a", "up to 7"),
        ("design --nodes 8 --degree 1 --output a", "only 2 nodes"),
        ("design --nodes 20000 --degree 4 --output a", "16384"),
        ("design --nodes 16384 --degree 64 --output a", "over 262144 links"),
    ],
)
def test_an_impossible_request_is_refused(tutti, words, part):
    assert_refused(tutti("topology", *words.split()), 2, part)
    assert not Path("a").exists()


def test_a_line_that_could_be_a_link_is_not_dropped_silently(tutti):
    Path("graph.txt").write_text("a b\nc d\nd e\n")
    assert "line 1 counts as a heading" in tutti("topology", "show", "graph.txt").stderr


def test_a_title_that_names_a_node_stays_a_title(tutti):
    Path("graph.txt").write_text("Ring of three, spine\nspine a\na b\nb spine\n")
    done = tutti("topology", "show", "graph.txt")
    assert (figures(done)["links"], "line 1 counts as a heading" in done.stderr) == ("3", True)


def test_a_first_line_that_could_be_the_counts_is_named(tutti):
    Path("graph.txt").write_text("5 4\n1 2\n2 3\n3 4\n3 5\n")
    assert "line 1 counts as a link" in tutti("topology", "show", "graph.txt").stderr


def test_an_export_does_not_replace_its_input(tutti):
    Path("graph.txt").write_text("0 1\n")
    assert_refused(tutti("topology", "show", "graph.txt", "--dot", "./graph.txt"), 2, "replace the input")


def test_names_stay_text_in_exports(tutti):
    Path("graph.txt").write_text("<a>& b\\\nb\\ c\nc <a>&\n")
    output(tutti("topology", "show", "graph.txt", "--dot", "g.dot", "--plot", "g.svg", "--platform", "g.xml"))
    assert edges_in_dot("g.dot")[0] == ("<a>&", "b\\\\")
    assert "<a>&" in [element.text for element in ET.parse("g.svg").iter()]
    assert [host.get("id") for host in ET.parse("g.xml").iter("host")] == ["node-<a>&", "node-b\\", "node-c"]


@pytest.mark.parametrize(
    ("nodes", "degree", "distances"),
    [(2, 1, 1), (9, 2, 20), (10, 3, 15), (10, 9, 9), (16, 3, 33), (32, 3, 91), (32, 4, 73), (36, 5, 75)],
)
def test_the_search_ends_at_the_lower_bound(tutti, nodes, degree, distances):
    assert "meets the Cerf bound" in output(design(tutti, nodes, degree))
    assert mean_path(edges_in("graph.txt")) == pytest.approx(distances / (nodes - 1))


@pytest.mark.parametrize(("nodes", "degree"), [(67, 4), (130, 3), (96, 7)])
def test_a_search_that_runs_out_of_time_gives_a_regular_graph(tutti, nodes, degree):
    shown = figures(design(tutti, nodes, degree, "--seconds", 0.1))
    edges = edges_in("graph.txt")
    assert len(edges) == nodes * degree / 2
    assert {node: len(others) for node, others in neighbours_in(edges).items()} == dict.fromkeys(range(nodes), degree)
    assert shown["mean path length"].startswith(f"{mean_path(edges):.4f}")


def test_the_seed_decides_the_graph(tutti):
    def graph(seed):
        output(design(tutti, 32, 3, "--seed", seed))
        return edges_in("graph.txt")

    assert graph(5) == graph(5) != graph(6)


def test_an_interrupted_search_saves_its_best(tutti):
    words = [tutti.path, "topology", "design", "--nodes=16", "--degree=4", "--seconds=1000", "--output=graph.txt"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as search:
        try:
            assert "searching" in search.stderr.readline()
            search.send_signal(signal.SIGINT)
            assert search.wait(TIMEOUT) == 0
        finally:
            search.kill()
    assert len(edges_in("graph.txt")) == 32
