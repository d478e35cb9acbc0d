"""`tutti report`, on a stored profile and on changed copies of it."""

import json
import resource
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import pytest
from harness import MPI4PY_SUM, SOURCE, assert_refused, output

SAMPLE = SOURCE / "tests/formats/profile-1.json"
HOSTILE = "</td><script>alert(1)</script><img src=x onerror='alert(\"2\")'> &amp;"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = set()
        self.attributes = set()
        self.texts = {}
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        if data.strip():
            self.texts.setdefault(self.lasttag, []).append(data)


def report(tutti, *profiles):
    names = [f"{number}.json" for number in range(len(profiles))]
    for name, profile in zip(names, profiles, strict=True):
        Path(name).write_text(json.dumps(profile))
    output(tutti("report", *names, "--output", "page.html"))
    return Page("page.html")


@pytest.fixture
def profile():
    return json.loads(SAMPLE.read_text())


def with_one_entry(profile, share=0.4, **fields):
    """Each of the three ranks runs for a second, and none waits."""
    for rank in profile["ranks"]:
        rank.update(run_seconds=1, mpi_seconds=share, waiting_seconds=0, caused_seconds=0)
    fields = {"seconds": 3 * share, "waiting_seconds": 0, "late_ranks": [], "calls": 30} | fields
    return profile | {"crowded": False, "entries": [profile["entries"][0] | fields]}


def test_the_first_format_opens_and_names_the_late_rank(tutti):
    output(tutti("report", SAMPLE, "--output", "page.html"))
    page = Page("page.html")
    assert page.texts["h3"][0].startswith("Rank 2 is late in 71% of its collective calls")
    assert {"MPI_Allreduce", "8-16 B", "flag", "p2p is off"} <= set(page.texts["td"])
    assert {"rank 0", "rank 1", "rank 2"} <= set(page.texts["span"])


@pytest.mark.parametrize(
    ("fields", "headline", "unless"),
    [
        ({"min_bytes": 65536, "algorithm": "staged"}, "Try --shared-heap", {"settings": {"shared_heap": "on"}}),
        ({"reason": "p2p is off", "kind": "message", "function": "MPI_Send"}, "Try --p2p", {"nodes": 3}),
        ({}, "Tune for these calls", {"tuned": True}),
        ({"calls": 10**6}, "Combine small collectives", {"entries": []}),
        ({"algorithm": "host", "reason": "switched off"}, "Collectives went to the MPI: switched off", {"entries": []}),
        ({"waiting_seconds": 1}, "Ranks wait for each other, and no single one is to blame", {"entries": []}),
    ],
)
def test_advice_follows_the_evidence(tutti, profile, fields, headline, unless):
    profile = with_one_entry(profile, **fields)
    assert headline in report(tutti, profile).texts["h3"]
    assert headline not in report(tutti, profile | unless).texts["h3"]


def test_an_advised_command_keeps_the_settings_of_the_run(tutti, profile):
    profile = with_one_entry(profile, min_bytes=65536, algorithm="staged") | {"settings": {"reproducible": "on"}}
    assert any("--shared-heap --set reproducible=on" in text for text in report(tutti, profile).texts["code"])


def test_a_program_that_hardly_communicates_is_told_so(tutti, profile):
    page = report(tutti, with_one_entry(profile, share=0.01, min_bytes=65536, algorithm="staged"))
    assert page.texts["h3"] == ["Communication is not what slows this run"]
    assert "1.01×" in page.texts["b"]


def test_two_profiles_are_compared_call_by_call(tutti, profile):
    before = with_one_entry(json.loads(SAMPLE.read_text()), algorithm="host", reason="switched off")
    after = with_one_entry(profile, share=0.2)
    for rank in after["ranks"]:
        rank["run_seconds"] = 0.8
    page = report(tutti, before, after)
    assert page.texts["h1"] == ["Run B is 1.25× as fast as run A"]
    assert page.texts["td"][:3] == ["−200 ms", "400 ms", "200 ms"]


def test_names_stay_text_and_the_page_loads_nothing(tutti, profile):
    for entry in profile["entries"]:
        entry.update(function=HOSTILE, algorithm="host", reason=HOSTILE)
        entry["site"].update(place=HOSTILE, caller=HOSTILE)
    for rank in profile["ranks"]:
        rank["host"] = HOSTILE
    profile.update(command=[HOSTILE], mpi=HOSTILE, settings={HOSTILE: HOSTILE}, nodes=2)
    page = report(tutti, profile, profile)
    assert not page.tags & {"script", "img", "link", "a", "iframe"}
    assert page.attributes <= {"class", "style", "title", "lang", "charset", "name", "content", "http-equiv"}
    assert HOSTILE in page.texts["td"]


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ('"tutti-profile"', '"tutti-bench"', "no profile of Tutti's"),
        ('"format_version": 1', '"format_version": 2', "newer than this Tutti"),
        ('"format_version": 1,', '"format_version": 1', "not JSON in line 4"),
        ('"calls": 30', '"calls": -30', "entries[0].calls is not a whole number"),
        ('"host":', '"guest":', "ranks[0].host is missing"),
    ],
)
def test_a_broken_profile_is_refused_with_the_cause(tutti, old, new, part):
    Path("p.json").write_text(SAMPLE.read_text().replace(old, new, 1))
    assert_refused(tutti("report", "p.json"), 2, "p.json", part)
    assert not Path("p.html").exists()


