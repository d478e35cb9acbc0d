"""The files here run on every rank of a job. Each rank can compute what all ranks give, and so what it must get."""

import os
import sys
from datetime import timedelta

import pytest
import torch.distributed as dist
import tutti


@pytest.fixture(scope="session", autouse=True)
def world():
    dist.init_process_group("tutti", timeout=timedelta(seconds=40))
    network = os.environ["EXPECTED_NETWORK"]
    assert (tutti.describe().network, tutti.describe().nodes) == (network, 1 if network == "shared memory" else 2)


def pytest_unconfigure():
    sys.stdout.flush()
    dist.barrier()
    dist.destroy_process_group()


@pytest.fixture
def rank():
    return dist.get_rank()


@pytest.fixture
def size():
    return dist.get_world_size()
