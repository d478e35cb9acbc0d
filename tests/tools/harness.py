"""Runs the command and reads what it prints."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

TIMEOUT = 60
SOURCE = Path(__file__).resolve().parents[2]
# Whatever would change the command's choices, so that the caller's own environment does not.
INFLUENCES = ("TUTTI_", "OMPI_", "PRTE_", "HYDRA_", "SLURM_", "PBS_", "LSB_", "PE_", "OMP_NUM_THREADS", "LD_PRELOAD")
# The MPIs of scripts/install-hosts.
TITLES = {"openmpi5": "Open MPI 5", "mpich5": "MPICH 5", "mvapich": "MVAPICH 4", "intel": "Intel MPI 2021"}
MPI4PY_SUM = """
from array import array
from mpi4py import MPI
ranks = array("i", [1])
MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, ranks)
if MPI.COMM_WORLD.rank == 0:
    print("ranks", ranks[0])
"""


def environment(variables=None):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(INFLUENCES)}
    # After a rank fails, Open MPI would otherwise pause for a second between its signals to the rest.
    kept["OMPI_MCA_odls_base_sigkill_timeout"] = "0"
    kept["XDG_CONFIG_HOME"] = str(Path.cwd() / "configuration")
    return kept | {name: str(value) for name, value in (variables or {}).items()}


def run(*words, env=None, stdin="", timeout=TIMEOUT, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": environment(env)} | options
    return subprocess.run(list(map(str, words)), input=stdin, text=True, timeout=timeout, check=False, **options)


class Tutti:
    def __init__(self, root):
        self.path = root / "bin/tutti"
        self.lib = root / "lib"

    def __call__(self, *words, **options):
        return run(self.path, *words, **options)


def output(done):
    """The standard output of a command that has to succeed."""
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_refused(done, status, *parts):
    """The command printed nothing but one line, with a cause and a fix."""
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    assert re.fullmatch(r"tutti: .+; .+\n", done.stderr), done.stderr
    for part in parts:
        assert part in done.stderr


def assert_demo_runs(tutti):
    assert "The same binary gave the same answer" in output(tutti("demo", timeout=5 * TIMEOUT))


def served(done):
    """The calls that Tutti's own algorithms served according to the summary, by collective."""
    calls = Counter()
    for collective, algorithm, count in re.findall(r"^tutti: +(\w+) +(\w+) +(\d+)", done.stderr, re.MULTILINE):
        if algorithm != "host":
            calls[collective] += int(count)
    return calls


def write_script(path, body, interpreter="/bin/sh"):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!{interpreter}\n{body}\n")
    path.chmod(0o755)
    return path


def variables_in(text):
    """Reads the output of `env`."""
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