def test_the_page_never_replaces_a_profile(tutti):
    Path("p.html").write_text(SAMPLE.read_text())
    assert_refused(tutti("report", "p.html"), 2, "would replace")


def test_a_real_run_is_reported(tutti, witness):
    output(tutti("run", "--profile", "p.json", "-n", 2, witness, "<b>"))
    assert output(tutti("report", "p.json")).strip().endswith("/p.html")
    assert any(text.endswith("'<b>'") for text in Page("p.html").texts["code"])
    assert_refused(tutti("run", "--profile", "absent/p.json", "-n", 2, witness), 1, "cannot write")
    assert_refused(tutti("run", "--profile", "p.html", "-n", 2, witness), 1, "which is no profile")


def test_a_long_file_of_another_kind_is_refused_in_little_memory(tutti):
    Path("p.json").write_text("[" + "{}," * 20_000_000 + "{}]")
    limit = (400 << 20, 400 << 20)
    done = tutti("report", "p.json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit))
    assert_refused(done, 2, "no profile of Tutti's")


def stencil(profile, side, hosts):
    """A square of ranks that are dealt out to the hosts in turn. Rank 5 computes longest."""
    ranks = []
    for rank in range(side * side):
        x, y = rank % side, rank // side
        peers = [
            b * side + a for a, b in ((x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)) if 0 <= a < side and 0 <= b < side
        ]
        sent = [{"rank": peer, "messages": 10, "bytes": 1000} for peer in peers]
        share = 0.2 if rank == 5 else 0.6
        times = {"run_seconds": 1, "mpi_seconds": share, "waiting_seconds": 0, "caused_seconds": 0}
        timeline = {"interval_seconds": 0.25, "mpi_percentages": [int(100 * share)] * 4}
        ranks.append(profile["ranks"][0] | times | timeline | {"host": f"n{rank % hosts}", "sent": sent})
    waits = {"function": "MPI_Waitall", "kind": "completion", "algorithm": "", "seconds": 0.5 * len(ranks)}
    return with_one_entry(profile, **waits) | {"ranks": ranks, "nodes": hosts}


def test_a_placement_keeps_a_stencils_neighbours_together(tutti, profile):
    profile = stencil(profile, 16, 4)
    assert report(tutti, profile).texts["h3"][0] == "Place the ranks so that more traffic stays on the nodes"
    output(tutti("report", "0.json", "--placement", "hosts.txt"))
    hosts = Path("hosts.txt").read_text().split()
    assert Counter(hosts) == Counter(rank["host"] for rank in profile["ranks"])
    cut = sum(hosts[rank] != hosts[flow["rank"]] for rank, each in enumerate(profile["ranks"]) for flow in each["sent"])
    # Four strips would cut 96 edges, and four squares 64.
    assert cut <= 96


def test_no_placement_is_written_for_one_host(tutti):
    assert_refused(tutti("report", SAMPLE, "--output", "p.html", "--placement", "hosts.txt"), 2, "no messages between")
    assert not Path("hosts.txt").exists()


def test_the_extremes_of_a_large_job_stay_visible(tutti, profile):
    page = report(tutti, stencil(profile, 64, 32))
    assert sum(text.startswith("least in MPI: rank 5") for text in page.texts["span"]) == 2
    assert page.texts["b"][-6::2] == ["50%", "80%", "40%"]
    assert Path("page.html").stat().st_size < 1 << 20


def test_advice_is_ordered_by_what_it_may_save(tutti, profile):
    profile = with_one_entry(profile, min_bytes=65536, algorithm="staged") | {"crowded": True}
    for rank in profile["ranks"]:
        rank["cpu_wait_seconds"] = 0.3
    headlines = ["The ranks outnumber the CPUs that they may use", "Try --shared-heap", "Tune for these calls"]
    assert report(tutti, profile).texts["h3"] == headlines


@pytest.mark.parametrize(("size", "headline"), [(8, "Read and write files in larger"), (1 << 20, "The time goes into")])
def test_time_in_files_is_named(tutti, profile, size, headline):
    fields = {"function": "MPI_File_write_all", "kind": "other", "algorithm": "", "min_bytes": size, "max_bytes": size}
    assert report(tutti, with_one_entry(profile, share=0.8, **fields)).texts["h3"][0].startswith(headline)


def test_a_python_program_gets_its_own_lines(tutti):
    Path("job.py").write_text(MPI4PY_SUM)
    output(tutti("run", "--profile", "p.json", "-n", 2, "/usr/bin/python3", "job.py"))
    entries = json.loads(Path("p.json").read_text())["entries"]
    assert [Path(each["site"]["place"]).name for each in entries if each["function"] == "MPI_Allreduce"] == ["job.py:5"]
