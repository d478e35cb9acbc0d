"""Compression, multicast and reductions in the network, on hosts that are network namespaces."""

import shlex
import shutil

import pytest
from test_cluster import namespaces, run, start, use_ofi, ways_between_nodes  # noqa: F401

SERVER = "10.77.0.254:7070"
MESSAGES = "Messages.*:Probes.*:Requests.*:MessageThreads.*"


def suite(name, *options):
    return "binding_test", f"--gtest_filter={name}", *options


def script(text):
    """For `before`: runs on the head, where "$@" is the job."""
    return ["bash", "-c", text, "bash"]


@pytest.fixture(autouse=True)
def network(launcher, monkeypatch):
    """Over UCX, MPICH 5.0 never ends a wildcard receive of a message that has already come, also without Tutti."""
    if launcher.programs.name == "mpich5":
        use_ofi(monkeypatch)


@pytest.fixture
def slow(tmp_path):
    """Has Tutti take the unshaped links for slow ones."""
    (tmp_path / "links").write_text("* * 10mbit\n")
    return {"links_file": tmp_path / "links"}


@pytest.fixture
def secret(tmp_path):
    path = tmp_path / "secret"
    path.write_text("known to the server and the job\n")
    path.chmod(0o600)
    return path


@pytest.fixture
def serve(library, secret):
    def command(*options, listen=SERVER, on=""):
        words = [library.parents[1] / "bin/tutti", "aggregate", "--listen", listen, "--secret", secret, *options]
        return f"exec 3< <(exec {on} {shlex.join(map(str, words))}); server=$!; read -r <&3"

    return command


@pytest.mark.parametrize("hosts", ["12", "121"])
def test_compressed_messages_keep_their_meaning(launcher, slow, hosts):
    # With threads, MPICH 5 runs a deferred delete callback under its own lock, also without Tutti.
    left_out = "-*InADeleteCallback*" if launcher.programs.name == "mpich5" else ""
    tests = suite(MESSAGES + left_out, "--compressible", "--any-path", "--threads")
    counts = run(launcher, hosts, *tests, compress="lossless", **slow).paths()
    assert counts["compression", "messages"] > 100


def test_noise_goes_to_the_mpi(launcher, slow):
    counts = run(launcher, "12", *suite("Messages.OfEvery*", "--any-path"), compress="lossless", **slow).paths()
    assert (counts["compression", "messages"], counts["compression", "skipped"]) == (0, 8)


def test_only_floating_point_messages_lose_bits(launcher):
    counts = run(launcher, "12", *suite("Lossy.*"), rates="200mbit", compress="zfp:1e-4").paths()
    assert counts["compression", "lossy"] > 50


def test_collectives_are_compressed(launcher, slow):
    result = run(launcher, "1231", *suite("Compressed.*", "--compressible"), compress="lossless", **slow)
    assert result.paths()["compression", "saved"] > 1_500_000


def dropping(rule):
    if shutil.which("nft") is None:
        pytest.skip("nftables is missing")
    table = f"table ip loss {{ chain in {{ type filter hook input priority 0; ip daddr 239.0.0.0/8 {rule} drop; }}; }}"
    return script(f'for n in 2 3; do ip netns exec node$n nft {shlex.quote(table)} || exit; done; "$@"')


def test_multicast_is_right_under_loss(launcher):
    before = dropping("numgen random mod 100 lt 5")
    counts = run(launcher, "1232", *suite("Multicast.*"), before=before, multicast="on").paths()
    assert counts["bcast", "multicast"] == 4 * 8
    assert counts["packet", "repaired"] > 20


def test_multicast_does_not_overrun_a_slow_link(launcher):
    counts = run(launcher, "123", *suite("Multicast.*"), rates="30mbit", multicast="on").paths()
    assert counts["bcast", "multicast"] == 3 * 6
    assert counts["packet", "repaired"] < 60


def test_all_ranks_do_without_multicast_where_it_does_not_pass(launcher):
    result = run(launcher, "123", *suite("Multicast.*"), before=dropping(""), multicast="on")
    assert ("bcast", "multicast") not in ways_between_nodes(result)
    assert sum("multicast does not pass" in line for line in result.messages()) == 1


def in_network(result):
    return {collective for collective, way in ways_between_nodes(result) if way == "in_network"}


def test_the_mpi_serves_as_the_network(launcher):
    result = run(launcher, "1231", *suite("InNetwork.*"), aggregate="mpi")
    assert in_network(result) == {"barrier", "allreduce", "reduce"}


def test_a_wide_server_gets_long_messages_too(launcher, serve, secret):
    before = script(f'{serve("--buffer=64K")}; "$@"')
    settings = {"aggregate": SERVER, "aggregate_secret": secret}
    result = run(launcher, "1231", *suite("InNetwork.Red*"), rates="400mbit", before=before, **settings)
    assert in_network(result) == {"barrier", "allreduce", "reduce"}


def test_long_messages_go_around_a_narrow_server(launcher, serve, secret):
    before = script(f'{serve(listen="10.77.0.4:7070", on="ip netns exec node4")}; "$@"')
    settings = {"aggregate": "node4:7070", "aggregate_secret": secret}
    result = run(launcher, "1234", *suite("InNetwork.Red*"), rates="none,none,none,100mbit", before=before, **settings)
    assert result.paths()["reduce", "in_network"] == 3 * 4 * 4


def test_twenty_communicators_share_four_contexts(launcher, serve, secret):
    before = script(f'{serve("--contexts=4")}; "$@"')
    result = run(launcher, "123", *suite("InNetwork.Twenty*"), before=before, aggregate=SERVER, aggregate_secret=secret)
    served = sum(count for (_, way), count in result.paths().items() if way == "in_network")
    assert 3 * 300 < served < 3 * 850
    assert result.err.count("has a context") > 4


@pytest.mark.parametrize(("is_up", "cause"), [(False, "Connection refused"), (True, "the secret is wrong")])
def test_a_job_runs_without_a_server_that_it_cannot_use(launcher, serve, tmp_path, is_up, cause):
    other = tmp_path / "other"
    other.write_text("known to the job alone")
    other.chmod(0o600)
    before = script(f'{serve() if is_up else ":"}; "$@"')
    result = run(launcher, "12", "one_of_each", before=before, aggregate=SERVER, aggregate_secret=other)
    expected = f"tutti: the aggregation server at {SERVER} cannot be used: {cause}; running without it"
    assert result.messages().count(expected) == 1


def test_a_job_stops_with_the_cause_if_the_server_dies(launcher, serve, secret, tmp_path):
    log = tmp_path / "log"
    killer = f"(until grep -q 'has a context' {log}; do sleep 0.05; done; sleep 0.2; kill -9 $server) &"
    before = script(f'{{ {serve()}; }} 2>{log}; {killer} "$@"')
    program = ("sum_until_stopped", tmp_path / "never", 1)
    job = start(launcher, "121", *program, before=before, aggregate=SERVER, aggregate_secret=secret)
    result = launcher.wait(job)
    assert result.status not in (0, 124)
    assert f"the aggregation server at {SERVER} has failed in a reduction: it has closed the connection" in result.err
