"""Ranks in namespaces of their own, as containers make them, and under tight limits."""

import shlex
import subprocess

import pytest

SERVED = ["on the host: 0"] * 2
PASSED_ON = ["on the host: 3"] * 2
# Hosts fail in containers on their own, unless told not to reach into each other's processes.
HOST_IN_CONTAINERS = {
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_pml": "ob1",
    "UCX_TLS": "self,tcp",
    "UCX_NET_DEVICES": "lo",
    "I_MPI_FABRICS": "ofi",
    "MPIR_CVAR_CH4_CMA_ENABLE": "0",
}


def require_of_the_host(launcher, job):
    if launcher.wait(job).status != 0:
        pytest.skip("the host fails here without Tutti")


def unshare(*options):
    words = ["unshare", "--map-current-user", *options]
    if subprocess.run([*words, "true"], check=False, timeout=60).returncode != 0:
        pytest.skip("this system forbids such namespaces")
    return words


@pytest.mark.parametrize("heap", [{}, {"shared_heap": "on"}], ids=["plain", "shared_heap"])
@pytest.mark.parametrize("options", [[], ["--pid", "--fork", "--mount-proc"]], ids=["user", "user_and_pid"])
def test_ranks_in_separate_namespaces_are_served(launcher, monkeypatch, options, heap):
    for name, value in HOST_IN_CONTAINERS.items():
        monkeypatch.setenv(name, value)
    require_of_the_host(launcher, launcher.start(["-n", 2, *unshare(*options), launcher.programs / "sum"]))
    arguments = ["--gtest_filter=Collectives.*", "--largest=1100000"]
    result = launcher.finish(
        launcher.start(launcher.ranks(2, "binding_test", *arguments, under=unshare(*options), **heap))
    )
    assert "passed on rank 0" in result.out
    assert result.messages() == []


def test_a_nearly_full_dev_shm_does_not_matter(launcher, monkeypatch):
    # The host is left to find room elsewhere, or to do without.
    monkeypatch.setenv("OMPI_MCA_btl", "self,tcp")
    monkeypatch.setenv("OMPI_MCA_btl_tcp_if_include", "lo")
    monkeypatch.setenv("UCX_TLS", "self,sysv")
    monkeypatch.setenv("I_MPI_FABRICS", "ofi")
    fill = "mount -t tmpfs -o size=64m tmpfs /dev/shm && head -c 62m /dev/zero >/dev/shm/filler"

    def start(ranks):
        job = shlex.join(map(str, [launcher.mpiexec, *ranks]))
        return launcher.spawn([*unshare("--mount", "--map-root-user"), "sh", "-c", f"{fill} && exec {job}"])

    require_of_the_host(launcher, start(["-n", 2, launcher.programs / "sum"]))
    job = start(launcher.ranks(2, "binding_test", "--gtest_filter=SharedMemory.*"))
    assert "passed on rank 0" in launcher.finish(job).out


def run_short_of(launcher, variable, spare, ranks):
    libraries = [launcher.library, launcher.programs / "scarce.so"]
    short = launcher.ranks(1, "sum", libraries=libraries, under=["env", f"{variable}={spare}", "UCX_LOG_LEVEL=fatal"])
    other = launcher.ranks(1, "sum", libraries=libraries)
    groups = {"first": (short, other), "last": (other, short), "both": (short, short)}[ranks]
    return launcher.finish(launcher.start(*groups))


@pytest.mark.parametrize("ranks", ["first", "last", "both"])
@pytest.mark.parametrize("spare", [0, 1, 3])
def test_few_descriptors(launcher, spare, ranks):
    result = run_short_of(launcher, "SPARE_DESCRIPTORS", spare, ranks)
    assert result.lines() in ([SERVED] if spare == 3 else [SERVED, PASSED_ON])
    assert bool(result.messages()) == (result.lines() == PASSED_ON)


@pytest.mark.parametrize("ranks", ["first", "last", "both"])
@pytest.mark.parametrize(("spare", "outcomes"), [(3, [PASSED_ON]), (64, [SERVED, PASSED_ON]), (200, [SERVED])])
def test_little_address_space(launcher, spare, outcomes, ranks):
    result = run_short_of(launcher, "SPARE_MEBIBYTES", spare, ranks)
    assert result.lines() in outcomes
    assert bool(result.messages()) == (result.lines() == PASSED_ON)
