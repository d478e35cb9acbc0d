"""Runs the suites in ranks/ on every rank of a job, under each launcher."""

import re

import pytest
from launches import CLUSTER, RANKS, mpiexec, run, torchrun, torchrun_on_two_hosts

EVERYTHING = ("collectives", "messages", "groups", "training")
FOR_MPI = {"TUTTI_TUNING": str(RANKS.parent / "host_rules.txt"), "TUTTI_BCAST": "host"}


def suites(*names):
    return ["-m", "pytest", "-xq", "-p", "no:cacheprovider", *(RANKS / f"{name}.py" for name in names)]


JOBS = {
    "torchrun": (torchrun(3, *suites(*EVERYTHING)), 3, "shared memory", FOR_MPI),
    "shared-heap": (torchrun(2, *suites(*EVERYTHING)), 2, "shared memory", {"TUTTI_SHARED_HEAP": "on"}),
    "alone": (torchrun(1, *suites("collectives")), 1, "shared memory", {}),
    "mpich": (mpiexec("mpich", 2, *suites("messages")), 2, "shared memory", {}),
    "torchrun-2-hosts": (torchrun_on_two_hosts((2, 1), *suites(*EVERYTHING)), 3, "gloo", {}),
    "openmpi-2-hosts": (CLUSTER + mpiexec("openmpi", 3, *suites(*EVERYTHING)), 3, "mpi", FOR_MPI),
    "mpich-2-hosts": (CLUSTER + mpiexec("mpich", 2, *suites(*EVERYTHING[:2])), 2, "mpi", {}),
}


@pytest.mark.parametrize("job", JOBS)
def test_every_rank_passes(job):
    command, ranks, network, variables = JOBS[job]
    output = run(command, EXPECTED_NETWORK=network, **variables)
    assert len(re.findall(r"\d+ passed", output)) == ranks, output
    assert not re.search(r"\d+ (failed|error)", output), output
