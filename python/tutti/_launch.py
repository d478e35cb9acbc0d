"""Jobs that mpiexec or srun has started."""

import os
import shutil
import socket
import warnings
from dataclasses import dataclass
from pathlib import Path

import torch.distributed as dist

from tutti._native import SiteMpi

OPEN_MPI = ("libmpi.so.40",)
MPICH = ("libmpi.so.12", "libmpich.so.12", "libmpi.so.0")

# The variables with the rank, the size and the rank on the node, and the MPIs that may fit. Slurm's come last, since an
# mpiexec may run within one of its steps. Without a process-management interface, no MPI can join its tasks.
LAUNCHERS = (
    (("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"), OPEN_MPI),
    (("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"), MPICH),
    (("PMI_RANK", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"), MPICH + OPEN_MPI),
    (("PMIX_RANK", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"), OPEN_MPI + MPICH),
    (("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"), ()),
)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return int(probe.getsockname()[1])


@dataclass
class Launch:
    rank: int
    size: int
    local_rank: int
    libraries: tuple[str, ...]
    mpi: SiteMpi | None = None

    @staticmethod
    def of_this_process() -> "Launch | None":
        """None under torchrun, which may itself run under one of these."""
        if dist.is_torchelastic_launched():
            return None
        for names, libraries in LAUNCHERS:
            if all(name in os.environ for name in names):
                rank, size, local_rank = (int(os.environ[name]) for name in names)
                return Launch(rank, size, local_rank, libraries)
        return None

    def open_mpi(self) -> SiteMpi:
        """Collective over the job. The library beside the mpiexec on the PATH comes before the loader's choice."""
        if self.mpi is None:
            launcher = shutil.which("mpiexec")
            beside = [Path(launcher).resolve().parents[1] / "lib" / name for name in self.libraries if launcher]
            self.mpi = SiteMpi.open([*(str(path) for path in beside if path.exists()), *self.libraries])
        if (self.mpi.rank, self.mpi.size) != (self.rank, self.size):
            raise dist.DistBackendError("tutti: the MPI library is not the launcher's; put that in LD_LIBRARY_PATH")
        return self.mpi

    def fill_in_environment(self) -> None:
        """Sets what `init_process_group` reads, unless the user has. A child process then finds it set."""
        if "RANK" in os.environ:
            return
        if "MASTER_ADDR" not in os.environ and self.libraries:
            address = f"{socket.gethostname()} {os.environ.get('MASTER_PORT') or free_port()}"
            if self.size > 1:
                address = self.open_mpi().broadcast(address)
            host, os.environ["MASTER_PORT"] = address.split()
            # A laptop's own name may not resolve.
            os.environ["MASTER_ADDR"] = "localhost" if host == socket.gethostname() else host
        for name, value in (("RANK", self.rank), ("WORLD_SIZE", self.size), ("LOCAL_RANK", self.local_rank)):
            os.environ.setdefault(name, str(value))

    def mpi_for_group(self, size: int) -> SiteMpi | None:
        """For a group that spans nodes. Only one with all the job's ranks can start the MPI."""
        if not self.libraries or (self.mpi is None and size != self.size):
            return None
        try:
            return self.open_mpi()
        except dist.DistBackendError as error:
            warnings.warn(f"{error}; using Gloo between nodes", stacklevel=1)
            self.libraries = ()
            return None
