"""Starts Python jobs the ways that users do."""

import os
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
RANKS = Path(__file__).parent / "ranks"
CLUSTER = [ROOT / "scripts/cluster", 2, "none"]
TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "TUTTI_TUNING": "none",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}


def torchrun(ranks, *program):
    return [*TORCHRUN, "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", f"--nproc-per-node={ranks}", *program]


def mpiexec(mpi, ranks, *program):
    return [f"mpiexec.{mpi}", "-n", ranks, sys.executable, *program]


def on_two_hosts(*commands):
    """Each command is for one host. All must succeed."""
    starts = [
        f"/run/enter node{index % 2 + 1} {shlex.quote(shlex.join(map(str, command)))} & job{index}=$!"
        for index, command in enumerate(commands)
    ]
    waits = [f"wait $job{index} || failed=1" for index in range(len(commands))]
    return [*CLUSTER, "bash", "-c", "\n".join([*starts, *waits, "exit ${failed:-0}"])]


def torchrun_on_two_hosts(ranks_by_host, *program):
    common = [*TORCHRUN, "--nnodes=2", "--master-addr=node1"]
    return on_two_hosts(
        *([*common, f"--node-rank={host}", f"--nproc-per-node={n}", *program] for host, n in enumerate(ranks_by_host))
    )


def by_hand(ranks, *program, hosts=1):
    """With no launcher that would end the others when one rank fails."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    common = [
        "env",
        f"MASTER_ADDR={'node1' if hosts > 1 else '127.0.0.1'}",
        f"MASTER_PORT={port}",
        f"WORLD_SIZE={ranks}",
    ]
    commands = [[*common, f"RANK={rank}", sys.executable, *program] for rank in range(ranks)]
    if hosts > 1:
        return on_two_hosts(*commands)
    return ["bash", "-c", " & ".join(shlex.join(map(str, command)) for command in commands) + " & wait"]


def run(command, check=True, **variables):
    """Returns all that it has printed."""
    with subprocess.Popen(
        list(map(str, command)),
        env=os.environ | ENVIRONMENT | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as job:
        try:
            output, _ = job.communicate(timeout=180)
        except subprocess.TimeoutExpired:
            # A launcher ends its ranks when it is asked to end.
            os.killpg(job.pid, signal.SIGTERM)
            try:
                output, _ = job.communicate(timeout=40)
            except subprocess.TimeoutExpired:
                os.killpg(job.pid, signal.SIGKILL)
                raise
            raise AssertionError(f"the job hangs:\n{output}") from None
    assert job.returncode == 0 or not check, output
    return output
