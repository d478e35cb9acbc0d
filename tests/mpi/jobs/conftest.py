"""The options by which ctest says which host and which build to test."""

from pathlib import Path

import pytest
from launcher import Launcher


def pytest_addoption(parser):
    parser.addoption("--library", type=Path, help="libtutti.so")
    parser.addoption("--mpiexec", help="the host's launcher")
    parser.addoption("--programs", type=Path, help="the directory of the host's test programs")
    parser.addoption("--double", type=Path, help="the directory of the CUDA driver's double")


@pytest.fixture
def library(request):
    return request.config.getoption("--library")


@pytest.fixture
def launcher(request, library):
    launcher = Launcher(request.config.getoption("--mpiexec"), library, request.config.getoption("--programs"))
    yield launcher
    launcher.stop_jobs()
